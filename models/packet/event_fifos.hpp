#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "common/base/units.hpp"

namespace collsim::packet {

/// The events of links with the same rate and latency, which come ready sorted. All that have one
/// delay, such as the arrivals of full packets, fall due in the order in which they were made. So
/// each kind waits in a plain ring, in which it can also be seen what is coming.
class EventFifos {
 public:
  /// The order makes ports come free before packets arrive at the same instant.
  enum Kind : std::uint8_t {
    full_sent,
    other_sent,
    signal,
    full_arrival,
    control_arrival,
    other_arrival,
    kinds
  };
  /// An event's time and then its kind, in one number that orders them.
  struct Key {
    static constexpr int kind_bits = 3;

    static Key of(Time when, Kind kind) {
      return {(static_cast<std::uint64_t>(when.ps) << kind_bits) | kind};
    }
    bool is_none() const { return bits == UINT64_MAX; }
    Time when() const { return {static_cast<std::int64_t>(bits >> kind_bits)}; }
    Kind kind() const { return static_cast<Kind>(bits & ((1U << kind_bits) - 1)); }

    std::uint64_t bits = UINT64_MAX;
  };
  /// Later events have no key, and must wait elsewhere.
  static constexpr Time last_time{Time::limit_ps - 2};

  /// Whether an event of a kind whose delay varies would keep its FIFO in order.
  bool can_take(Kind kind, Time when) const {
    const Ring& ring = rings_[kind];
    return ring.first == ring.end || ring[ring.end - 1].key.when() <= when;
  }
  void push(Kind kind, Time when, std::uint64_t argument) {
    Ring& ring = rings_[kind];
    const Key key = Key::of(when, kind);
    if (ring.end - ring.first == ring.mask) [[unlikely]]
      ring.grow();
    const std::size_t end = ring.end++;
    ring[end] = {key, argument};
    // This spares `pop` the test for an empty ring.
    ring[end + 1].key = {};
    heads_[kind] = least(heads_[kind], key.bits);
  }

  Key earliest() const {
    static_assert(kinds == 6);
    return {least(least(least(heads_[0], heads_[1]), least(heads_[2], heads_[3])),
                  least(heads_[4], heads_[5]))};
  }
  std::uint64_t pop(Kind kind) {
    Ring& ring = rings_[kind];
    const std::size_t first = ring.first++;
    heads_[kind] = ring[first + 1].key.bits;
    return ring[first].argument;
  }

  std::size_t size(Kind kind) const { return rings_[kind].end - rings_[kind].first; }
  /// Beyond the last event it gives the argument of an earlier one, or 0.
  std::uint64_t peek(Kind kind, std::size_t ahead) const {
    return rings_[kind][rings_[kind].first + ahead].argument;
  }
  void prefetch(Kind kind, std::size_t ahead) const {
    __builtin_prefetch(&rings_[kind][rings_[kind].first + ahead]);
  }

 private:
  /// With std::min's references, g++ branches, and no processor can predict which way.
  static std::uint64_t least(std::uint64_t a, std::uint64_t b) { return a < b ? a : b; }

  struct Event {
    Key key;
    std::uint64_t argument = 0;
  };
  struct Ring {
    Event& operator[](std::size_t position) { return events[position & mask]; }
    const Event& operator[](std::size_t position) const { return events[position & mask]; }
    /// With its contents twice over, every position finds its event under the wider mask.
    [[gnu::noinline]] void grow() {
      events.resize(2 * events.size());
      std::copy_n(events.data(), mask + 1, events.data() + mask + 1);
      mask = events.size() - 1;
    }

    std::size_t first = 0, end = 0, mask = 15;
    std::vector<Event> events = std::vector<Event>(mask + 1);
  };

  std::array<std::uint64_t, kinds> heads_{UINT64_MAX, UINT64_MAX, UINT64_MAX,
                                          UINT64_MAX, UINT64_MAX, UINT64_MAX};
  std::array<Ring, kinds> rings_;
};

}  // namespace collsim::packet
