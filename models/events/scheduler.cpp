#include "models/events/scheduler.hpp"

namespace collsim {

Time Scheduler::next_time() const {
  return stream_ == nullptr ? next_own_time() : std::min(next_own_time(), stream_->next_time());
}

Time Scheduler::next_own_time() const {
  if (!present_.empty() || !closing_.empty()) return now_;
  if (used_levels_ == 0) return Time::never();
  const int level = std::countr_zero(used_levels_);
  return buckets_[(level * digits) + std::countr_zero(used_digits_[level])].earliest;
}

void Scheduler::advance(Time when) {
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
  if (present_.empty() && bucket.latest == when) {
    std::swap(present_, bucket.events);
  } else {
    for (const Event& event : bucket.events) file(event.when, event.handler, event.argument);
  }
  bucket.latest = {};
  bucket.events.clear();
  // Otherwise every bucket would in time keep room for the largest burst.
  if (bucket.events.capacity() > 4096) bucket.events.shrink_to_fit();
}

void Scheduler::finish_instant() {
  while (!present_.empty() || !closing_.empty()) {
    if (present_.empty()) {
      for (Handler* handler : closing_) present_.push_back({now_, handler, 0});
      closing_.clear();
    }
    std::swap(running_, present_);
    for (const Event& event : running_) event.handler->handle(event.argument);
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
    finish_instant();
    if (paused_) return;
  }
  if (horizon != Time::never() && horizon > now_) advance(horizon);
}

}  // namespace collsim
