#pragma once

#include <optional>

#include "common/machine/machine.hpp"
#include "common/scenario.hpp"

namespace collsim {

/// A scenario as a native run reads it. Every key is checked, so that one file serves both
/// programs, but only the job runs.
struct NativeScenario {
  /// Throws an InputError.
  NativeScenario(const std::string& file, const std::vector<std::string>& overrides);

  /// What the scenario asks for and a run on this many ranks does not do.
  std::vector<std::string> warnings(int ranks) const;

  /// A job without a size, such as a barrier, still has one row.
  std::vector<Assignment> sizes_at(const Settings& point) const;

  Scenario scenario;
};

/// The host's costs if the point gives any, for the algorithms' open choices.
std::optional<HostCosts> host_costs_in(const Settings& point);

}  // namespace collsim
