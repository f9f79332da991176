#pragma once

#include "common/config/registry.hpp"
#include "common/config/settings.hpp"
#include "common/machine/machine.hpp"
#include "topologies/devices/host_graph.hpp"

namespace collsim {

/// Define a `Registered<HostPreset>` to add one.
struct HostPreset {
  std::string name;
  std::string help;
  std::vector<std::pair<std::string, std::string>> implies;
};

/// A host as the scenario describes it.
struct HostSpec {
  explicit HostSpec(const Settings& settings);

  /// With the rates that the caches give to a call of this size.
  HostSpec for_vectors_of(Bytes size) const;

  HostLayout layout(int nics) const;
  /// The most of a host's NICs that share one PCIe link.
  int nics_on_a_pcie_link(int nics) const {
    return ((std::min(ranks_per_pcie_link, ranks) * nics) + ranks - 1) / ranks;
  }

  int ranks;
  int ranks_per_pcie_link;
  PeerLinks peer_links = PeerLinks::switched;
  int hosts_per_domain = 1;
  int queue_pairs;
  Bytes cache;
  double cache_speedup;
  HostCosts costs;
};

}  // namespace collsim
