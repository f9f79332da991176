#include "models/events/scheduler.hpp"

namespace collsim {

void Scheduler::Events::grow() {
  room_ = std::max(2U, 2 * room_);
  auto larger = std::make_unique<Event[]>(room_);  // NOLINT(*-avoid-c-arrays)
  std::ranges::copy(all(), larger.get());
  items_ = std::move(larger);
}

Time Scheduler::next_time() const {
  return stream_ == nullptr ? next_own_time() : std::min(next_own_time(), stream_->next_time());
}

inline Time Scheduler::next_own_time() const {
  if (!present_.empty() || !closing_.empty()) return now_;
  if (used_levels_ == 0) return Time::never();
  const int level = std::countr_zero(used_levels_);
  return buckets_[(level * digits) + std::countr_zero(used_digits_[level])].earliest;
}

inline void Scheduler::advance(Time when) {
  const auto difference = static_cast<std::uint64_t>(when.ps ^ base_.ps);
  if (difference == 0) return;
  now_ = base_ = when;
  // Only the bucket that the present enters holds events whose highest differing digit changes.
  const int level = (63 - std::countl_zero(difference)) / digit_bits;
  const int digit = digit_of(when, level);
  Bucket& bucket = buckets_[(level * digits) + digit];
  used_digits_[level] &= ~(std::uint64_t{1} << digit);
  if (used_digits_[level] == 0) used_levels_ &= ~(1U << level);
  bucket.earliest = Time::never();
  // Handing over a long list is cheaper than copying it. A short one stays where it is in the
  // cache.
  if (present_.empty() && bucket.latest == when && bucket.events.all().size() > 2) {
    std::swap(present_, bucket.events);
  } else {
    for (const Event& event : bucket.events.all()) file(event.when, event.handler, event.argument);
  }
  bucket.latest = {};
  bucket.events.clear();
  // Otherwise every bucket would in time keep room for the largest burst.
  if (bucket.events.room() > 4096) bucket.events = {};
}

/// With fewer events, their state stays close enough, and prefetching costs more than it saves.
inline bool Scheduler::is_busy() const {
  return pending_ > 4096;
}

void Scheduler::prefetch_for(std::span<Event> events) {
  for (int depth = 0; !events.empty(); ++depth) {
    std::size_t kept = 0;
    for (const Event event : events) {
      events[kept] = event;
      kept += event.handler->prefetch(event.argument, depth) ? 1 : 0;
    }
    events = events.first(kept);
  }
}

void Scheduler::look_ahead() {
  std::size_t count = 0;
  const auto gather = [&] {
    for (unsigned levels_left = used_levels_; levels_left != 0; levels_left &= levels_left - 1) {
      const int level = std::countr_zero(levels_left);
      for (std::uint64_t left = used_digits_[level]; left != 0; left &= left - 1) {
        const Bucket& bucket = buckets_[(level * digits) + std::countr_zero(left)];
        seen_until_ = bucket.earliest - Time{1};
        if (count + bucket.events.all().size() > coming_.size()) return;
        for (const Event& event : bucket.events.all()) coming_[count++] = event;
      }
    }
  };
  gather();
  prefetch_for(std::span(coming_).first(count));
}

void Scheduler::run_in_batches() {
  for (std::span<const Event> left = running_.all(); !left.empty();) {
    const std::span<const Event> events = left.first(std::min(batch, left.size()));
    std::ranges::copy(events, coming_.begin());
    prefetch_for(std::span(coming_).first(events.size()));
    for (const Event& event : events) event.handler->handle(event.argument);
    left = left.subspan(events.size());
  }
}

inline void Scheduler::finish_instant() {
  while (!present_.empty() || !closing_.empty()) {
    if (present_.empty()) {
      for (Handler* handler : closing_) present_.push(now_, handler, 0);
      pending_ += closing_.size();
      closing_.clear();
    }
    std::swap(running_, present_);
    if (is_busy() && running_.all().size() >= batch / 4) {
      run_in_batches();
    } else {
      for (const Event& event : running_.all()) event.handler->handle(event.argument);
    }
    pending_ -= running_.all().size();
    running_.clear();
  }
}

void Scheduler::run_until(Time horizon) {
  paused_ = false;
  while (true) {
    if (stream_ != nullptr) {
      stream_limit_ = std::min({next_own_time(), horizon, Time{Time::limit_ps}});
      stream_->run();
    }
    const Time next = paused_ ? now_ : next_own_time();
    if (next > horizon || next == Time::never()) break;
    advance(next);
    if (now_ > seen_until_ && is_busy()) look_ahead();
    finish_instant();
    if (paused_) return;
  }
  if (horizon != Time::never() && horizon > now_) advance(horizon);
}

}  // namespace collsim
