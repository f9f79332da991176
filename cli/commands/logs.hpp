#pragma once

#include "cli/program/command.hpp"
#include "common/scenario.hpp"
#include "validate/logs/measurement.hpp"

namespace collsim {

/// These, and the flags that supply what a log does not state.
std::vector<const Declaration*> with_log_flags(std::vector<const Declaration*> flags);

/// The overrides among the words after the scenario, or the others.
std::vector<std::string> operands(const Arguments& arguments, bool overrides);

/// Prints its warnings.
Measurements read_logs(const std::vector<std::string>& files, const Settings& flags);

/// The operands of `calibrate` and `validate`: a scenario, then logs and overrides in any order.
struct ScenarioAndLogs {
  /// What a run that did not finish is: a warning, or something that the command looks into.
  enum class FailedRuns : std::uint8_t { left_out, kept };

  explicit ScenarioAndLogs(const Arguments& arguments, FailedRuns failed = FailedRuns::left_out);

  Scenario scenario;
  Settings cluster;
  Measurements measurements;
  /// These two only where failed runs are kept.
  BenchmarkRuns runs;
  bool has_folder = false;
};

}  // namespace collsim
