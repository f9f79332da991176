#include <fmt/format.h>

#include "topologies/builders/two_tier.hpp"

namespace collsim::rail_builder {
namespace {

Fabric build(const Cabling& cabling, int hosts_per_group, int leaves, const Uplinks& uplinks) {
  Fabric fabric(cabling.hosts, cabling.nics_per_host);
  const VertexId first_leaf = fabric.add_switches("leaf", leaves);
  for (int host = 0; host < cabling.hosts; ++host) {
    const VertexId first_of_group = first_leaf + (host / hosts_per_group * cabling.nics_per_host);
    for (int rail = 0; rail < cabling.nics_per_host; ++rail) {
      fabric.attach(fabric.nic(host, rail), first_of_group + rail, cabling.rate, cabling.latency);
    }
  }
  add_spines(fabric, uplinks, cabling.latency);
  return fabric;
}

FabricPlan plan(const Settings& settings) {
  const Cabling cabling(settings);
  const int hosts_per_group = settings.count(keys::hosts_per_leaf);
  const int leaves = divide_rounding_up(cabling.hosts, hosts_per_group) * cabling.nics_per_host;
  std::vector<std::string> warnings;
  const Uplinks uplinks(settings, leaves, hosts_per_group, warnings);
  if (settings[keys::oversubscription] != 1 && leaves > 1 && cabling.hosts <= hosts_per_group) {
    warnings.emplace_back(
        "all hosts share their leaves, so only traffic between rails meets "
        "fabric.oversubscription; use more hosts, or lower fabric.hosts_per_leaf");
  }
  check_cable_count(settings, cabling.nic_count() + (std::int64_t{leaves} * uplinks.count));
  return {cabling.hosts,
          fmt::format("{}-rail fabric of {} hosts, {} to a leaf{}", cabling.nics_per_host,
                      cabling.hosts, hosts_per_group, uplinks.summary),
          warnings, [=] { return build(cabling, hosts_per_group, leaves, uplinks); }};
}

const Registered<Topology> rail{
    {"rail",
     "Two tiers. In each group of fabric.hosts_per_leaf hosts, every NIC i is on leaf i. Each leaf "
     "has one link to each spine.",
     plan,
     {&keys::oversubscription, &keys::hosts_per_leaf}}};

}  // namespace
}  // namespace collsim::rail_builder
