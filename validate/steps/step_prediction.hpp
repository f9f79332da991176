#pragma once

#include <functional>
#include <span>

#include "algorithms/algorithm.hpp"
#include "common/row.hpp"
#include "validate/steps/step_table.hpp"

namespace collsim::steps {

/// The hardware and software that a table's steps ran on.
struct Cluster {
  Settings settings;
  Choice algorithm;
};

struct StepPoint {
  double error() const { return (predicted_us / measured->time_us) - 1; }

  const MeasuredStep* measured;
  double predicted_us;
  /// One that does not fit is predicted all the same, since it has run.
  bool fits;
  Row row;
};

/// Simulates each step. Those that cannot run are left out, with a warning. Throws an InputError if
/// that leaves none.
std::vector<StepPoint> predict(const Cluster& cluster, std::span<const MeasuredStep> steps,
                               int workers, std::vector<std::string>& warnings,
                               const std::function<void(std::size_t done)>& progress = {});

/// Errors are |predicted / measured - 1|.
struct StepErrors {
  explicit StepErrors(std::span<const StepPoint> points);

  double median = 0;
  double p90 = 0;
  /// The median of measured over predicted.
  double slowdown = 1;
  std::optional<double> memory_median;
  int not_fitting = 0;
  /// A group is the layouts of one model and batch on the same GPUs, if there are several. It is
  /// right if the one that is predicted to be fastest is within 5% of the fastest.
  int groups = 0;
  int groups_right = 0;
};

}  // namespace collsim::steps
