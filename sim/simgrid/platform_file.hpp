#pragma once

#include <optional>

#include "topologies/topology.hpp"

namespace collsim {

// These take settings whose fabric has been planned.

/// The SimGrid platform that fabric.file names, if it names one.
std::optional<std::string> platform_of(const Settings& settings);
/// Why that is no graph of switches, if it is none. Its fabric is then one switch, which only
/// algorithms' cost formulas see.
std::optional<std::string> obstacle_in_platform(const Settings& settings);
/// Only the simgrid model can run such a platform, so it becomes the default. Throws a Conflict
/// if another is asked for.
void settle_model_for_platform(Settings& settings, FabricPlan& plan);

}  // namespace collsim
