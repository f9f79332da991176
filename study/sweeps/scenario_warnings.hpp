#pragma once

#include "common/scenario.hpp"

namespace collsim {

/// Warnings for a valid scenario whose rows do not compare what they seem to.
std::vector<std::string> scenario_warnings(const Scenario& scenario);

}  // namespace collsim
