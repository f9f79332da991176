#pragma once

#include <functional>

#include "sim/importers/traces/kineto_file.hpp"
#include "sim/importers/traces/recorded_job.hpp"

namespace collsim::kineto {

/// Earlier than any time that a file may have.
inline constexpr double before_recording = -1e19;

/// Puts the calls in order of time, and the GPU's work in the order of its launches. Work that was
/// launched before the recording began gets a launch at `before_recording`, and other work without
/// one is dropped. A kernel that communicates gets the note of the annotation
/// around its launch, unless it has one. Returns the index of each work's launch.
std::vector<std::size_t> link_launches(Profile& profile);

/// The event that replaces a kernel that communicates, or nothing to keep its recorded time.
using Replacement = std::function<std::optional<RecordedJob::Event>(const GpuWork& kernel)>;

/// The CPU's work in a step. It usually begins while the GPU still works on the step before.
struct CpuWork {
  /// Steps repeat, so the first `us` of one may as well be the end of the one before. There they
  /// run beside the GPU's last work, however long that now takes.
  void move_to_end(double us, RecordedJob::Rank& rank) const;

  /// In order.
  std::vector<NodeIndex> computations;
  /// How much of it can be moved.
  double lead_us = 0;
};

/// Adds what the CPU does in the interval, and the work that it launches, with the dependencies
/// that the profile gives or suggests. The time that anything spent waiting for these is left out.
CpuWork add_step(const Profile& profile, const std::vector<std::size_t>& launches, Interval step,
                 const Replacement& replacement, RecordedJob::Rank& rank);

}  // namespace collsim::kineto
