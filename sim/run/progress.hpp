#pragma once

#include <atomic>
#include <optional>

#include "models/events/scheduler.hpp"
#include "sim/shortcuts/first_estimate.hpp"

namespace collsim {

/// How far a worker's simulation has come, in memory that it shares with its parent.
struct SimulationProgress {
  /// While it exists, a timer copies the scheduler's clock into the progress that this process
  /// has adopted, if any. So the event loop pays nothing for it.
  class Sampler {
   public:
    /// A workload `starts_slowly`, as it rehearses its calls. Its first pace would predict hours
    /// for seconds, so it is kept back.
    Sampler(const Scheduler& scheduler, double expected_seconds, bool starts_slowly);
    Sampler(const Sampler&) = delete;
    Sampler& operator=(const Sampler&) = delete;
    ~Sampler();
  };

  /// Makes this process's simulation report here.
  void adopt();
  /// To the progress that this process has adopted, if any. Only the first is kept.
  static void report(const FirstEstimate& estimate);
  std::optional<FirstEstimate> first_estimate() const {
    return has_estimate_ ? std::optional(estimate_) : std::nullopt;
  }
  /// A guess from 0 to 1. Congestion can make a call take longer than its cost formula says, so the
  /// guess slows down near 1 and never reaches it.
  double share_done() const;

  std::atomic<std::int64_t> simulated_ps = 0;
  std::atomic<double> expected_seconds = 0;

 private:
  FirstEstimate estimate_;
  std::atomic<bool> has_estimate_ = false;
};

}  // namespace collsim
