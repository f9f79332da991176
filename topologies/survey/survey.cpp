#include "topologies/survey/survey.hpp"

#include <boost/graph/breadth_first_search.hpp>
#include <fmt/format.h>

#include "common/base/quantity_text.hpp"
#include "topologies/fabric_graph.hpp"

namespace collsim {
namespace {

using Neighbours = std::vector<std::set<VertexId>>;

/// Service nodes often hang on a spine. It then has far fewer NICs than each neighbour with hosts,
/// and those have no links to each other.
bool is_spine_with_hosts(VertexId node, const Neighbours& neighbours,
                         const std::vector<int>& nics) {
  const std::set<VertexId>& around = neighbours[node];
  const auto has_hosts = [&nics](VertexId other) { return nics[other] > 0; };
  const auto is_leaf_below = [&](VertexId other) {
    return nics[other] > 2 * nics[node] &&
           std::ranges::none_of(neighbours[other],
                                [&around](VertexId third) { return around.contains(third); });
  };
  const auto with_hosts = std::ranges::count_if(around, has_hosts);
  return with_hosts > 1 && std::ranges::count_if(around, is_leaf_below) == with_hosts;
}

/// 1 for the leaves, and one more for each link away from them. -1 where there is no path.
std::vector<int> levels_above(const std::vector<VertexId>& leaves, const Fabric& fabric) {
  std::vector<int> levels(fabric.vertex_count(), -1);
  for (const VertexId leaf : leaves) levels[leaf] = 1;
  const Fabric::Graph whole = fabric.graph();
  const Fabric::Graph::adjacency_list& graph = whole;
  boost::queue<std::size_t> queue;
  std::vector<boost::default_color_type> colours(levels.size());
  boost::breadth_first_search(
      graph, leaves.begin(), leaves.end(), queue,
      boost::make_bfs_visitor(boost::record_distances(levels.data(), boost::on_tree_edge())),
      colours.data());
  return levels;
}

/// It seems to lie above the spines, but has no spine that one real leaf lacks.
bool is_leaf_without_hosts(VertexId node, const Neighbours& neighbours,
                           const std::vector<int>& levels) {
  const std::set<VertexId>& spines = neighbours[node];
  return levels[node] == 3 && spines.size() > 1 &&
         std::ranges::any_of(neighbours[*spines.begin()], [&](VertexId other) {
           return levels[other] == 1 && std::ranges::includes(neighbours[other], spines);
         });
}

/// Its leaves have more links to each other than to other switches, like a dragonfly's or a
/// torus's.
bool is_mesh(const std::vector<VertexId>& leaves, const Neighbours& neighbours,
             const std::vector<int>& levels) {
  std::int64_t lead = 0;
  for (const VertexId leaf : leaves) {
    for (const VertexId other : neighbours[leaf]) lead += levels[other] == 1 ? 1 : -1;
  }
  return lead > 0;
}

double oversubscription_of(const Survey::Tier& part) {
  const Rate onward = part.up.count > 0 ? part.up.rate : part.across.rate;
  return onward > Rate{} ? part.down.rate.bytes_per_second / onward.bytes_per_second : 0;
}

void count_link(Survey::Tier& part, const Link& link, int rise) {
  Survey::Cables& sideways_or_up = rise == 0 ? part.across : part.up;
  Survey::Cables& cables = rise < 0 ? part.down : sideways_or_up;
  ++cables.count;
  cables.rate.bytes_per_second += link.rate.bytes_per_second;
}

}  // namespace

std::vector<int> levels_of(const Fabric& fabric) {
  Neighbours neighbours(fabric.vertex_count());
  std::vector<int> nics(fabric.vertex_count());
  for (const Link& link : fabric.links()) {
    if (fabric.is_nic(link.from)) {
      ++nics[link.to];
    } else if (!fabric.is_nic(link.to)) {
      neighbours[link.from].insert(link.to);
    }
  }
  std::vector<VertexId> leaves;
  for (VertexId node = fabric.nic_count(); node < fabric.vertex_count(); ++node) {
    if (nics[node] > 0 && !is_spine_with_hosts(node, neighbours, nics)) leaves.push_back(node);
  }
  std::vector<int> levels = levels_above(leaves, fabric);
  const bool has_one_tier = is_mesh(leaves, neighbours, levels);
  for (VertexId node = fabric.nic_count(); node < fabric.vertex_count(); ++node) {
    if (has_one_tier ? levels[node] > 1 : is_leaf_without_hosts(node, neighbours, levels))
      leaves.push_back(node);
  }
  levels = levels_above(leaves, fabric);
  std::fill_n(levels.begin(), fabric.nic_count(), 0);
  return levels;
}

std::vector<std::string> leaves_of_host(const Fabric& fabric, int host) {
  std::vector<std::string> leaves;
  for (NicId nic = fabric.nic(host, 0); nic < fabric.nic(host + 1, 0); ++nic) {
    const std::string leaf = fabric.name(fabric.leaf_of(nic));
    if (leaves.empty() || leaves.back() != leaf) leaves.push_back(leaf);
  }
  return leaves;
}

Survey::Survey(const Fabric& surveyed, const HostsLeftOut& left_out)
    : fabric(&surveyed),
      levels(levels_of(surveyed)),
      tiers(std::ranges::max(levels)),
      oddities(left_out.oddities) {
  std::map<VertexId, Tier> each;
  for (const Link& link : fabric->links()) {
    if (levels[link.from] < 1) continue;
    const int rise = levels[link.to] - levels[link.from];
    count_link(each[link.from], link, rise);
    count_link(tiers[levels[link.from] - 1], link, rise);
  }
  for (const auto& [node, rate] : left_out.cables) {
    if (levels[node] < 1) continue;
    for (Tier* part : {&each[node], &tiers[levels[node] - 1]})
      count_link(*part, {node, 0, rate, {}, 0}, -1);
  }
  for (const auto& [node, alone] : each) {
    Tier& tier = tiers[levels[node] - 1];
    tier.switches.push_back(node);
    tier.oversubscription = oversubscription_of(tier);
    tier.worst_oversubscription = std::max(tier.worst_oversubscription, oversubscription_of(alone));
  }
  find_oddities(*this);
}

std::string rounded_text(Rate rate) {
  return to_text(Rate{rounded_to_digits(rate.bytes_per_second * 8, 4) / 8});
}

std::string rounded_text(Time time) {
  return to_text(
      Time{static_cast<std::int64_t>(rounded_to_digits(static_cast<double>(time.ps), 4))});
}

}  // namespace collsim
