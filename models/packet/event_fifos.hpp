#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "common/base/units.hpp"

namespace collsim::packet {

/// Events that come ready sorted. All that have one delay, such as the arrivals of full packets
/// over like links, fall due in the order in which they were made. So each sort waits in a plain
/// ring, in which it can also be seen what is coming.
template <int Capacity>
class EventFifos {
 public:
  EventFifos() { heads_.fill(Time::never()); }

  /// False if the event is earlier than the FIFO's last, so that it must wait elsewhere.
  bool push(int fifo, Time when, std::uint64_t argument) {
    Ring& ring = rings_[fifo];
    if (ring.first == ring.end) {
      heads_[fifo] = when;
    } else if (when < ring.latest) {
      return false;
    }
    if (ring.end - ring.first > ring.mask) ring.grow();
    ring[ring.end++] = {when, argument};
    ring.latest = when;
    return true;
  }

  /// Of the first `count` FIFOs, the one whose event is next. The lower FIFO wins a tie.
  int earliest(int count) const {
    int best = 0;
    std::int64_t least = heads_[0].ps;
    for (int fifo = 1; fifo < count; ++fifo) {
      best = heads_[fifo].ps < least ? fifo : best;
      least = heads_[fifo].ps < least ? heads_[fifo].ps : least;
    }
    return best;
  }
  /// Time::never() for an empty FIFO.
  Time next_time(int fifo) const { return heads_[fifo]; }

  std::uint64_t pop(int fifo) {
    Ring& ring = rings_[fifo];
    const std::uint64_t argument = ring[ring.first++].argument;
    heads_[fifo] = ring.first == ring.end ? Time::never() : ring[ring.first].when;
    return argument;
  }

  std::size_t size(int fifo) const { return rings_[fifo].end - rings_[fifo].first; }
  std::uint64_t peek(int fifo, std::size_t ahead) {
    return rings_[fifo][rings_[fifo].first + ahead].argument;
  }

 private:
  struct Event {
    Time when;
    std::uint64_t argument = 0;
  };
  struct Ring {
    Event& operator[](std::size_t position) { return events[position & mask]; }
    /// With its contents twice over, every position finds its event under the wider mask.
    [[gnu::noinline]] void grow() {
      events.resize(2 * events.size());
      std::copy_n(events.data(), mask + 1, events.data() + mask + 1);
      mask = events.size() - 1;
    }

    std::size_t first = 0, end = 0, mask = 15;
    Time latest;
    std::vector<Event> events = std::vector<Event>(mask + 1);
  };

  std::array<Time, Capacity> heads_;
  std::array<Ring, Capacity> rings_;
};

}  // namespace collsim::packet
