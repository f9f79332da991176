#pragma once

#include <cstdint>
#include <optional>

#include "common/base/units.hpp"

namespace collsim::packet {

/// What keeps a switch's queues within their buffers.
enum class Overflow : std::uint8_t {
  drop,
  trim,     ///< the payload is dropped, and the header goes on with priority
  pause,    ///< the packet waits in its input's headroom, and PFC pauses that input
  credits,  ///< a link sends only what the next switch has promised room for
};

/// ECN. The chance of a mark rises from 0 at `min` to `probability` at `max`, and is 1 beyond.
struct Marking {
  Bytes min;
  Bytes max;
  double probability = 1;
};

struct SwitchPolicy {
  Bytes buffer;
  Overflow overflow = Overflow::drop;
  std::optional<Marking> marking{};
  /// PFC also pauses an input that has more than this in the switch's queues. 0 for no such limit.
  Bytes input_limit{};

  Bytes input_resumes_at() const { return {input_limit.count / 5 * 4}; }
};

/// The two sizes of packet, on the wire.
struct PacketSizes {
  Bytes full;
  /// Feedback, and what trimming leaves.
  Bytes control;
};

}  // namespace collsim::packet
