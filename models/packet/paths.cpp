#include "models/packet/paths.hpp"

#include <algorithm>
#include <set>

namespace collsim::packet {

void PathFinder::add_to_scale(LinkId link, PathScale& scale) const {
  const Link& nominal = fabric_->nominal().link(link);
  if (scale.links++ == 0) scale.line_rate = nominal.rate;
  scale.latency += nominal.latency;
  scale.round_trip +=
      nominal.latency + nominal.latency + ((sizes_.full + sizes_.control) / nominal.rate);
}

PathScale PathFinder::measure_any_path(NicId source, NicId destination) {
  const Fabric& fabric = fabric_->nominal();
  Router& router = fabric_->router();
  PathScale scale;
  add_to_scale(fabric.uplink(source), scale);
  const VertexId leaf = fabric.leaf_of(destination);
  for (VertexId at = fabric.leaf_of(source); at != leaf;) {
    const std::span<const int> ports = router.next_ports(at, leaf);
    if (ports.empty()) break;
    const LinkId link = router.link_at(at, ports.front());
    add_to_scale(link, scale);
    at = fabric.link(link).to;
  }
  add_to_scale(reverse(fabric.uplink(destination)), scale);
  return scale;
}

bool PathFinder::append_route(NicId source, NicId destination, std::uint32_t label, Paths& paths) {
  fabric_->router().find_route(source, destination, label, route_);
  for (std::size_t hop = 1; hop < route_.hops.size(); ++hop) {
    paths.links.push_back(route_.hops[hop].resource);
  }
  return !route_.hops.empty();
}

void PathFinder::find(NicId source, NicId destination, std::uint32_t label, Paths& paths) {
  paths.links.clear();
  if (!has_one_path(fabric_->router().routing()) ||
      !append_route(source, destination, label, paths)) {
    paths.scale = measure_any_path(source, destination);
    return;
  }
  paths.scale = {};
  for (const Route::Hop& hop : route_.hops) add_to_scale(hop.resource, paths.scale);
  paths.back_offset = paths.links.size();
  const auto [answerer, asker] = std::pair{destination, source};
  if (!append_route(answerer, asker, label, paths)) paths.links.clear();
}

PathScale PathFinder::longest() {
  const Fabric& fabric = fabric_->nominal();
  PathScale longest = measure_any_path(0, 0);
  // The first NIC may lie in the middle of the fabric, but the one farthest from it lies at an end.
  NicId farthest = 0;
  for (int round = 0; round < 2; ++round) {
    const NicId end = farthest;
    for (NicId nic = 0; nic < fabric.nic_count(); ++nic) {
      const PathScale scale = measure_any_path(nic, end);
      if (scale.round_trip <= longest.round_trip) continue;
      longest = scale;
      farthest = nic;
    }
  }
  return longest;
}

bool PathFinder::is_cut(NicId source, NicId destination, const Paths& paths) {
  const Fabric& fabric = fabric_->nominal();
  const auto is_down = [this](LinkId link) { return fabric_->rate(link) == Rate{}; };
  if (is_down(fabric.uplink(source)) || is_down(fabric.uplink(destination))) return true;
  if (!paths.links.empty()) return std::ranges::any_of(paths.links, is_down);

  Router& router = fabric_->router();
  const VertexId leaf = fabric.leaf_of(destination);
  std::set<VertexId> reached{fabric.leaf_of(source)};
  while (!reached.empty() && !reached.contains(leaf)) {
    for (const VertexId at : std::exchange(reached, {})) {
      for (const int port : router.next_ports(at, leaf)) {
        const LinkId link = router.link_at(at, port);
        if (!is_down(link)) reached.insert(fabric.link(link).to);
      }
    }
  }
  return reached.empty();
}

}  // namespace collsim::packet
