#pragma once

#include <functional>
#include <span>

#include "common/scenario.hpp"
#include "validate/logs/measurement.hpp"

namespace collsim {

struct Choice;

/// The one cluster that a scenario describes. Throws an InputError for a sweep.
Settings cluster_of(const Scenario& scenario);

/// What the source says that it ran, as closely as it says so.
Choice choice_in(const Measurement& measurement);

/// The cluster under the measurement's conditions, with its job, and its fabric if that is too
/// small, sized to the measurement.
Settings sized_for(Settings cluster, const Measurement& measurement);

/// On each host, by the measurement's job and those that ran beside it.
int nics_in_use(const Settings& cluster, const Measurement& measurement);

/// Whether the time is of single calls, each after a barrier that does not release all at once.
/// NCCL's and the point-to-point benchmarks time a whole loop.
bool includes_timing_overhead(const Measurement& measurement);

struct Prediction {
  /// The statistic that was measured. Empty if the run cannot be simulated, and `reason` says why.
  std::optional<double> time_us{};
  std::string reason{};
  bool failed = false;  ///< in place of being refused
  std::string selected{};
  std::int64_t messages = 0;
};

/// Runs the simulator for measurements. Those that differ only in their time share one run.
struct Predictor {
  int workers = 1;
  /// Hears how many runs are done, of how many.
  std::function<void(std::size_t, std::size_t)> progress{};

  /// Throws an InputError if the cluster cannot hold a measurement.
  std::vector<Prediction> operator()(const Settings& cluster,
                                     std::span<const Measurement> measurements) const;
};

/// A measurement beside its prediction.
struct Point {
  Measurement measured;
  double predicted_us = 0;
  std::string selected{};
  /// The factor by which its range reaches below and above the prediction; 0 if it has none.
  double range = 0;

  double error() const { return (predicted_us / measured.time_us) - 1; }
  bool is_in_range() const {
    return measured.time_us * range >= predicted_us && measured.time_us <= predicted_us * range;
  }
};

/// Pairs them up. Adds a warning for each reason why some have no prediction, and throws an
/// InputError if none has one, or a RunError if a simulation failed.
std::vector<Point> compare(std::span<const Measurement> measurements,
                           std::span<const Prediction> predictions,
                           std::vector<std::string>& warnings);

}  // namespace collsim
