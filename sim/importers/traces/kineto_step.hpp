#pragma once

#include <functional>

#include "sim/importers/traces/kineto_file.hpp"
#include "sim/importers/traces/recorded_job.hpp"

namespace collsim::kineto {

/// Puts the calls in order of time, and the GPU's work in the order of its launches. Work whose
/// launch was not recorded is dropped. A kernel that communicates gets the note of the annotation
/// around its launch, unless it has one. Returns the index of each work's launch.
std::vector<std::size_t> link_launches(Profile& profile);

/// The event that replaces a kernel that communicates, or nothing to keep its recorded time.
using Replacement = std::function<std::optional<RecordedJob::Event>(const GpuWork& kernel)>;

/// Adds what the CPU does in the interval, and the work that it launches, with the dependencies
/// that the profile gives or suggests. The time that anything spent waiting for these is left out.
void add_step(const Profile& profile, const std::vector<std::size_t>& launches, Interval step,
              const Replacement& replacement, RecordedJob::Rank& rank);

}  // namespace collsim::kineto
