#pragma once

#include "common/base/keyed_queues.hpp"
#include "common/base/pool.hpp"
#include "sim/communicator/envelope.hpp"

namespace collsim {

/// The buffers of kernels' connections. A message that finds no room waits for the receiver.
class Slots {
 public:
  explicit Slots(Pool<Envelope>& envelopes) : envelopes_(&envelopes) {}

  /// For a message that is sent before its receive. Returns whether it may leave.
  bool take(const PairKey& connection, Envelope& envelope) {
    Backlog& backlog = backlogs_.insert(connection).first->value;
    envelope.takes_slot = true;
    const std::int64_t needed = std::int64_t{++backlog.sent} - envelope.most_ahead();
    if (backlog.waiting == 0 && needed <= backlog.received) return true;
    envelope.needed_receives = static_cast<std::uint32_t>(std::max<std::int64_t>(0, needed));
    ++backlog.waiting;
    waiting_.push(connection, envelope.message.id);
    return false;
  }

  /// For the receive of such a message. Calls `release` with each one that may now leave.
  template <class Release>
  void give_back(const PairKey& connection, Release release) {
    auto* entry = backlogs_.find(connection);
    Backlog& backlog = entry->value;
    ++backlog.received;
    for (; backlog.waiting > 0; --backlog.waiting) {
      const std::uint32_t first = waiting_.first(connection);
      if ((*envelopes_)[first].needed_receives > backlog.received) break;
      waiting_.pop(connection);
      release(first);
    }
    if (backlog.received == backlog.sent) backlogs_.erase(entry);
  }

 private:
  /// Counted since the receiver last caught up.
  struct Backlog {
    std::uint32_t sent = 0;
    std::uint32_t received = 0;
    std::uint32_t waiting = 0;
  };

  Pool<Envelope>* envelopes_;
  FlatMap<Backlog> backlogs_;
  KeyedQueues waiting_;
};

}  // namespace collsim
