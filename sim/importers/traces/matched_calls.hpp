#pragma once

#include "sim/graph/graph_builder.hpp"
#include "sim/importers/traces/recorded_job.hpp"

namespace collsim {

/// Matches the nth call of a group across its ranks, and adds the operations that they need to the
/// builder. Returns, by recorded rank, the arguments of its collectives in their order. Throws an
/// InputError where ranks disagree.
std::map<int, std::vector<JobGraph::Call>> match_calls(const RecordedJob& recording,
                                                       GraphBuilder& builder);

}  // namespace collsim
