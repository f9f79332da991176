#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/base/units.hpp"

namespace collsim {

/// NICs come first, host by host, and switches follow.
using VertexId = int;
using NicId = VertexId;
/// One direction of a cable. The other direction is `reverse(link)`.
using LinkId = int;

constexpr LinkId reverse(LinkId link) {
  return link ^ 1;
}

struct Link {
  VertexId from;
  VertexId to;
  Rate rate;
  Time latency;
  int tier;  ///< 0 for a host link; indexes Fabric::tier_name
};

/// Hosts' NICs and switches as a graph. Each NIC has one cable, to a switch; hosts never forward.
class Fabric {
 public:
  static constexpr int max_tiers = 4;
  /// Above any number of other links on a route, so that it crosses as few global ones as it can.
  static constexpr int cost_of_global_links = 1024;
  struct Graph;

  Fabric(int hosts, int nics_per_host);
  Fabric(Fabric&& other) noexcept = default;
  Fabric& operator=(Fabric&& other) noexcept = default;
  ~Fabric() = default;

  VertexId add_switch(std::string name);
  /// Adds switches named stem0, stem1, ... and returns the first; their ids are consecutive.
  VertexId add_switches(const std::string& stem, int count);
  /// Names a class of links for messages, such as "leaf-spine links". Routes have the least total
  /// cost. Spraying needs routes of equal cost to have equally many links.
  int add_tier(std::string name, int cost = 1);
  void attach(NicId nic, VertexId to_switch, Rate rate, Time latency);
  void connect(VertexId a, VertexId b, Rate rate, Time latency, int tier);
  /// Replaces host0, host1 and so on.
  void name_hosts(std::vector<std::string> names) { host_names_ = std::move(names); }
  /// Leaves every host link this share of its rate.
  void slow_host_links(double share);

  int hosts() const { return hosts_; }
  int nics_per_host() const { return nics_per_host_; }
  int nic_count() const { return hosts_ * nics_per_host_; }
  int vertex_count() const { return nic_count() + static_cast<int>(switch_names_.size()); }
  bool is_nic(VertexId vertex) const { return vertex < nic_count(); }
  NicId nic(int host, int index) const { return (host * nics_per_host_) + index; }
  int host_of(NicId nic) const { return nic / nics_per_host_; }

  LinkId uplink(NicId nic) const { return uplinks_[nic]; }
  VertexId leaf_of(NicId nic) const { return links_[uplink(nic)].to; }
  const std::vector<Link>& links() const { return links_; }
  const Link& link(LinkId id) const { return links_[id]; }

  /// "leaf3", "host7", or "host7.1" where hosts have several NICs.
  std::string name(VertexId vertex) const;
  std::string host_name(int host) const;
  const std::string& tier_name(int tier) const { return tiers_[tier].name; }
  int tier_cost(int tier) const { return tiers_[tier].cost; }
  /// As a dragonfly has. Its routes are not up and then down, and the shortest are few.
  bool has_global_links() const;

  /// Defined in fabric_graph.hpp, which keeps Boost's headers out of other files. It takes more
  /// memory than all the rest, so it is made for each caller.
  Graph graph() const;

 private:
  struct Tier {
    std::string name;
    int cost;
  };

  int hosts_;
  int nics_per_host_;
  std::vector<Link> links_;
  std::vector<LinkId> uplinks_;
  std::vector<std::string> switch_names_;
  std::vector<std::string> host_names_;  ///< empty where hosts go by their numbers
  std::vector<Tier> tiers_{{"host links", 1}};
};

}  // namespace collsim
