// A fabric has no specification to be checked against, so each part is compared with its like.

#include <fmt/format.h>

#include "common/base/text.hpp"
#include "topologies/hostlist.hpp"
#include "topologies/survey/survey.hpp"

namespace collsim {
namespace {

/// The number of cables to each switch above.
using Parents = std::map<VertexId, int>;

std::string mention_nodes(const Fabric& fabric, const std::vector<VertexId>& nodes) {
  std::vector<std::string> names;
  names.reserve(nodes.size());
  for (const VertexId node : nodes) names.push_back(fabric.name(node));
  return mention_names(names);
}

void find_odd_cables(Survey& survey) {
  const Fabric& fabric = *survey.fabric;
  const auto place_of = [&](const Link& link) {
    return std::tuple(link.tier, std::min(survey.levels[link.from], survey.levels[link.to]),
                      std::max(survey.levels[link.from], survey.levels[link.to]));
  };
  std::map<std::tuple<int, int, int>, std::map<Rate, int>> rates;
  std::map<Time, int> latencies;
  for (const Link& link : fabric.links()) {
    ++rates[place_of(link)][link.rate];
    ++latencies[link.latency];
  }
  const Time usual_latency = most_common(latencies);
  const Time long_from = std::max(usual_latency * 10, Time::from_us(1));
  std::map<std::pair<Survey::Ends, std::string>, int> findings;
  for (LinkId id = 0; id < std::ssize(fabric.links()); id += 2) {
    const Link& link = fabric.link(id);
    const auto note = [&](std::string_view what, auto value, std::string_view others, auto usual) {
      survey.odd_cables.insert(id);
      ++findings[{std::minmax(link.from, link.to),
                  fmt::format("{}: {}, where {} {}", what, rounded_text(value), others,
                              rounded_text(usual))}];
    };
    const std::map<Rate, int>& alike = rates[place_of(link)];
    if (const Rate usual = most_common(alike); link.rate < usual) {
      note("slow", link.rate, "most such links have", usual);
    }
    if (link.latency >= long_from) note("long", link.latency, "most links take", usual_latency);
    if (alike.size() > 1 && link.tier != 0) survey.has_uneven_paths = true;
  }
  for (const auto& [finding, cables] : findings) {
    const auto& [ends, what] = finding;
    survey.oddities.push_back(
        fmt::format("{}-{}{} is {}", fabric.name(ends.first), fabric.name(ends.second),
                    cables == 1 ? "" : fmt::format(" ({} cables)", cables), what));
  }
}

/// How a switch shares its uplinks out, whichever switches they lead to. The total comes first.
std::vector<int> pattern_of(const Parents& parents) {
  std::vector<int> pattern(1);
  for (const auto& [parent, cables] : parents) {
    pattern[0] += cables;
    pattern.push_back(cables);
  }
  std::sort(pattern.begin() + 1, pattern.end());
  return pattern;
}

int cables_to(const Parents& parents, VertexId parent) {
  return parents.contains(parent) ? parents.at(parent) : 0;
}

/// Says where the switch has fewer cables than the regular one that is most like it.
void note_odd_uplinks(Survey& survey, VertexId node, const Parents& own,
                      const std::set<Parents>& regular) {
  const auto shared_with = [&own](const Parents& other) {
    return std::ranges::count_if(other,
                                 [&own](const auto& each) { return own.contains(each.first); });
  };
  const Parents& model = *std::ranges::max_element(regular, {}, shared_with);
  const int has = pattern_of(own)[0];
  const int usual = pattern_of(model)[0];
  std::vector<VertexId> lacking;
  for (const auto& [parent, cables] : model) {
    if (shared_with(model) == 0 || cables_to(own, parent) >= cables || has > usual) continue;
    lacking.push_back(parent);
    survey.missing_cables.emplace(node, parent);
  }
  const Fabric& fabric = *survey.fabric;
  std::string text =
      fmt::format("{} has {}, {}", fabric.name(node), counted(has, "uplink"),
                  has == usual ? "shared out unlike most of its tier"
                               : fmt::format("where most of its tier have {}", usual));
  if (!lacking.empty()) text += "; it has too few to " + mention_nodes(fabric, lacking);
  survey.oddities.push_back(text);
  survey.odd_nodes.insert(node);
  survey.has_uneven_paths = true;
}

void find_odd_uplinks(Survey& survey) {
  std::map<VertexId, Parents> parents;
  for (const Link& link : survey.fabric->links()) {
    if (link.tier == 0) continue;
    if (survey.levels[link.to] > survey.levels[link.from]) ++parents[link.from][link.to];
  }
  for (const Survey::Tier& tier : survey.tiers) {
    std::map<std::vector<int>, int> patterns;
    for (const VertexId node : tier.switches) ++patterns[pattern_of(parents[node])];
    const std::vector<int> usual = most_common(patterns);
    std::set<Parents> regular;
    for (const VertexId node : tier.switches) {
      if (pattern_of(parents[node]) == usual) regular.insert(parents[node]);
    }
    for (const VertexId node : tier.switches) {
      if (!regular.contains(parents[node])) note_odd_uplinks(survey, node, parents[node], regular);
    }
  }
}

/// On rails, hosts on the same leaves should have the same NIC on each.
void find_crossed_rails(Survey& survey) {
  const Fabric& fabric = *survey.fabric;
  const auto leaves_of = [&fabric](int host) {
    std::vector<VertexId> leaves(fabric.nics_per_host());
    for (int i = 0; i < std::ssize(leaves); ++i) leaves[i] = fabric.leaf_of(fabric.nic(host, i));
    return leaves;
  };
  const auto sorted = [](std::vector<VertexId> leaves) {
    std::ranges::sort(leaves);
    return leaves;
  };
  std::map<std::vector<VertexId>, std::map<std::vector<VertexId>, int>> orders;
  for (int host = 0; host < fabric.hosts(); ++host)
    ++orders[sorted(leaves_of(host))][leaves_of(host)];
  for (int host = 0; host < fabric.hosts(); ++host) {
    const std::vector<VertexId> own = leaves_of(host);
    const std::vector<VertexId> usual = most_common(orders[sorted(own)]);
    if (own == usual) continue;
    const auto nic = static_cast<int>(std::ranges::mismatch(own, usual).in1 - own.begin());
    survey.oddities.push_back(
        fmt::format("{} has crossed rails: NIC {} is on {}, where its neighbours have {}",
                    fabric.host_name(host), nic, fabric.name(own[nic]), fabric.name(usual[nic])));
    survey.odd_nodes.insert(fabric.nic(host, 0));
  }
}

void find_misplaced_nodes(Survey& survey) {
  const Fabric& fabric = *survey.fabric;
  std::map<VertexId, std::vector<VertexId>> above_leaves;
  std::vector<VertexId> unreached;
  for (VertexId node = 0; node < fabric.vertex_count(); ++node) {
    if (survey.levels[node] < 0) unreached.push_back(node);
    if (fabric.is_nic(node) && survey.levels[fabric.leaf_of(node)] > 1) {
      above_leaves[fabric.leaf_of(node)].push_back(node);
    }
  }
  for (const auto& [spine, nics] : above_leaves) {
    survey.oddities.push_back(fmt::format("{} is no leaf, but has hosts: {}", fabric.name(spine),
                                          mention_nodes(fabric, nics)));
  }
  if (unreached.empty()) return;
  survey.oddities.push_back("no host reaches " + mention_nodes(fabric, unreached));
  survey.odd_nodes.insert(unreached.begin(), unreached.end());
}

}  // namespace

void find_oddities(Survey& survey) {
  find_odd_uplinks(survey);
  find_misplaced_nodes(survey);
  find_crossed_rails(survey);
  find_odd_cables(survey);
}

}  // namespace collsim
