#pragma once

#include "sim/graph/job_graph.hpp"
#include "sim/importers/training/setup.hpp"

namespace collsim::training {

/// One step, whether or not it fits in memory. One that is too large to simulate is refused with a
/// Conflict that points at `origin`.
JobGraph build_step(const Setup& setup, const Origin& origin);

/// The short form of a workload: a transformer's training step, from its shape and its parallelism.
JobGraph read_step(const Settings& settings, int ranks, const HostSpec& host);

}  // namespace collsim::training
