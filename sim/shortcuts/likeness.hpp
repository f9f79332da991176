#pragma once

#include "sim/shortcuts/rehearsal.hpp"

namespace collsim {

/// If nothing tells the group apart from the one that was rehearsed, returns the resources that it
/// has in place of that one's, in the footprint's order. The groups must lie alike on their hosts,
/// and their routes must have the same latencies and rates and meet in the same way.
std::optional<std::vector<ResourceId>> resources_if_alike(const Stage& stage,
                                                          const Rehearsal& rehearsed,
                                                          const Group& group);

}  // namespace collsim
