#include "topologies/routing/switch_classes.hpp"

#include <boost/graph/dijkstra_shortest_paths_no_color_map.hpp>

#include <algorithm>
#include <bit>
#include <tuple>
#include <unordered_map>

#include "common/base/random.hpp"
#include "topologies/fabric_graph.hpp"

namespace collsim {

/// A vertex for each class and an edge for each bundle.
struct SwitchClasses::Quotient
    : boost::adjacency_list<boost::vecS, boost::vecS, boost::directedS, boost::no_property,
                            boost::property<boost::edge_weight_t, int>> {
  using adjacency_list::adjacency_list;
};

SwitchClasses::SwitchClasses(const Fabric& fabric, std::span<const Rate> rates)
    : first_switch_(fabric.nic_count()), class_of_(fabric.vertex_count() - fabric.nic_count()) {
  collect_ports(fabric, rates);
  refine(fabric, rates);
  make_bundles(fabric, rates);
}

std::span<LinkId> SwitchClasses::ports_of(std::size_t switch_index) {
  return {ports_.begin() + first_port_[switch_index],
          ports_.begin() + first_port_[switch_index + 1]};
}

void SwitchClasses::collect_ports(const Fabric& fabric, std::span<const Rate> rates) {
  const Fabric::Graph& graph = fabric.graph();
  first_port_.push_back(0);
  for (VertexId node = first_switch_; node < fabric.vertex_count(); ++node) {
    for (const auto edge : boost::make_iterator_range(boost::out_edges(node, graph))) {
      const LinkId link = graph[edge].link;
      if (fabric.is_nic(fabric.link(link).to)) {
        class_of_[node - first_switch_] = node;
      } else if (rates[link] > Rate{}) {
        ports_.push_back(link);
      }
    }
    first_port_.push_back(static_cast<int>(ports_.size()));
  }
}

/// Colour refinement: splits classes by their members' neighbourhoods until none splits.
void SwitchClasses::refine(const Fabric& fabric, std::span<const Rate> rates) {
  std::unordered_map<std::uint64_t, int> classes;
  for (std::size_t before = 0;; before = classes.size()) {
    classes.clear();
    std::vector<int> refined(class_of_.size());
    for (std::size_t index = 0; index < class_of_.size(); ++index) {
      std::uint64_t signature = Seed{}.child(class_of_[index]).value;
      for (const LinkId port : ports_of(index)) {
        const Link& link = fabric.link(port);
        signature += Seed{std::bit_cast<std::uint64_t>(rates[port].bytes_per_second)}
                         .child(link.latency.ps)
                         .child(link.tier)
                         .child(class_of(link.to))
                         .value;
      }
      refined[index] = classes.try_emplace(signature, classes.size()).first->second;
    }
    class_of_ = std::move(refined);
    if (classes.size() == before) return;
  }
}

void SwitchClasses::make_bundles(const Fabric& fabric, std::span<const Rate> rates) {
  const auto bundle_key = [&](LinkId port) {
    const Link& link = fabric.link(port);
    return std::tuple(class_of(link.to), rates[port], link.latency, link.tier);
  };
  std::vector<int> members(std::ranges::max(class_of_) + 1);
  for (const int a_class : class_of_) ++members[a_class];
  auto quotient = std::make_shared<Quotient>(members.size());

  for (std::size_t index = 0; index < class_of_.size(); ++index) {
    const std::span<LinkId> ports = ports_of(index);
    std::ranges::stable_sort(ports, {}, bundle_key);
    // Classes are numbered in the order of their first members.
    const int from = class_of_[index];
    if (std::cmp_less(from, first_bundle_.size())) continue;
    first_bundle_.push_back(static_cast<int>(bundles_.size()));
    for (int port = 0; port < std::ssize(ports); ++port) {
      const auto [to, rate, latency, tier] = bundle_key(ports[port]);
      if (port == 0 || bundle_key(ports[port - 1]) != bundle_key(ports[port])) {
        bundles_.push_back({from, to, port, 0, {}, latency, ports[port], fabric.tier_cost(tier)});
        boost::add_edge(from, to, fabric.tier_cost(tier), *quotient);
      }
      Bundle& bundle = bundles_.back();
      bundle.rate = rate * (static_cast<double>(++bundle.ports) * members[from]);
    }
  }
  first_bundle_.push_back(static_cast<int>(bundles_.size()));
  quotient_ = std::move(quotient);
}

std::vector<int> SwitchClasses::distances_from(int a_class) const {
  std::vector<int> distances(count());
  const Quotient::adjacency_list& graph = *quotient_;
  boost::dijkstra_shortest_paths_no_color_map(graph, a_class,
                                              boost::distance_map(distances.data()));
  std::ranges::replace(distances, std::numeric_limits<int>::max(), -1);
  return distances;
}

}  // namespace collsim
