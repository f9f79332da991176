#include "topologies/routing/router.hpp"

#include <gmock/gmock.h>

#include <array>
#include <set>

#include "tests/support/simulate.hpp"
#include "tests/topologies/fabrics.hpp"

namespace collsim {
namespace {

using Path = std::vector<LinkId>;

constexpr std::array all_routings{Routing::fixed, Routing::ecmp, Routing::spray, Routing::adaptive};

Path path_of(Router& router, NicId source, NicId destination, std::uint32_t connection = 0) {
  Route route;
  router.find_route(source, destination, connection, route);
  Path path;
  for (const Route::Hop hop : route.hops) path.push_back(hop.resource);
  return path;
}

/// How many pairs of NICs have a path of each length, counted from NIC 0.
std::map<int, int> path_lengths(const Fabric& fabric) {
  Router router(fabric, Routing::ecmp, Seed{1});
  std::map<int, int> counts;
  for (NicId to = 1; to < fabric.nic_count(); ++to) {
    ++counts[static_cast<int>(path_of(router, 0, to).size())];
  }
  return counts;
}

TEST(Router, PathLengths) {
  using Counts = std::map<int, int>;
  EXPECT_EQ(path_lengths(fabric_of("topology: star, hosts: 8")), (Counts{{2, 7}}));
  EXPECT_EQ(path_lengths(fabric_of("hosts: 64")), (Counts{{2, 15}, {4, 48}}));
  EXPECT_EQ(path_lengths(fabric_of("topology: rail, hosts: 32", 4)), (Counts{{2, 15}, {4, 112}}));
  EXPECT_EQ(path_lengths(fabric_of("topology: fat-tree, k: 8")),
            (Counts{{2, 3}, {4, 12}, {6, 112}}));
  // With p = h = 2 and a = 4, a router reaches 3 + 2 routers in one hop, 2 * 3 + 3 * 2 in two, and
  // 3 * 2 * 3 in three.
  EXPECT_EQ(path_lengths(fabric_of("topology: dragonfly, hosts: 72")),
            (Counts{{2, 1}, {3, 10}, {4, 24}, {5, 36}}));
}

TEST(Router, DragonflyRoutesCrossOneGlobalLinkBetweenGroups) {
  for (const int hosts : {7, 16, 29, 50, 72}) {
    const Fabric fabric = fabric_of("topology: dragonfly, hosts: " + std::to_string(hosts));
    Router router(fabric, Routing::ecmp, Seed{1});
    for (int pair = 0; pair < hosts * hosts; ++pair) {
      const Path path = path_of(router, pair / hosts, pair % hosts);
      const auto global = std::ranges::count_if(path, [&fabric](LinkId link) {
        return fabric.tier_name(fabric.link(link).tier) == "global links";
      });
      ASSERT_EQ(global, pair / hosts / 8 == pair % hosts / 8 ? 0 : 1);
      ASSERT_LE(path.size(), 5);
    }
  }
}

TEST(Router, StaticRoutingGivesEachFlowOfAShiftItsOwnLinks) {
  for (const auto& [shape, nics] :
       std::map<std::string, int>{{"hosts: 32, hosts_per_leaf: 4", 2},
                                  {"topology: fat-tree, k: 6", 1},
                                  {"topology: rail, hosts: 24, hosts_per_leaf: 8", 4}}) {
    const Fabric fabric = fabric_of(shape, nics);
    Router router(fabric, Routing::fixed, Seed{1});
    const int count = fabric.nic_count();
    for (int shift = nics; shift < count; shift += nics) {
      std::set<LinkId> used;
      for (NicId from = 0; from < count; ++from) {
        for (const LinkId link : path_of(router, from, (from + shift) % count)) {
          ASSERT_TRUE(used.insert(link).second) << shape << ", shift " << shift;
        }
      }
    }
  }
}

TEST(Router, StaticRoutingTakesTheDestinationModuloTheSpines) {
  const Fabric fabric = fabric_of("hosts: 32, hosts_per_leaf: 8, oversubscription: 2");
  Router router(fabric, Routing::fixed, Seed{1});
  for (NicId to = 8; to < 32; ++to) {
    EXPECT_EQ(fabric.name(fabric.link(path_of(router, 3, to, to)[1]).to),
              "spine" + std::to_string(to % 4));
  }
}

TEST(Router, EcmpIsUniformOverCoresAndIndependentBetweenSeeds) {
  const Fabric fabric = fabric_of("topology: fat-tree, k: 8");
  Router router(fabric, Routing::ecmp, Seed{1});
  Router same(fabric, Routing::ecmp, Seed{1});
  Router other(fabric, Routing::ecmp, Seed{2});
  constexpr int flows = 16 * 112 * 4;
  std::map<VertexId, int> through;
  int unchanged = 0;
  for (int flow = 0; flow < flows; ++flow) {
    const auto path = [flow](Router& by) {
      return path_of(by, flow % 16, 16 + flow / 16 % 112, flow / 16 / 112);
    };
    ++through[fabric.link(path(router)[2]).to];
    ASSERT_EQ(path(router), path(same));
    unchanged += path(router) == path(other) ? 1 : 0;
  }
  // Binomial counts with a chance of 1/16, within four standard deviations.
  const double tolerance = 4 * std::sqrt(flows * 15.0) / 16;
  EXPECT_EQ(through.size(), 16);
  for (const auto& [core, count] : through) EXPECT_NEAR(count, flows / 16.0, tolerance);
  EXPECT_NEAR(unchanged, flows / 16.0, tolerance);
}

/// Enumerates every best path to one NIC on the plain links, knowing nothing of switch classes.
class BruteForce {
 public:
  BruteForce(const Fabric& fabric, const std::vector<Rate>& rates, NicId source, NicId destination,
             Routing routing)
      : fabric_(fabric), rates_(rates), routing_(routing), cost_(fabric.vertex_count(), far) {
    cost_[destination] = 0;
    for (bool changed = true; changed;) {
      changed = false;
      for (LinkId id = 0; id < std::ssize(rates); ++id) {
        if (cost_through(id) >= cost_[fabric.link(id).from]) continue;
        cost_[fabric.link(id).from] = cost_through(id);
        changed = true;
      }
    }
    if (cost_[source] != far) walk(source, {}, 1);
  }

  std::set<Path> paths;
  /// Of the flow's bytes, when each switch splits them evenly or, if adaptive, by what they carry.
  std::map<LinkId, double> shares;

 private:
  static constexpr int far = 1 << 30;

  int cost_through(LinkId id) const {
    const Link& link = fabric_.link(id);
    return rates_[id] > Rate{} ? cost_[link.to] + fabric_.tier_cost(link.tier) : far;
  }

  Path choices_at(VertexId at) const {
    Path choices;
    for (LinkId id = 0; id < std::ssize(rates_); ++id) {
      if (fabric_.link(id).from == at && cost_through(id) == cost_[at]) choices.push_back(id);
    }
    return choices;
  }

  double weight(LinkId id) const {
    if (routing_ != Routing::adaptive) return 1;
    const Link& link = fabric_.link(id);
    if (fabric_.has_global_links() || cost_[link.to] == 0) return rates_[id].bytes_per_second;
    double onward = 0;
    for (const LinkId next : choices_at(link.to)) {
      // The last link is common to all ways.
      if (cost_[fabric_.link(next).to] == 0) return rates_[id].bytes_per_second;
      onward += weight(next);
    }
    const auto parallel = std::ranges::count_if(choices_at(link.from), [&](LinkId other) {
      return fabric_.link(other).to == link.to && rates_[other] == rates_[id];
    });
    return std::min(rates_[id].bytes_per_second, onward / static_cast<double>(parallel));
  }

  void walk(VertexId at, const Path& so_far, double share) {
    if (cost_[at] == 0) {
      paths.insert(so_far);
      for (const LinkId link : so_far) shares[link] += share;
      return;
    }
    const Path choices = choices_at(at);
    double total = 0;
    for (const LinkId id : choices) total += weight(id);
    for (const LinkId id : choices) {
      Path longer = so_far;
      longer.push_back(id);
      walk(fabric_.link(id).to, longer, share * weight(id) / total);
    }
  }

  const Fabric& fabric_;
  const std::vector<Rate>& rates_;
  Routing routing_;
  std::vector<int> cost_;
};

/// Each link's share of a sprayed route: a bundle's share goes to its links by their rates.
std::map<LinkId, double> link_shares(const Fabric& fabric, const std::vector<Rate>& rates,
                                     const Router& router, const Route& route) {
  const SwitchClasses classes(fabric, rates);
  const auto kind = [&](LinkId id) {
    const Link& link = fabric.link(id);
    return std::tuple(classes.class_of(link.from), classes.class_of(link.to), rates[id]);
  };
  std::map<LinkId, double> shares;
  for (const Route::Hop hop : route.hops) {
    const Resource& resource = router.resources()[hop.resource];
    for (LinkId id = 0; id < std::ssize(rates); ++id) {
      const bool in_bundle = hop.resource >= std::ssize(rates) && fabric.link(id).tier != 0 &&
                             kind(id) == kind(resource.example);
      if (id != hop.resource && !in_bundle) continue;
      shares[id] += hop.share * rates[id].bytes_per_second / resource.rate.bytes_per_second;
    }
  }
  return shares;
}

void expect_brute_force_routes(const Fabric& fabric, const std::vector<Rate>& rates, NicId source,
                               NicId destination, Routing routing) {
  const BruteForce expected(fabric, rates, source, destination, routing);
  Router router(fabric, routing, Seed{1}, rates);
  if (has_one_path(routing)) {
    const Path path = path_of(router, source, destination);
    EXPECT_TRUE(expected.paths.empty() ? path.empty() : expected.paths.contains(path));
    return;
  }
  Route route;
  router.find_route(source, destination, 0, route);
  std::map<LinkId, double> shares = link_shares(fabric, rates, router, route);
  ASSERT_EQ(shares.size(), expected.shares.size());
  if (expected.paths.empty()) return;
  // Beyond two tiers, ways meet again, and what one can carry depends on the others.
  const bool has_shares = routing != Routing::adaptive || fabric.has_global_links() ||
                          expected.paths.begin()->size() <= 4;
  for (const auto& [link, share] : expected.shares) {
    ASSERT_GT(shares[link], 0);
    if (!has_shares) continue;
    ASSERT_NEAR(shares[link], share, 1e-6);
  }
  EXPECT_EQ(route.latency, Time::from_us(std::ssize(*expected.paths.begin())));
}

TEST(Router, AgreesWithBruteForceAlsoAroundDeadAndSlowLinks) {
  Random random(Seed{1});
  for (const char* shape :
       {"hosts: 7, hosts_per_leaf: 2", "topology: rail, hosts: 7, hosts_per_leaf: 3",
        "topology: fat-tree, hosts: 8", "topology: fat-tree, hosts: 20, oversubscription: 2",
        "topology: dragonfly, hosts: 9", "topology: dragonfly, hosts: 36"}) {
    const Fabric fabric = fabric_of(shape, 2);
    for (int trial = 0; trial < 120; ++trial) {
      SCOPED_TRACE(testing::Message() << shape << ", trial " << trial);
      std::vector<Rate> rates;
      for (const Link& link : fabric.links()) rates.push_back(link.rate);
      for (int fault = 0; fault < trial / 10; ++fault) {
        const LinkId link = random.below(static_cast<int>(rates.size()));
        if (fabric.link(link).tier == 0) continue;
        rates[link] = rates[reverse(link)] = rates[link] * (fault % 3 == 2 ? 0.5 : 0);
      }
      const std::vector<int> nics = random.order(fabric.nic_count());
      for (const Routing routing : all_routings) {
        expect_brute_force_routes(fabric, rates, nics[0], nics[1], routing);
      }
    }
  }
}

TEST(Router, ASlowUplinkPacesASprayedFlowButCostsAnAdaptiveOneOnlyItsOwnRate) {
  const Fabric fabric = fabric_of("hosts: 8, hosts_per_leaf: 4");
  std::vector<Rate> rates;
  for (const Link& link : fabric.links()) {
    const bool slow = fabric.name(link.from) == "leaf0" && fabric.name(link.to) == "spine0";
    rates.push_back(link.rate * (slow ? 0.1 : 1));
  }
  const auto links_worth_between_leaves = [&](Routing routing) {
    Router router(fabric, routing, Seed{1}, rates);
    Route route;
    router.find_route(0, 4, 0, route);
    double most = 4;
    for (const Route::Hop hop : route.hops) {
      const Resource& resource = router.resources()[hop.resource];
      if (fabric.link(resource.example).tier == 0) continue;
      most = std::min(most, resource.rate.bytes_per_second / 12.5e9 / hop.share);
    }
    return most;
  };
  EXPECT_NEAR(links_worth_between_leaves(Routing::spray), 4 * 0.1, 1e-6);
  EXPECT_NEAR(links_worth_between_leaves(Routing::adaptive), 3 + 0.1, 1e-6);
}

/// The least and the most flows on a link of a tier, when every NIC sprays one to every other.
std::pair<double, double> all_pairs_load(const Fabric& fabric, const std::string& tier) {
  Router router(fabric, Routing::spray, Seed{1});
  std::map<int, double> per_link;
  Route route;
  const int nics = fabric.nic_count();
  for (int pair = 0; pair < nics * nics; ++pair) {
    router.find_route(pair / nics, pair % nics, 0, route);
    for (const Route::Hop hop : route.hops) {
      const Resource& resource = router.resources()[hop.resource];
      const Link& link = fabric.link(resource.example);
      if (fabric.tier_name(link.tier) != tier) continue;
      per_link[hop.resource] +=
          hop.share * link.rate.bytes_per_second / resource.rate.bytes_per_second;
    }
  }
  std::pair<double, double> range{nics * nics, 0};
  for (const auto& [resource, load] : per_link) {
    range = {std::min(range.first, load), std::max(range.second, load)};
  }
  return range;
}

auto all_equal(double load) {
  return testing::Pair(testing::DoubleNear(load, 1e-3), testing::DoubleNear(load, 1e-3));
}

TEST(Router, UniformTrafficLoadsADragonflyAsItsFormulasSay) {
  for (const int n : {1, 2, 3}) {
    const int p = n;
    const int a = 2 * n;
    const int h = n;
    const Fabric fabric =
        fabric_of("topology: dragonfly, hosts: " + std::to_string(p * a * (a * h + 1)));
    // One link joins two groups of p a NICs.
    EXPECT_THAT(all_pairs_load(fabric, "global links"), all_equal(p * a * p * a));
    // A local link carries its two routers' own traffic, the near router's to the h groups behind
    // the far one, and the far router's from the h groups behind the near one.
    EXPECT_THAT(all_pairs_load(fabric, "local links"), all_equal(p * p + 2 * p * h * p * a));
  }
}

TEST(Router, UniformTrafficLoadsEveryUplinkOfARailFabricAlike) {
  // A leaf's 8 NICs each reach the 88 others over 4 uplinks.
  EXPECT_THAT(all_pairs_load(
                  fabric_of("topology: rail, hosts: 24, hosts_per_leaf: 8, oversubscription: 2", 4),
                  "leaf-spine links"),
              all_equal(8 * 88 / 4.0));
}

/// Recursive doubling, whose step s sends the vector to the rank 2^s away, in units of the time
/// that the vector takes on one link.
double doubling_time(const std::string& fabric, const Overrides& more) {
  return time_us(Overrides{"fabric={latency: 0, " + fabric + "}", "network.header=0",
                           "job.algorithm=recursive-doubling", "job.size=12.5MB"} +
                 more) /
         1000;
}

TEST(Router, TwoGroupsOfAFullDragonflyShareOneLink) {
  // The steps stay on a router, put a router's 2 flows on a local link twice, and put a group's 8
  // on the global link.
  for (const std::string routing : {"static", "ecmp", "spray"}) {
    EXPECT_NEAR(
        doubling_time("topology: dragonfly, hosts: 72, routing: " + routing, {"job.ranks=16"}),
        1 + 2 + 2 + 8, 1e-3);
  }
}

TEST(Router, RailsKeepOffTheSpinesWhatLeavesOfTheSameSizeCannot) {
  const Overrides host{"host.ranks=2", "host.nics=2"};
  const std::string both = "hosts: 8, oversubscription: 4, routing: spray, ";
  // Only the last step differs: it leaves a leaf of 4 hosts, at 4:1.
  EXPECT_NEAR(doubling_time(both + "hosts_per_leaf: 4", host) -
                  doubling_time(both + "topology: rail, hosts_per_leaf: 8", host),
              4 - 1, 1e-3);
}

TEST(Router, FindsNoRouteToALeafThatIsCutOff) {
  const Fabric fabric = fabric_of("hosts: 6, hosts_per_leaf: 2");
  std::vector<Rate> rates;
  for (const Link& link : fabric.links()) {
    const bool dead = link.tier != 0 && std::min(link.from, link.to) == fabric.leaf_of(0);
    rates.push_back(dead ? Rate{} : link.rate);
  }
  for (const Routing routing : all_routings) {
    Router router(fabric, routing, Seed{1}, rates);
    EXPECT_THAT(path_of(router, 0, 2), testing::IsEmpty());
    EXPECT_THAT(path_of(router, 2, 0), testing::IsEmpty());
    EXPECT_EQ(path_of(router, 0, 1).size(), 2);
    EXPECT_EQ(path_of(router, 2, 4).size(), 4);
  }
}

TEST(Router, ASprayedRouteOnAFatTreeIsSixResourcesWhateverItsSize) {
  const Fabric fabric = fabric_of("topology: fat-tree, k: 16");
  Router router(fabric, Routing::spray, Seed{1});
  std::vector<double> links;
  for (const int resource : path_of(router, 0, 1023))
    links.push_back(router.resources()[resource].rate.bytes_per_second / 12.5e9);
  EXPECT_THAT(links, testing::ElementsAre(1, 8, 64, 64, 8, 1));
}

}  // namespace
}  // namespace collsim
