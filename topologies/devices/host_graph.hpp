#pragma once

#include "common/machine/machine.hpp"
#include "topologies/routing/router.hpp"

namespace collsim {

/// How the ranks of a host reach each other: through one hub, or by a link for each pair.
enum class PeerLinks : std::uint8_t { switched, pairwise };

/// What every host is made of. Rates hold in each direction.
struct HostLayout {
  int ranks = 1;
  int nics = 1;
  bool has_gpus = false;
  int ranks_per_pcie_link = 1;
  PeerLinks peer_links = PeerLinks::switched;
  /// Consecutive hosts whose GPUs hang on one NVSwitch.
  int hosts_per_domain = 1;
  Rate peer_rate = unlimited;  ///< of all of a rank's links to its peers
  Rate pcie_rate = unlimited;
  /// These two count reads plus writes.
  Rate core_rate = unlimited;
  Rate memory_rate = unlimited;

  int domain_of(int host) const { return host / hosts_per_domain; }
};

/// The machine graph inside a host: GPUs, cores, the NVSwitch, PCIe links, memory and NICs. All
/// hosts share this one description. Its NICs are vertices of the Fabric too, and its NVSwitch is
/// that of all the hosts of an NVLink domain, so a route between hosts joins paths at those
/// vertices.
class HostGraph {
 public:
  struct Graph;
  /// Indices into `resources`, with what each byte takes of them. Unlimited links are left out.
  using Path = std::vector<Route::Hop>;
  /// From a rank to a device, and back.
  struct Ways {
    Path there;
    Path back;
  };

  explicit HostGraph(const HostLayout& layout);
  HostGraph(HostGraph&& other) noexcept;
  HostGraph& operator=(HostGraph&& other) noexcept;
  ~HostGraph();

  const HostLayout& layout() const { return layout_; }
  /// The rates that transfers share in one host.
  const std::vector<Rate>& resources() const { return resources_; }

  /// Ranks go by their index in the host. The hub of GPUs is the NVSwitch, and that of cores the
  /// memory. With pairwise links there is none.
  const Ways& hub_of(int rank) const { return to_hub_[rank]; }
  const Path& pairwise(int from, int to) const { return between_pairs_[to][from].there; }
  const Ways& nic_of(int rank) const { return to_nic_[rank]; }
  /// Over PCIe, for copies between a GPU and the host.
  const Ways& memory_of(int rank) const { return to_memory_[rank]; }
  const Ways& memory_of_nics() const { return nics_to_memory_; }
  /// From the core that serves the rank.
  const Ways& memory_of_core(int rank) const { return core_to_memory_[rank]; }

  /// Defined in device_graph.hpp, which keeps Boost's headers out of other files.
  const Graph& graph() const { return *graph_; }

 private:
  HostLayout layout_;
  std::vector<Rate> resources_;
  std::unique_ptr<Graph> graph_;
  std::vector<Ways> to_hub_, to_nic_, to_memory_, core_to_memory_;
  Ways nics_to_memory_;
  std::vector<std::vector<Ways>> between_pairs_;
};

/// In Graphviz's language: the host's devices, the leaves that its NICs hang on, and the next host
/// of its NVLink domain if there is one.
std::string draw_inside(const HostGraph& inside, const Fabric& fabric, int host);

}  // namespace collsim
