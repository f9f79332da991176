#pragma once

#include <algorithm>
#include <map>
#include <set>

#include "common/base/text.hpp"
#include "topologies/fabric.hpp"

namespace collsim {

/// Each node's tier: 0 for NICs, 1 for leaves, and upward from those. -1 for a switch that no host
/// reaches.
std::vector<int> levels_of(const Fabric& fabric);

/// The names of the switches that a host is on.
std::vector<std::string> leaves_of_host(const Fabric& fabric, int host);

/// Hosts that a file has, but that lack the NICs to take part.
struct HostsLeftOut {
  std::vector<std::string> oddities;
  std::vector<std::pair<VertexId, Rate>> cables;  ///< each with its switch
};

/// A fabric's tiers, and where it departs from its own pattern.
struct Survey {
  explicit Survey(const Fabric& surveyed, const HostsLeftOut& left_out = {});

  struct Cables {
    std::int64_t count = 0;
    Rate rate;  ///< of all together
  };
  struct Tier {
    std::vector<VertexId> switches;
    Cables down, up, across;  ///< `across` counts a cable at both its ends
    /// The rate down over the rate onward: up or, without uplinks, across. 0 without either.
    double oversubscription = 0;
    double worst_oversubscription = 0;  ///< of one switch
  };
  /// Two nodes, the lower first.
  using Ends = std::pair<VertexId, VertexId>;

  const Fabric* fabric;
  std::vector<int> levels;
  std::vector<Tier> tiers;  ///< leaves first
  std::vector<std::string> oddities;
  /// What the oddities are about.
  std::set<VertexId> odd_nodes;
  std::set<LinkId> odd_cables;  ///< by their even LinkId
  std::set<Ends> missing_cables;
  /// Whether equally short paths may differ in what they can carry.
  bool has_uneven_paths = false;
};

/// Fills in the oddities, given the levels and tiers.
void find_oddities(Survey& survey);

/// In Graphviz's language. Hosts are gathered by their leaves, and in a large fabric like switches
/// are too.
struct Drawing {
  std::string dot;
  std::size_t lines = 0;  ///< between boxes
};
Drawing draw(const Survey& survey);

/// The key with the highest count, and of several the greatest.
template <class Counts>
auto most_common(const Counts& counts) {
  return std::max_element(counts.rbegin(), counts.rend(),
                          [](const auto& a, const auto& b) { return a.second < b.second; })
      ->first;
}

/// To four digits.
std::string rounded_text(Rate rate);
std::string rounded_text(Time time);

}  // namespace collsim
