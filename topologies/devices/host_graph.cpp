#include "topologies/devices/host_graph.hpp"

#include <boost/graph/breadth_first_search.hpp>
#include <boost/graph/filtered_graph.hpp>

#include "topologies/devices/device_graph.hpp"

namespace collsim {
namespace {

using Vertex = HostGraph::Graph::vertex_descriptor;
using Edge = HostGraph::Graph::edge_descriptor;
using LinkKind = DeviceLink::Kind;

class DeviceBuilder {
 public:
  DeviceBuilder(HostGraph::Graph& graph, std::vector<Rate>& resources)
      : graph_(&graph), resources_(&resources) {}

  Vertex add(Device::Kind kind, int index = 0, Rate rate = unlimited) {
    return boost::add_vertex(Device{kind, index, resource(rate)}, *graph_);
  }
  std::vector<Vertex> add_many(Device::Kind kind, int count) {
    std::vector<Vertex> added(count);
    for (int index = 0; index < count; ++index) added[index] = add(kind, index);
    return added;
  }
  void join(Vertex a, Vertex b, LinkKind kind, Rate rate = unlimited) {
    const int up = resource(rate);
    const int down = kind == LinkKind::memory_bus ? up : resource(rate);
    boost::add_edge(a, b, DeviceLink{kind, rate, up, down}, *graph_);
  }

  /// Ranks that share a PCIe link meet in a switch below it.
  void join_to_root(const std::vector<Vertex>& ranks, Vertex root, const HostLayout& layout) {
    Vertex below = 0;
    for (int rank = 0; rank < layout.ranks; ++rank) {
      if (layout.ranks_per_pcie_link == 1) {
        join(ranks[rank], root, LinkKind::pcie, layout.pcie_rate);
        continue;
      }
      if (rank % layout.ranks_per_pcie_link == 0) {
        below = add(Device::Kind::pcie_switch, rank / layout.ranks_per_pcie_link);
        join(below, root, LinkKind::pcie, layout.pcie_rate);
      }
      join(ranks[rank], below, LinkKind::pcie);
    }
  }

 private:
  int resource(Rate rate) {
    if (rate == unlimited) return no_resource;
    resources_->push_back(rate);
    return static_cast<int>(resources_->size()) - 1;
  }

  HostGraph::Graph* graph_;
  std::vector<Rate>* resources_;
};

struct OfKind {
  bool operator()(Edge edge) const { return (*graph)[edge].kind == kind; }

  const HostGraph::Graph* graph = nullptr;
  LinkKind kind = LinkKind::peer;
};

/// The shortest ways from each of `ends` to the target, over links of one kind.
std::vector<HostGraph::Ways> ways_to(const HostGraph::Graph& graph, Vertex target, LinkKind kind,
                                     const std::vector<Vertex>& ends) {
  std::vector<Edge> towards_target(boost::num_vertices(graph));
  std::vector<boost::default_color_type> colours(towards_target.size());
  boost::breadth_first_search(boost::make_filtered_graph(graph, OfKind{&graph, kind}), target,
                              boost::color_map(colours.data())
                                  .visitor(boost::make_bfs_visitor(boost::record_edge_predecessors(
                                      towards_target.data(), boost::on_tree_edge()))));
  std::vector<HostGraph::Ways> all;
  for (Vertex at : ends) {
    HostGraph::Ways& ways = all.emplace_back();
    const auto take = [&ways](int there, int back) {
      if (there == no_resource) return;
      ways.there.push_back({there, 1});
      ways.back.insert(ways.back.begin(), {back, 1});
    };
    while (at != target) {
      const DeviceLink& link = graph[towards_target[at]];
      const Vertex next = boost::source(towards_target[at], graph);
      next > at ? take(link.up, link.down) : take(link.down, link.up);
      take(graph[next].resource, graph[next].resource);
      at = next;
    }
  }
  return all;
}

}  // namespace

HostGraph::HostGraph(const HostLayout& layout)
    : layout_(layout), graph_(std::make_unique<Graph>()) {
  using Kind = Device::Kind;
  DeviceBuilder build(*graph_, resources_);
  const std::vector<Vertex> cores = build.add_many(Kind::core, layout.ranks);
  const std::vector<Vertex> ranks =
      layout.has_gpus ? build.add_many(Kind::gpu, layout.ranks) : cores;
  const Vertex memory = build.add(Kind::memory, 0, layout.memory_rate);
  for (const Vertex core : cores) build.join(core, memory, LinkKind::memory_bus, layout.core_rate);

  const Vertex root = build.add(Kind::pcie_root);
  const std::vector<Vertex> nics = build.add_many(Kind::nic, layout.nics);
  build.join_to_root(ranks, root, layout);
  build.join(memory, root, LinkKind::pcie);
  for (const Vertex nic : nics) build.join(nic, root, LinkKind::pcie);

  if (layout.peer_links == PeerLinks::pairwise) {
    for (int a = 0; a < layout.ranks; ++a) {
      for (int b = 0; b < a; ++b) {
        build.join(ranks[a], ranks[b], LinkKind::peer,
                   layout.peer_rate * (1.0 / (layout.ranks - 1)));
      }
    }
    for (const Vertex rank : ranks) {
      between_pairs_.push_back(ways_to(*graph_, rank, LinkKind::peer, ranks));
    }
  } else {
    const Vertex hub = layout.has_gpus ? build.add(Kind::nvswitch) : memory;
    for (const Vertex rank : ranks) build.join(rank, hub, LinkKind::peer, layout.peer_rate);
    to_hub_ = ways_to(*graph_, hub, LinkKind::peer, ranks);
  }
  // The NICs hang on the root alike, so the way to one is the way to each.
  to_nic_ = ways_to(*graph_, nics.front(), LinkKind::pcie, ranks);
  to_memory_ = ways_to(*graph_, memory, LinkKind::pcie, ranks);
  nics_to_memory_ = ways_to(*graph_, memory, LinkKind::pcie, {nics.front()}).front();
  core_to_memory_ = ways_to(*graph_, memory, LinkKind::memory_bus, cores);
  if (layout.has_gpus || layout.core_rate == unlimited || layout.peer_rate == unlimited) return;
  // A core copies what it receives from its host itself, and cannot reduce meanwhile.
  for (int rank = 0; rank < layout.ranks; ++rank) {
    to_hub_[rank].back.back() = {
        core_to_memory_[rank].there.front().resource,
        static_cast<float>(layout.core_rate.bytes_per_second / layout.peer_rate.bytes_per_second)};
  }
}

HostGraph::HostGraph(HostGraph&& other) noexcept = default;
HostGraph& HostGraph::operator=(HostGraph&& other) noexcept = default;
HostGraph::~HostGraph() = default;

}  // namespace collsim
