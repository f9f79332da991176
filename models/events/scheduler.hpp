#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <span>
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
  /// The event is among the next to run, and may fetch its state into the processor's cache. Depth
  /// 0 comes first, and each may read what the one before has fetched. Returns whether to go
  /// deeper.
  virtual bool prefetch(std::uint64_t /*argument*/, int /*depth*/) const { return false; }
};

/// A handler that calls a member function, for classes with several sorts of event.
template <class Owner, void (Owner::*Method)(std::uint64_t), auto Prefetch = nullptr>
class MemberHandler final : public Handler {
 public:
  explicit MemberHandler(Owner& owner) : owner_(&owner) {}
  void handle(std::uint64_t argument) override { (owner_->*Method)(argument); }
  bool prefetch([[maybe_unused]] std::uint64_t argument,
                [[maybe_unused]] int depth) const override {
    if constexpr (std::is_null_pointer_v<decltype(Prefetch)>) {
      return false;
    } else {
      return (owner_->*Prefetch)(argument, depth);
    }
  }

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
    ++pending_;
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
  /// Appending to a std::vector would bring the code that grows it into every caller.
  class Events {
   public:
    void push(Time when, Handler* handler, std::uint64_t argument) {
      if (size_ == room_) [[unlikely]]
        grow();
      items_[size_++] = {when, handler, argument};
    }
    std::span<const Event> all() const { return {items_.get(), size_}; }
    bool empty() const { return size_ == 0; }
    std::size_t room() const { return room_; }
    void clear() { size_ = 0; }

   private:
    void grow();

    std::unique_ptr<Event[]> items_;  // NOLINT(*-avoid-c-arrays)
    std::uint32_t size_ = 0;
    std::uint32_t room_ = 0;
  };
  struct Bucket {
    Events events;
    Time earliest = Time::never();
    Time latest{};
  };

  /// So many events prefetch together, which overlaps their cache misses.
  static constexpr std::size_t batch = 32;
  static constexpr int digit_bits = 6;
  static constexpr int digits = 1 << digit_bits;
  static constexpr int levels = (62 + digit_bits - 1) / digit_bits;

  static int digit_of(Time time, int level) {
    return static_cast<int>((time.ps >> (level * digit_bits)) & (digits - 1));
  }
  [[gnu::always_inline]] void file(Time when, Handler* handler, std::uint64_t argument) {
    const auto difference = static_cast<std::uint64_t>(when.ps ^ base_.ps);
    if (difference == 0) {
      present_.push(when, handler, argument);
      return;
    }
    const int level = (63 - std::countl_zero(difference)) / digit_bits;
    const int digit = digit_of(when, level);
    Bucket& bucket = buckets_[(level * digits) + digit];
    bucket.events.push(when, handler, argument);
    bucket.earliest = std::min(bucket.earliest, when);
    bucket.latest = std::max(bucket.latest, when);
    used_digits_[level] |= std::uint64_t{1} << digit;
    used_levels_ |= 1U << level;
  }
  Time next_own_time() const;
  /// No event may be earlier than `when`.
  void advance(Time when);
  void finish_instant();
  bool is_busy() const;
  /// Has the handlers of the next few events prefetch.
  void look_ahead();
  void run_in_batches();
  /// Scrambles the events.
  static void prefetch_for(std::span<Event> events);

  Time now_;
  /// The present to the buckets. Only a stream runs ahead of it.
  Time base_;
  Time stream_limit_;
  /// `look_ahead` has seen the events up to this time.
  Time seen_until_;
  std::size_t pending_ = 0;
  EventStream* stream_ = nullptr;
  bool paused_ = false;
  unsigned used_levels_ = 0;
  std::array<std::uint64_t, levels> used_digits_{};
  std::vector<Bucket> buckets_ = std::vector<Bucket>(std::size_t{levels} * digits);
  Events present_;
  Events running_;
  std::vector<Handler*> closing_;
  std::array<Event, 2 * batch> coming_{};
};

}  // namespace collsim
