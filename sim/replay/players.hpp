#pragma once

#include "sim/activity.hpp"
#include "sim/replay/trace_file.hpp"

namespace collsim {

/// Each call is one pass through the file.
std::unique_ptr<Activity> make_schedule_player(Allocation& allocation, const Schedule& schedule);
std::unique_ptr<Activity> make_matrix_player(Allocation& allocation,
                                             const ConnectionMatrix& matrix);

}  // namespace collsim
