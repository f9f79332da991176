#pragma once

#include "validate/fit/calibration.hpp"

namespace collsim::fit {

/// Whether the scenario leaves fabric.hosts_per_leaf or fabric.oversubscription open.
bool leaves_are_open(const Settings& cluster);

/// Values for the open ones of those keys under which the large sizes slow down with the nodes as
/// they did. Empty if none does clearly better than the `fitted` times, one for each measurement.
std::vector<Finding> likely_leaves(const Settings& cluster, const Measurements& measurements,
                                   const std::vector<Prediction>& fitted, int workers);

}  // namespace collsim::fit
