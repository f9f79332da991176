#pragma once

#include "common/config/settings.hpp"

namespace collsim::steps {

/// One row of a table of training steps.
struct MeasuredStep {
  Origin source;
  /// Labels.
  std::string model, gpu;
  int gpus = 0;
  std::optional<int> gpus_per_node;
  /// The `workload` keys that its cells give.
  Settings keys;
  double time_us = 0;
  std::optional<double> peak_memory_bytes;
};

/// Whether its header has the column step_ms. It does not consume a pipe, and says no to one.
bool is_step_table(const std::string& file);

/// Throws an InputError that names the line. Rows without a time are left out, with a warning.
std::vector<MeasuredStep> read_step_table(const std::string& file,
                                          std::vector<std::string>& warnings);

/// The cluster with the step's job. An empty cell leaves the scenario's way of training, but never
/// its model, batch or parallelism.
Settings settings_for(Settings cluster, const MeasuredStep& step);

}  // namespace collsim::steps
