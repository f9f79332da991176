#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <vector>

#include "common/base/units.hpp"

namespace collsim {

/// What an event calls. It must stay in place while an event for it is pending.
class Handler {
 public:
  Handler() = default;
  Handler(const Handler&) = delete;
  Handler& operator=(const Handler&) = delete;
  virtual ~Handler() = default;

  virtual void handle(std::uint64_t argument) = 0;
};

/// A handler that calls a member function, for classes with several sorts of event.
template <class Owner, void (Owner::*Method)(std::uint64_t)>
class MemberHandler final : public Handler {
 public:
  explicit MemberHandler(Owner& owner) : owner_(&owner) {}
  void handle(std::uint64_t argument) override { (owner_->*Method)(argument); }

 private:
  Owner* owner_;
};

/// Events that a model keeps in order by itself, because it knows a cheaper way. They run before
/// the scheduler's own of the same instant.
class EventStream {
 public:
  EventStream() = default;
  EventStream(const EventStream&) = delete;
  EventStream& operator=(const EventStream&) = delete;
  virtual ~EventStream() = default;

  /// Time::never() when nothing is pending.
  virtual Time next_time() const = 0;
  /// Runs its events for as long as Scheduler::step_to allows.
  virtual void run() = 0;
};

/// The events of all of collsim's models. Those of one instant run in the order in which they were
/// scheduled. Events cannot be cancelled: a handler recognises and ignores a stale one.
///
/// It is a radix heap: an event waits in the bucket named by the highest 6-bit digit in which its
/// time differs from the present. So scheduling is an append, and a far event costs nothing.
class Scheduler {
 public:
  Time now() const { return now_; }

  /// `when` must not be in the past.
  void at(Time when, Handler& handler, std::uint64_t argument = 0) {
    if (when.ps > Time::limit_ps) Time::overflow();
    file(when, &handler, argument);
    stream_limit_ = std::min(stream_limit_, when);
  }
  void after(Time delay, Handler& handler, std::uint64_t argument = 0) {
    at(now_ + delay, handler, argument);
  }
  /// Runs once no other event of this instant is left, so that a model sees them as one change.
  void at_end_of_instant(Handler& handler) {
    closing_.push_back(&handler);
    stream_limit_ = now_;
  }

  /// There is room for one stream.
  void attach(EventStream& stream) { stream_ = &stream; }
  /// For the stream: moves the present to its next event, unless something else comes first.
  bool step_to(Time when) {
    if (when > stream_limit_) return false;
    now_ = when;
    return true;
  }

  /// Time::never() when nothing is pending.
  Time next_time() const;
  /// Runs the events up to and at the horizon, unless a handler calls `pause`. Otherwise, the
  /// present moves to a finite horizon.
  void run_until(Time horizon);
  /// Makes `run_until` return when this instant is over.
  void pause() {
    paused_ = true;
    stream_limit_ = now_;
  }

 private:
  struct Event {
    Time when;
    Handler* handler;
    std::uint64_t argument;
  };
  struct Bucket {
    std::vector<Event> events;
    Time earliest = Time::never();
    Time latest{};
  };

  static constexpr int digit_bits = 6;
  static constexpr int digits = 1 << digit_bits;
  static constexpr int levels = (62 + digit_bits - 1) / digit_bits;

  static int digit_of(Time time, int level) {
    return static_cast<int>((time.ps >> (level * digit_bits)) & (digits - 1));
  }
  void file(Time when, Handler* handler, std::uint64_t argument) {
    const auto difference = static_cast<std::uint64_t>(when.ps ^ base_.ps);
    if (difference == 0) {
      present_.emplace_back(when, handler, argument);
      return;
    }
    const int level = (63 - std::countl_zero(difference)) / digit_bits;
    const int digit = digit_of(when, level);
    Bucket& bucket = buckets_[(level * digits) + digit];
    bucket.events.emplace_back(when, handler, argument);
    bucket.earliest = std::min(bucket.earliest, when);
    bucket.latest = std::max(bucket.latest, when);
    used_digits_[level] |= std::uint64_t{1} << digit;
    used_levels_ |= 1U << level;
  }
  Time next_own_time() const;
  /// No event may be earlier than `when`.
  void advance(Time when);
  void finish_instant();

  Time now_;
  /// The present to the buckets. Only a stream runs ahead of it.
  Time base_;
  Time stream_limit_;
  EventStream* stream_ = nullptr;
  bool paused_ = false;
  unsigned used_levels_ = 0;
  std::array<std::uint64_t, levels> used_digits_{};
  std::vector<Bucket> buckets_ = std::vector<Bucket>(std::size_t{levels} * digits);
  std::vector<Event> present_;
  std::vector<Event> running_;
  std::vector<Handler*> closing_;
};

}  // namespace collsim
