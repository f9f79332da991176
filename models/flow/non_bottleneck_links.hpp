#pragma once

#include <vector>

#include "topologies/routing/router.hpp"

namespace collsim {

/// For each of a spraying router's resources, whether it can carry all that the resources around it
/// let through. Such a resource never limits a flow, so leaving it out of the routes changes no
/// rate. On a sprayed non-blocking tree, that leaves only the two host links.
std::vector<bool> non_bottleneck_links(const Fabric& fabric, const Router& router);

}  // namespace collsim
