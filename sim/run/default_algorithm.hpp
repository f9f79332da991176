#pragma once

#include "sim/run/job_mix.hpp"

namespace collsim {

/// Whether the scenario names no algorithm, and its host preset does.
bool has_preset_algorithm(const Settings& settings);

/// Leaves to `auto` the calls of the job that its preset's algorithm cannot make, such as a barrier
/// under NCCL. An algorithm that the scenario names is not replaced here.
void replace_preset_algorithm(JobSpec& job, const HostSpec& host);

/// A trace's calls cannot name algorithms of their own. So those of a collective that the job's
/// algorithm does not have are left to `auto`, unless it has none of the trace's.
std::vector<int> operations_of_trace_beyond(const Choice& of_job, const JobGraph& trace);

}  // namespace collsim
