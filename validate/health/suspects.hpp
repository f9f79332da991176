#pragma once

#include "validate/health/observations.hpp"

namespace collsim::health {

/// Who accounts for the runs that are broken or that stand out, worst first. What accounts for
/// nobody, and who could not be cleared, goes to the observations.
std::vector<Suspect> find_suspects(const std::vector<ExaminedRun>& runs, const Racks& racks,
                                   Observations& observations);

}  // namespace collsim::health
