#pragma once

#include "sim/run/job_mix.hpp"

namespace collsim {

/// Whether the scenario names no algorithm, and its host preset does.
bool has_preset_algorithm(const Settings& settings);

/// Leaves to `auto` the calls of the job that its preset's algorithm cannot make, such as a barrier
/// under NCCL. An algorithm that the scenario names is never replaced.
void replace_preset_algorithm(JobSpec& job, const HostSpec& host);

}  // namespace collsim
