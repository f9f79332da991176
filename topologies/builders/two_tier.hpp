#pragma once

#include "topologies/topology.hpp"

namespace collsim {

/// Adds one spine for each uplink, and connects every switch so far to all of them.
void add_spines(Fabric& fabric, const Uplinks& uplinks, Time latency);

namespace keys {
extern const Key<std::int64_t> hosts_per_leaf;
}

}  // namespace collsim
