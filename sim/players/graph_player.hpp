#pragma once

#include "sim/graph/job_graph.hpp"
#include "sim/players/activity.hpp"

namespace collsim {

/// Each call is one pass through the graph. `algorithms` has one for each operation.
std::unique_ptr<Activity> make_graph_player(Allocation& allocation, const JobGraph& graph,
                                            std::vector<Choice> algorithms, Seed seed);

}  // namespace collsim
