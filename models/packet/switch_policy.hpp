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
  /// The most that one queue holds: of an output, or under credits of an input.
  Bytes buffer;
  Overflow overflow = Overflow::drop;
  std::optional<Marking> marking{};
  /// PFC also pauses an input that has more than this in the switch's queues. 0 for no such limit.
  Bytes input_limit{};
  /// All ports of a switch share so much, and a queue may hold `pool_share` times what is free of
  /// it. 0 if each port has its own buffer.
  Bytes pool{};
  double pool_share = 0;
  /// An input has room for its link's round trip besides, so that a long link stays full.
  bool follows_length = false;
  /// Each hop of a path has buffers of its own, so that no cycle of links can wait for itself.
  bool has_virtual_channels = false;
  /// A link sends a corrupted packet again by itself.
  bool retries_on_links = false;
};

/// The two sizes of packet, on the wire.
struct PacketSizes {
  Bytes full;
  /// Feedback, and what trimming leaves.
  Bytes control;
};

}  // namespace collsim::packet
