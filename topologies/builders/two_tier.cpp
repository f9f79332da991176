#include "topologies/builders/two_tier.hpp"

namespace collsim {

const Key<std::int64_t> keys::hosts_per_leaf{
    {.key = "fabric.hosts_per_leaf",
     .kind = Kind::integer,
     .help = "Hosts on each leaf switch. The last leaf may have fewer.",
     .fallback = "16",
     .min = "1",
     .max = "1024",
     .only_with = {topology_reads(&hosts_per_leaf)}}};

void add_spines(Fabric& fabric, const Uplinks& uplinks, Time latency) {
  const int tier = fabric.add_tier("leaf-spine links");
  const VertexId first_spine = fabric.add_switches("spine", uplinks.count);
  for (VertexId leaf = fabric.nic_count(); leaf < first_spine; ++leaf) {
    for (int spine = 0; spine < uplinks.count; ++spine) {
      fabric.connect(leaf, first_spine + spine, uplinks.rate, latency, tier);
    }
  }
}

}  // namespace collsim
