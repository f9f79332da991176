#pragma once

// DCQCN as ConnectX adapters run it, with the defaults of NVIDIA's "DCQCN CC Parameters".

#include <cmath>

#include "models/packet/reliability/queue_pair.hpp"

namespace collsim::packet {

/// It cuts more often than the published algorithm and forgets sooner, and cuts in a row keep the
/// target. Rates are shares of the line rate. Its timers are not events: it catches up when asked.
class Connectx final : public RateControl {
 public:
  /// A cut lowers the target only if the byte counter has raised the rate since the last, as in
  /// 802.1Qau, or with `timer_lowers_target` also if the timer has.
  Connectx(Rate line_rate, bool timer_lowers_target)
      : line_rate_(line_rate), timer_lowers_target_(timer_lowers_target) {}

  bool worth_keeping() const override { return cut_at_ != Time::never(); }

  bool should_notify(Time now) override {
    if (now < next_notification_) return false;
    next_notification_ = now + least_gap;
    return true;
  }

  void on_notification(Time now) override {
    if (cut_at_ != Time::never()) {
      catch_up(now);
      alpha_ = (alpha_ * std::pow(memory, (now - cut_at_).us())) + (1 - memory);
    }
    if (has_raised_ || (timer_lowers_target_ && steps_ > 0)) target_ = rate_;
    rate_ = std::max(rate_ * (1 - (std::min(alpha_, 1.0) / 2)), share_of(least_rate));
    cut_at_ = now;
    timer_steps_ = steps_ = 0;
    has_raised_ = false;
    counted_ = {};
  }

  /// The adapters' slow restart. Without it, senders whose packets are all dropped hear of no marks
  /// and keep a queue full for ever. How deep it cuts is our assumption.
  void on_timeout(Time now) override {
    if (cut_at_ != Time::never()) catch_up(now);
    target_ = rate_;
    on_notification(now);
    rate_ = std::max(target_ / 2, share_of(least_rate));
  }

  Time on_send(Time now, Bytes size) override {
    if (rate_ == 1) return {};
    catch_up(now);
    counted_ += size;
    if (counted_ >= bytes_per_step) {
      counted_ = {};
      has_raised_ = true;
      increase();
    }
    // After deep cuts, the next increase comes before the next packet would.
    return std::min(size / (line_rate_ * rate_), std::max(size / line_rate_, next_step() - now));
  }

 private:
  /// Between notifications, and so between cuts.
  static constexpr Time least_gap = Time::from_us(4);
  static constexpr Time period = Time::from_us(300);
  static constexpr Bytes bytes_per_step{std::int64_t{32767} * 64};
  /// What is left of alpha after a microsecond.
  static constexpr double memory = 1019.0 / 1024;
  static constexpr int fast_recovery_steps = 1;
  static constexpr Rate least_rate = Rate::from_gbps(0.001);
  static constexpr Rate additive_step = Rate::from_gbps(0.005);
  static constexpr Rate hyper_step = Rate::from_gbps(0.05);

  double share_of(Rate rate) const { return rate.bytes_per_second / line_rate_.bytes_per_second; }
  Time next_step() const { return cut_at_ + Time{period.ps * (timer_steps_ + 1)}; }

  void catch_up(Time now) {
    while (next_step() <= now && (rate_ < 1 || timer_steps_ == 0)) {
      ++timer_steps_;
      increase();
    }
  }

  /// The hyper step grows with each, as in 802.1Qau, whose parameters these are.
  void increase() {
    if (const int beyond = ++steps_ - fast_recovery_steps; beyond > 0) {
      target_ += beyond == 1 ? share_of(additive_step) : share_of(hyper_step) * (beyond - 1);
    }
    target_ = std::min(target_, 1.0);
    rate_ = halfway(rate_, target_);
  }

  Rate line_rate_;
  bool timer_lowers_target_;
  double rate_ = 1;
  double target_ = 1;
  double alpha_ = 1;
  Time cut_at_ = Time::never();
  Time next_notification_;
  Bytes counted_;
  int timer_steps_ = 0;
  /// Since the last cut, by either counter.
  int steps_ = 0;
  bool has_raised_ = false;
};

}  // namespace collsim::packet
