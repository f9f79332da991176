// The k-ary fat tree of Al-Fares, Loukissas and Vahdat (SIGCOMM 2008). Only the pods and edge
// switches that hold a NIC are built. Oversubscription removes aggregation switches and their
// cores.

#include <fmt/format.h>

#include "topologies/topology.hpp"

namespace collsim::fat_tree_builder {
namespace {

const Key<std::int64_t> radix{
    {.key = "fabric.k",
     .kind = Kind::integer,
     .help = "Ports per switch, an even number. The tree holds k^3/4 NICs.",
     .when_absent = "the smallest that holds every NIC",
     .min = "2",
     .max = "256",
     .only_with = {{"fabric.topology", {"fat-tree"}}}}};

int capacity(int k) {
  return k * k * k / 4;
}

Fabric build(const Cabling& cabling, int k, const Uplinks& uplinks) {
  const int half = k / 2;
  Fabric fabric = cabling.with_leaves("edge", half);
  const int edges = fabric.vertex_count() - fabric.nic_count();
  const int pods = divide_rounding_up(edges, half);
  const VertexId first_aggregation = fabric.add_switches("agg", pods * uplinks.count);
  const VertexId first_core = fabric.add_switches("core", uplinks.count * half);
  const int lower_tier = fabric.add_tier("edge-aggregation links");
  const int upper_tier = fabric.add_tier("aggregation-core links");

  for (int plane = 0; plane < uplinks.count; ++plane) {
    const auto aggregation = [&](int pod) {
      return first_aggregation + (pod * uplinks.count) + plane;
    };
    for (int edge = 0; edge < edges; ++edge) {
      fabric.connect(fabric.nic_count() + edge, aggregation(edge / half), uplinks.rate,
                     cabling.latency, lower_tier);
    }
    for (int pod = 0; pod < pods; ++pod) {
      for (int core = 0; core < half; ++core) {
        fabric.connect(aggregation(pod), first_core + (plane * half) + core, uplinks.rate,
                       cabling.latency, upper_tier);
      }
    }
  }
  return fabric;
}

FabricPlan plan(const Settings& given) {
  Settings settings = given;
  int k = static_cast<int>(settings.find(radix).value_or(0));
  if (k % 2 != 0) settings.refuse(radix, fmt::format("{} is odd; use {}", k, k + 1));
  if (k != 0 && !settings.find(keys::hosts)) {
    settings.set(keys::hosts.key,
                 {std::max<std::int64_t>(1, capacity(k) / settings[keys::nics]), {}});
  }
  const Cabling cabling(settings);
  int smallest = 2;
  while (capacity(smallest) < cabling.nic_count()) smallest += 2;
  if (k == 0) k = smallest;
  if (k < smallest) {
    settings.refuse(radix, fmt::format("k={} holds {} NICs, but the hosts have {}; use k={}", k,
                                       capacity(k), cabling.nic_count(), smallest));
  }
  std::vector<std::string> warnings;
  const int edges = divide_rounding_up(cabling.nic_count(), k / 2);
  const Uplinks uplinks(settings, edges, k / 2, warnings);
  check_cable_count(settings, cabling.nic_count() + (std::int64_t{2} * edges * uplinks.count));
  return {cabling.hosts,
          fmt::format("fat tree (k={}) of {} hosts{}", k, cabling.hosts, uplinks.summary), warnings,
          [=] { return build(cabling, k, uplinks); }};
}

void enlarge(Settings& settings, int hosts, const Origin& origin) {
  const std::int64_t of_tree =
      capacity(static_cast<int>(settings.find(radix).value_or(0))) / settings[keys::nics];
  if (settings.find(keys::hosts).value_or(of_tree) >= hosts) return;
  settings.set(keys::hosts.key, {std::int64_t{hosts}, origin});
  if (of_tree < hosts) settings.erase(radix.key);
}

const Registered<Topology> fat_tree{{"fat-tree",
                                     "Three tiers of k-port switches: edge, aggregation and core.",
                                     plan,
                                     {&keys::oversubscription},
                                     enlarge}};

}  // namespace
}  // namespace collsim::fat_tree_builder
