#include "topologies/routing/switch_classes.hpp"

#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/dijkstra_shortest_paths_no_color_map.hpp>

#include <algorithm>
#include <bit>
#include <tuple>
#include <unordered_map>

#include "common/base/random.hpp"

namespace collsim {

/// A vertex for each class and an edge for each bundle.
struct SwitchClasses::Quotient
    : boost::adjacency_list<boost::vecS, boost::vecS, boost::directedS, boost::no_property,
                            boost::property<boost::edge_weight_t, int>> {
  using adjacency_list::adjacency_list;
};

SwitchClasses::SwitchClasses(const Fabric& fabric, std::span<const Rate> rates)
    : first_switch_(fabric.nic_count()), switches_(fabric.vertex_count() - fabric.nic_count()) {
  collect_ports(fabric, rates);
  refine(fabric, rates);
  make_bundles(fabric, rates);
}

auto SwitchClasses::ports_of(std::size_t switch_index) -> std::span<Port> {
  const bool is_last = switch_index + 1 == switches_.size();
  return {ports_.begin() + switches_[switch_index].first_port,
          is_last ? ports_.end() : ports_.begin() + switches_[switch_index + 1].first_port};
}

void SwitchClasses::collect_ports(const Fabric& fabric, std::span<const Rate> rates) {
  const auto is_port = [&](LinkId id) {
    const Link& link = fabric.link(id);
    return !fabric.is_nic(link.from) && !fabric.is_nic(link.to) && rates[id] > Rate{};
  };
  std::vector<int> next_port(switches_.size());
  for (LinkId id = 0; id < std::ssize(rates); ++id) {
    const Link& link = fabric.link(id);
    if (is_port(id)) ++next_port[link.from - first_switch_];
    if (fabric.is_nic(link.to)) switches_[link.from - first_switch_].a_class = link.from;
  }
  int total = 0;
  for (std::size_t index = 0; index < switches_.size(); ++index) {
    switches_[index].first_port = total;
    total += std::exchange(next_port[index], total);
  }
  ports_.resize(total);
  for (LinkId id = 0; id < std::ssize(rates); ++id) {
    const Link& link = fabric.link(id);
    if (is_port(id)) ports_[next_port[link.from - first_switch_]++] = {id, link.to};
  }
}

/// Colour refinement: splits classes by their members' neighbourhoods until none splits.
void SwitchClasses::refine(const Fabric& fabric, std::span<const Rate> rates) {
  std::vector<std::uint64_t> sorts;
  sorts.reserve(ports_.size());
  for (const Port& port : ports_) {
    const Link& link = fabric.link(port.link);
    sorts.push_back(Seed{std::bit_cast<std::uint64_t>(rates[port.link].bytes_per_second)}
                        .child((link.latency.ps * std::uint64_t{Fabric::max_tiers}) + link.tier)
                        .value);
  }
  std::unordered_map<std::uint64_t, int> classes;
  std::vector<int> refined(switches_.size());
  for (std::size_t before = 0;; before = classes.size()) {
    classes.clear();
    auto sort = sorts.begin();
    for (std::size_t index = 0; index < switches_.size(); ++index) {
      std::uint64_t signature = Seed{}.child(switches_[index].a_class).value;
      for (const Port& port : ports_of(index)) signature += scramble(*sort++ + class_of(port.to));
      refined[index] = classes.try_emplace(signature, classes.size()).first->second;
    }
    for (std::size_t index = 0; index < switches_.size(); ++index) {
      switches_[index].a_class = refined[index];
    }
    if (classes.size() == before) return;
  }
}

void SwitchClasses::make_bundles(const Fabric& fabric, std::span<const Rate> rates) {
  const auto bundle_key = [&](Port port) {
    const Link& link = fabric.link(port.link);
    return std::tuple(class_of(port.to), rates[port.link], link.latency, link.tier);
  };
  std::vector<int> members(std::ranges::max(switches_, {}, &Switch::a_class).a_class + 1);
  for (const Switch& each : switches_) ++members[each.a_class];
  auto quotient = std::make_shared<Quotient>(members.size());

  for (std::size_t index = 0; index < switches_.size(); ++index) {
    const std::span<Port> ports = ports_of(index);
    if (!std::ranges::is_sorted(ports, {}, bundle_key))
      std::ranges::stable_sort(ports, {}, bundle_key);
    // Classes are numbered in the order of their first members.
    const int from = switches_[index].a_class;
    if (std::cmp_less(from, first_bundle_.size())) continue;
    first_bundle_.push_back(static_cast<int>(bundles_.size()));
    for (int port = 0; port < std::ssize(ports); ++port) {
      const auto [to, rate, latency, tier] = bundle_key(ports[port]);
      if (port == 0 || bundle_key(ports[port - 1]) != bundle_key(ports[port])) {
        bundles_.push_back(
            {from, to, port, 0, {}, latency, ports[port].link, fabric.tier_cost(tier)});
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
