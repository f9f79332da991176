// How fabrics are wired, and where jobs land on them.

#include <gmock/gmock.h>

#include <set>

#include "tests/common/refusal.hpp"
#include "tests/topologies/fabrics.hpp"
#include "topologies/placement.hpp"

namespace collsim {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

int switches(const Fabric& fabric) {
  return fabric.vertex_count() - fabric.nic_count();
}

std::vector<int> cables_by_tier(const Fabric& fabric) {
  std::vector<int> cables;
  for (const Link& link : fabric.links()) {
    if (link.tier >= std::ssize(cables)) cables.resize(link.tier + 1);
    if (link.from < link.to) ++cables[link.tier];
  }
  return cables;
}

/// The rate of the first leaf's host links over that of its uplinks.
double oversubscription(const Fabric& fabric) {
  double down = 0;
  double up = 0;
  for (const Link& link : fabric.links()) {
    if (link.from == fabric.leaf_of(0)) (link.tier == 0 ? down : up) += link.rate.bytes_per_second;
  }
  return down / up;
}

TEST(Topology, EveryOneAttachesEveryNicOnceWithTheGivenCables) {
  for (const Topology* topology : Registry<Topology>::all()) {
    if (topology->name == "file") continue;  // has tests of its own
    SCOPED_TRACE(topology->name);
    const Fabric fabric =
        fabric_of("hosts: 37, bandwidth: 400G, latency: 3us, topology: " + topology->name, 2);
    EXPECT_EQ(cables_by_tier(fabric)[0], 74);
    for (NicId nic = 0; nic < 74; ++nic) EXPECT_EQ(fabric.link(fabric.uplink(nic)).from, nic);
    for (LinkId id = 0; id < std::ssize(fabric.links()); ++id) {
      ASSERT_EQ(fabric.link(id).from, fabric.link(reverse(id)).to);
      ASSERT_EQ(fabric.link(id).rate.bytes_per_second, 50e9);
      ASSERT_EQ(fabric.link(id).latency.us(), 3);
    }
    std::set<std::string> names;
    for (VertexId node = 0; node < fabric.vertex_count(); ++node) names.insert(fabric.name(node));
    EXPECT_EQ(names.size(), fabric.vertex_count());
  }
}

TEST(Topology, Star) {
  const Fabric fabric = fabric_of("topology: star, hosts: 8", 2);
  EXPECT_EQ(switches(fabric), 1);
  EXPECT_THAT(cables_by_tier(fabric), ElementsAre(16));
  EXPECT_EQ(fabric.name(fabric.nic(7, 1)), "host7.1");
}

TEST(Topology, LeafSpineHasOneSpineForEachUplink) {
  const Fabric fabric = fabric_of("hosts: 120, hosts_per_leaf: 16, oversubscription: 2", 2);
  EXPECT_EQ(switches(fabric), 8 + 16);
  EXPECT_THAT(cables_by_tier(fabric), ElementsAre(240, 8 * 16));
  EXPECT_EQ(fabric.name(fabric.leaf_of(fabric.nic(31, 1))), "leaf1");
  EXPECT_EQ(switches(fabric_of("hosts: 2048, hosts_per_leaf: 1024")), 2 + 1024);
}

TEST(Topology, FatTreeHasAlFaresCounts) {
  for (const int k : {2, 4, 6, 16}) {
    const int hosts = k * k * k / 4;
    for (const std::string& size : {"k: " + std::to_string(k), "hosts: " + std::to_string(hosts)}) {
      const Fabric fabric = fabric_of("topology: fat-tree, " + size);
      EXPECT_EQ(switches(fabric), 5 * k * k / 4);
      EXPECT_THAT(cables_by_tier(fabric), ElementsAre(hosts, hosts, hosts));
    }
  }
  EXPECT_THAT(plan_of("topology: fat-tree, hosts: 17").summary, HasSubstr("k=6"));
  EXPECT_THAT(plan_of("topology: fat-tree, hosts: 16", 8).summary, HasSubstr("k=8"));
  EXPECT_THAT(cables_by_tier(fabric_of("topology: fat-tree, k: 8, oversubscription: 4")),
              ElementsAre(128, 32, 32));
}

TEST(Topology, RailPutsLikeNicsOfAGroupOnOneLeaf) {
  const Fabric fabric =
      fabric_of("topology: rail, hosts: 20, hosts_per_leaf: 8, oversubscription: 2", 4);
  EXPECT_EQ(switches(fabric), 3 * 4 + 4);
  EXPECT_THAT(cables_by_tier(fabric), ElementsAre(80, 3 * 4 * 4));
  for (NicId a = 0; a < 80; ++a) {
    for (NicId b = 0; b < 80; ++b) {
      ASSERT_EQ(fabric.leaf_of(a) == fabric.leaf_of(b), a % 4 == b % 4 && a / 32 == b / 32);
    }
  }
}

TEST(Topology, OversubscriptionIsKeptWhenItGivesNoWholeNumberOfUplinks) {
  for (const std::string shape :
       {"topology: leaf-spine, hosts_per_leaf: 8", "topology: rail, hosts_per_leaf: 8",
        "topology: fat-tree, k: 16"}) {
    for (const double ratio : {0.5, 1.0, 1.333, 2.0, 3.0, 8.0, 20.0}) {
      const FabricPlan plan =
          plan_of(shape + ", hosts: 32, oversubscription: " + std::to_string(ratio));
      EXPECT_NEAR(oversubscription(plan.build()), ratio, ratio * 1e-3) << shape;
      EXPECT_EQ(plan.warnings.size(), ratio == 3 || ratio == 20 ? 1 : 0) << shape << ratio;
    }
    EXPECT_THAT(plan_of(shape + ", hosts: 8, oversubscription: 3").warnings,
                ElementsAre(HasSubstr("no effect")));
  }
}

TEST(Topology, FullDragonfliesHaveKimsCounts) {
  for (const int n : {1, 2, 4}) {
    const int a = 2 * n;
    const int groups = a * n + 1;
    const int hosts = n * a * groups;
    const Fabric fabric = fabric_of("topology: dragonfly, hosts: " + std::to_string(hosts));
    EXPECT_EQ(switches(fabric), a * groups);
    EXPECT_THAT(cables_by_tier(fabric),
                ElementsAre(hosts, groups * a * (a - 1) / 2, groups * (groups - 1) / 2));
  }
}

TEST(Topology, DragonflyKeysThatAreAbsentFollowTheGivenOnes) {
  const auto summary = [](const std::string& keys) {
    return plan_of("topology: dragonfly, " + keys).summary;
  };
  EXPECT_THAT(summary("hosts: 1"), HasSubstr("p=1, a=2, h=1, g=1"));
  EXPECT_THAT(summary("hosts: 73"), HasSubstr("p=3, a=6, h=3, g=5"));
  EXPECT_THAT(summary("hosts: 64, routers_per_group: 8"), HasSubstr("p=4, a=8, h=4, g=2"));
  EXPECT_THAT(summary("hosts: 64, global_links: 1"), HasSubstr("p=3, a=6, h=1, g=4"));
  EXPECT_THAT(plan_of("topology: dragonfly, hosts: 72, global_links: 2").warnings, IsEmpty());
  EXPECT_THAT(plan_of("topology: dragonfly, hosts: 48, global_links: 2").warnings,
              ElementsAre(HasSubstr("uses 5 of its 8")));
}

TEST(Topology, EveryTwoDragonflyGroupsHaveEquallyManyLinks) {
  for (int hosts = 9; hosts <= 104; ++hosts) {
    const Fabric fabric = fabric_of(
        "topology: dragonfly, nics_per_router: 2, routers_per_group: 4, global_links: 3, hosts: " +
        std::to_string(hosts));
    const int groups = (hosts + 7) / 8;
    std::map<std::pair<int, int>, int> between;
    std::map<VertexId, int> ports;
    for (const Link& link : fabric.links()) {
      if (fabric.tier_name(link.tier) != "global links") continue;
      ++between[{(link.from - hosts) / 4, (link.to - hosts) / 4}];
      ASSERT_LE(++ports[link.from], 3);
    }
    ASSERT_EQ(between.size(), groups * (groups - 1));
    for (const auto& [pair, links] : between) ASSERT_EQ(links, 12 / (groups - 1));
  }
}

TEST(Topology, ImpossibleFabricsAreRefusedBeforeTheyAreBuilt) {
  const std::map<std::string, std::string> cases{
      {"topology: star", "fabric.hosts: missing"},
      {"topology: fat-tree, k: 5", "use 6"},
      {"topology: fat-tree, k: 4, hosts: 17", "use k=6"},
      {"hosts: 1000000, oversubscription: 0.25", "5000000 cables"},
      {"topology: rail, hosts: 1000000, oversubscription: 0.25", "5000000 cables"},
      {"topology: dragonfly, hosts: 100000, nics_per_router: 1, routers_per_group: 256", "cables"},
      {"topology: dragonfly, hosts: 7, nics_per_router: 1, routers_per_group: 2, global_links: 1",
       "holds 6"}};
  for (const auto& each : cases) {
    EXPECT_THAT(refusal_of([&] { plan_of(each.first); }), HasSubstr(each.second));
  }
}

/// On ten hosts, four to a leaf, with two ranks each.
std::vector<int> placed(const std::string& job, std::uint64_t seed = 1,
                        const std::string& topology = "leaf-spine") {
  const Fabric fabric = fabric_of("hosts: 10, hosts_per_leaf: 4, topology: " + topology, 2);
  return Placement(make_scenario({"job={" + job + "}"}).point(0), 10, 2).hosts(fabric, Seed{seed});
}

TEST(Placement, Rules) {
  EXPECT_THAT(placed(""), ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9));
  EXPECT_THAT(placed("ranks: 5"), ElementsAre(0, 1, 2));
  EXPECT_THAT(placed("placement: scattered"), ElementsAre(0, 4, 8, 1, 5, 9, 2, 6, 3, 7));
  EXPECT_THAT(placed("placement: scattered, ranks: 8", 1, "rail"), ElementsAre(0, 4, 8, 1));
  EXPECT_THAT(placed("placement: [9, 2-4, 0]"), ElementsAre(9, 2, 3, 4, 0));
  EXPECT_THAT(placed("placement: [9, 2-4, 0], ranks: 3"), ElementsAre(9, 2));
}

TEST(Placement, RandomIsAPermutationThatFollowsTheSeed) {
  EXPECT_THAT(placed("placement: random"), testing::UnorderedElementsAreArray(placed("")));
  EXPECT_EQ(placed("placement: random", 1), placed("placement: random", 1));
  EXPECT_NE(placed("placement: random", 1), placed("placement: random", 2));
}

TEST(Placement, RefusesWhatDoesNotFit) {
  const std::map<std::string, std::string> cases{
      {"ranks: 21", "at most 20"},
      {"placement: [0, 1], ranks: 5", "at most 4"},
      {"placement: [10]", "no host 10"},
      {"placement: [0-3, 2]", "host 2 is listed twice"},
      {"placement: [3-1]", "rising range"},
      {"placement: [-1]", "count from 0"},
      {"placement: []", "needs brackets and a host"},
      {"placement: scatered", "did you mean 'scattered'"}};
  for (const auto& each : cases) {
    EXPECT_THAT(refusal_of([&] { placed(each.first); }), HasSubstr(each.second));
  }
}

}  // namespace
}  // namespace collsim
