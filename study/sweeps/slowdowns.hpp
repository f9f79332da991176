#pragma once

#include "sim/run/experiment.hpp"

namespace collsim {

/// The rows of these entries of `jobs`. Each also runs alone, in a process of its own, which
/// inherits the fabric that is built here.
std::vector<Result> simulate_with_slowdowns(const Experiment& experiment, const Trial& trial,
                                            const std::vector<std::size_t>& jobs,
                                            const Recording& recording);

}  // namespace collsim
