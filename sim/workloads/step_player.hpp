#pragma once

#include "sim/activity.hpp"
#include "sim/workloads/program.hpp"

namespace collsim {

/// Each call is one step of the program. `algorithm` serves the collectives that name none.
std::unique_ptr<Activity> make_step_player(Allocation& allocation, const Program& program,
                                           const Choice& algorithm, Seed seed);

}  // namespace collsim
