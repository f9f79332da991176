#pragma once

#include "common/scenario.hpp"

namespace collsim {

/// Warnings for a valid scenario whose rows do not compare what they seem to.
std::vector<std::string> pitfalls_of(const Scenario& scenario);

}  // namespace collsim
