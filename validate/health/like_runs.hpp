#pragma once

#include "validate/health/observations.hpp"

namespace collsim::health {

/// Finds the runs that are behind the like runs on other hosts, and the size at which they are.
void compare_like_runs(std::vector<ExaminedRun>& runs, const Racks& racks,
                       Observations& observations);

}  // namespace collsim::health
