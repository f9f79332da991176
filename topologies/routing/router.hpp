#pragma once

#include <map>

#include "common/base/random.hpp"
#include "common/config/settings.hpp"
#include "topologies/routing/switch_classes.hpp"

namespace collsim {

enum class Routing : std::uint8_t { fixed, ecmp, spray, adaptive };

Routing routing_of(const Settings& settings);
constexpr bool has_one_path(Routing routing) {
  return routing == Routing::fixed || routing == Routing::ecmp;
}

/// What flows compete for: one link or, where traffic is sprayed, a bundle of like links.
struct Resource {
  Rate rate;
  LinkId example;
};

/// The resources that a flow loads, with the share of its bytes on each.
struct Route {
  struct Hop {
    int resource;
    float share;
  };
  std::vector<Hop> hops;
  Time latency;  ///< of its longest path
};

/// Shortest-path routing on any fabric. It keeps one small table for each destination leaf in use,
/// and nothing for a pair of hosts. Leaves that hang on the same class, as a pod's do, share one.
class Router {
 public:
  Router(const Fabric& fabric, Routing routing, Seed seed);
  /// With each link's present rate. Routes avoid links at 0, and adaptive ones favour fast links.
  Router(const Fabric& fabric, Routing routing, Seed seed, std::vector<Rate> rates);

  Routing routing() const { return routing_; }
  /// The first are the links, by LinkId. A route with one path uses only those.
  const std::vector<Resource>& resources() const { return resources_; }

  /// `connection` tells apart connections between the same NICs, which ECMP hashes separately.
  /// Leaves the route without hops if there is no path.
  void find_route(NicId source, NicId destination, std::uint32_t connection, Route& route);

  /// Whether traffic may leave the shortest paths under load.
  bool takes_detours() const {
    return routing_ == Routing::adaptive && fabric_->has_global_links();
  }
  /// For sprayed traffic: a route that first takes a step or two at random. A step into another
  /// group makes it one of Valiant's.
  void find_detour(NicId source, NicId destination, Seed draw, Route& route);
  /// Any of the links from a switch to another. There must be one.
  LinkId any_link_from(VertexId at, std::uint32_t draw) const;

  /// The ports of a switch that lead closer to a leaf, for `link_at`. Empty at that leaf.
  std::span<const int> next_ports(VertexId at, VertexId leaf) {
    return next_hops(classes_.class_of(at), classes_.class_of(leaf)).ports;
  }
  /// The same as a run of SwitchClasses::port, if they are one. Otherwise the run is empty.
  struct PortRun {
    int first;
    std::uint32_t count;
  };
  PortRun next_port_run(VertexId at, VertexId leaf) {
    const NextHops& hops = next_hops(classes_.class_of(at), classes_.class_of(leaf));
    if (hops.first_port == several_bundles) return {};
    return {classes_.first_port(at) + hops.first_port, hops.choices};
  }
  LinkId link_at(VertexId at, int port) const { return classes_.port(at, port).link; }
  const SwitchClasses& classes() const { return classes_; }

 private:
  static constexpr int several_bundles = -1;
  static constexpr int unknown = -1;
  static constexpr std::uint32_t nowhere = 0;

  /// The equally short ways on from a class.
  struct NextHops {
    /// Nearly always there is one bundle, and these three say all that one path needs.
    std::uint32_t choices = 0;
    int first_port = several_bundles;
    Time latency{};
    std::vector<int> bundles;
    std::vector<int> ports{};
  };
  /// The ways to a class. If it has only one neighbour, they are that one's and a last step.
  struct Approach {
    int through = unknown;
    std::uint32_t last_step = 0;
  };
  /// A NIC's cable. Every route asks, and the fabric's own tables take more of the cache.
  struct Access {
    LinkId uplink;
    VertexId leaf;
    Time latency;
  };
  struct Reached {
    int a_class;
    double share;
    Time latency;
  };

  const NextHops& next_hops(int from, int destination) {
    const Approach& approach = approach_to(destination);
    if (from == destination) return next_hops_[nowhere];
    return next_hops_[from == approach.through ? approach.last_step
                                               : tables_[approach.through][from]];
  }
  const Approach& approach_to(int destination) {
    if (approaches_[destination].through == unknown) [[unlikely]]
      find_approach(destination);
    return approaches_[destination];
  }
  void find_approach(int destination);
  std::uint32_t index_of_next_hops(const std::vector<int>& bundles);
  double weight_of(const SwitchClasses::Bundle& bundle, int target);
  void build_table(int destination);
  bool follow_one_path(NicId source, NicId destination, std::uint32_t connection, Route& route);
  bool spread_over_paths(int from, NicId destination, Route& route);
  void finish(bool has_path, NicId destination, Route& route) const;

  const Fabric* fabric_;
  Routing routing_;
  Seed seed_;
  SwitchClasses classes_;
  std::vector<Access> accesses_;
  /// Only for static routing.
  std::vector<std::uint32_t> addresses_;
  std::vector<Resource> resources_;
  std::vector<Approach> approaches_;
  /// By destination class, then class: an index into next_hops_, which holds each set once.
  std::vector<std::vector<std::uint32_t>> tables_;
  std::vector<NextHops> next_hops_;
  std::map<std::vector<int>, std::uint32_t> next_hops_by_bundles_;
  std::vector<Reached> frontier_;
  std::vector<Reached> next_frontier_;
  std::vector<double> weights_;
};

namespace keys {
extern const Key<std::string> routing;
}

}  // namespace collsim
