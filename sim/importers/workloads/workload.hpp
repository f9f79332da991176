#pragma once

#include "models/hosts/host_keys.hpp"
#include "sim/graph/job_graph.hpp"

namespace collsim {

/// The ranks that the short form needs, if it fixes them.
std::optional<std::int64_t> ranks_of_model(const Settings& settings);
/// See JobGraph::slowness.
std::vector<double> slowness_of(const Settings& settings, int ranks);
/// One step. Throws an InputError for a workload that contradicts itself or the job.
JobGraph read_workload(const Settings& settings, int ranks, const HostSpec& host);

}  // namespace collsim
