#pragma once

#include "cli/program/command.hpp"
#include "common/scenario.hpp"
#include "validate/logs/measurement.hpp"

namespace collsim {

/// These, and the flags that supply what a log does not state.
std::vector<const Declaration*> with_log_flags(std::vector<const Declaration*> flags);

/// Prints its warnings.
Measurements read_logs(const std::vector<std::string>& files, const Settings& flags);

/// The operands of `calibrate` and `validate`: a scenario, then logs and overrides in any order.
struct ScenarioAndLogs {
  explicit ScenarioAndLogs(const Arguments& arguments);

  Scenario scenario;
  Settings cluster;
  Measurements measurements;
};

}  // namespace collsim
