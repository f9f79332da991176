#include <fmt/format.h>

#include "topologies/builders/two_tier.hpp"

namespace collsim::leaf_spine_builder {
namespace {

FabricPlan plan(const Settings& settings) {
  const Cabling cabling(settings);
  const int hosts_per_leaf = settings.count(keys::hosts_per_leaf);
  const int nics_per_leaf = hosts_per_leaf * cabling.nics_per_host;
  const int leaves = divide_rounding_up(cabling.hosts, hosts_per_leaf);
  std::vector<std::string> warnings;
  const Uplinks uplinks(settings, leaves, nics_per_leaf, warnings);
  check_cable_count(settings, cabling.nic_count() + (std::int64_t{leaves} * uplinks.count));
  return {cabling.hosts,
          fmt::format("leaf-spine of {} hosts, {} to a leaf{}", cabling.hosts, hosts_per_leaf,
                      uplinks.summary),
          warnings, [=] {
            Fabric fabric = cabling.with_leaves("leaf", nics_per_leaf);
            add_spines(fabric, uplinks, cabling.latency);
            return fabric;
          }};
}

const Registered<Topology> leaf_spine{
    {"leaf-spine",
     "Two tiers. A host's NICs share a leaf, which has one link to each spine.",
     plan,
     {&keys::oversubscription, &keys::hosts_per_leaf}}};

}  // namespace
}  // namespace collsim::leaf_spine_builder
