#pragma once

// DCQCN as published (Zhu and others, "Congestion Control for Large-Scale RDMA Deployments",
// SIGCOMM 2015).

#include <cmath>

#include "models/packet/reliability/queue_pair.hpp"

namespace collsim::packet {

/// Rates are shares of the line rate. The NIC's two timers are not events: a connection catches up
/// with them when it next sends or is notified.
class Dcqcn final : public RateControl {
 public:
  Dcqcn(Rate line_rate, double step) : line_rate_(line_rate), step_(step) {}

  bool worth_keeping() const override { return notified_at_ != Time::never(); }

  bool should_notify(Time now) override {
    if (now < next_notification_) return false;
    next_notification_ = now + notification_gap;
    return true;
  }

  void on_notification(Time now) override {
    if (notified_at_ != Time::never()) {
      catch_up(now);
      alpha_ *= std::pow(1 - gain, static_cast<double>(periods_until(now)));
    }
    target_ = rate_;
    rate_ = std::max(rate_ * (1 - (alpha_ / 2)), least_rate);
    alpha_ += gain * (1 - alpha_);
    notified_at_ = now;
    timer_steps_ = byte_steps_ = 0;
    counted_ = {};
  }

  Time on_send(Time now, Bytes size) override {
    if (rate_ == 1) return {};
    catch_up(now);
    counted_ += size;
    if (counted_ >= bytes_per_step) {
      counted_ = {};
      ++byte_steps_;
      increase();
    }
    return size / (line_rate_ * rate_);
  }

 private:
  static constexpr Time notification_gap = Time::from_us(50);
  static constexpr Time period = Time::from_us(55);
  static constexpr Bytes bytes_per_step{10'000'000};
  static constexpr double gain = 1.0 / 256;
  static constexpr int fast_recovery_steps = 5;
  static constexpr double hyper_factor = 5;
  static constexpr double least_rate = 0.1 / 40;

  std::int64_t periods_until(Time now) const { return (now - notified_at_).ps / period.ps; }

  void catch_up(Time now) {
    while (rate_ < 1 && timer_steps_ < periods_until(now)) {
      ++timer_steps_;
      increase();
    }
  }

  void increase() {
    if (const int steps = std::min(timer_steps_, byte_steps_); steps > fast_recovery_steps) {
      target_ += hyper_factor * step_ * (steps - fast_recovery_steps);
    } else if (std::max(timer_steps_, byte_steps_) > fast_recovery_steps) {
      target_ += step_;
    }
    target_ = std::min(target_, 1.0);
    rate_ = halfway(rate_, target_);
  }

  Rate line_rate_;
  double step_;
  double rate_ = 1;
  double target_ = 1;
  double alpha_ = 1;
  Time notified_at_ = Time::never();
  Time next_notification_;
  Bytes counted_;
  int timer_steps_ = 0;
  int byte_steps_ = 0;
};

}  // namespace collsim::packet
