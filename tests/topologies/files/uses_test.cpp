// Fabric files under the network models, in stored results, and in `collsim fabric`.

#include "common/base/random.hpp"
#include "study/sweeps/sweep.hpp"
#include "tests/topologies/files/fixture.hpp"
#include "topologies/survey/survey.hpp"

namespace collsim {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

auto results_of(const Overrides& scenario) {
  std::vector<std::tuple<Row::Real, Row::Real, Row::Whole, std::string>> results;
  for (const Row& row : simulate_all(scenario)) {
    EXPECT_EQ(row.status, status::ok);
    results.emplace_back(row.time_us, row.mean_rank_us, row.packets, row.bottleneck);
  }
  return results;
}

TEST_F(FabricFile, AnExportedFabricGivesTheBuiltInOnesResults) {
  const Overrides job{"host={ranks: 2, nics: 2}",
                      "job={size: 256KiB, algorithm: [ring, rabenseifner], placement: random}",
                      "network.recovery=selective", "network.model=flow,packet",
                      "fabric.routing=spray,ecmp"};
  for (const char* shape : {"topology: fat-tree, hosts: 8",
                            "topology: fat-tree, k: 6, hosts: 11, oversubscription: 1.5",
                            "topology: rail, hosts: 7, hosts_per_leaf: 4, oversubscription: 2",
                            "topology: dragonfly, hosts: 10"}) {
    const Overrides built_in =
        job + Overrides{fmt::format("fabric={{{}, bandwidth: 400G, latency: 700ns}}", shape)};
    const Overrides read_back =
        job + with(to_yaml(plan_fabric(make_scenario(built_in).point(0)).build()));
    EXPECT_EQ(results_of(read_back), results_of(built_in)) << shape;
  }
}

/// A random tree of switches with further random links, and hosts anywhere on it.
std::string random_graph(std::uint64_t seed) {
  Random random(Seed{seed});
  constexpr int switches = 7;
  std::string text = "hosts: h[0-9]\nswitches: s[0-6]\nlinks:\n";
  const auto link = [&](char sort, int from, int to) {
    text += fmt::format("- {{from: {}{}, to: s{}, bandwidth: {}G, length: {}m}}\n", sort, from, to,
                        25 << random.below(4), random.below(300));
  };
  for (int host = 0; host < 10; ++host) link('h', host, random.below(switches));
  for (int each = 1; each < switches; ++each) {
    for (int cable = random.below(3); cable >= 0; --cable) link('s', each, random.below(each));
  }
  return text;
}

TEST_F(FabricFile, TheModelsAgreeOnRandomGraphs) {
  for (std::uint64_t seed = 1; seed <= 4; ++seed) {
    const Overrides job = with(random_graph(seed)) + Overrides{"job={algorithm: ring, size: 4MiB}",
                                                               "network.transport=infiniband"};
    for (const std::string routing : {"static", "ecmp", "spray", "adaptive"}) {
      SCOPED_TRACE(fmt::format("graph {}, {}", seed, routing));
      const Overrides routed = job + Overrides{"fabric.routing=" + routing};
      const double flow = time_us(routed);
      // Queues share a link by inputs rather than by flows, and let packets avoid a slow path.
      // The buffers hold a whole message, as flows do not block others of their own collective.
      const double packet =
          time_us(routed + Overrides{"network.model=packet", "network.buffer=1MiB"});
      EXPECT_THAT(packet / flow,
                  AllOf(testing::Gt(routing == "adaptive" ? 0.4 : 0.8), testing::Lt(1.35)));
      if (routing == "static" || routing == "ecmp") {
        EXPECT_THAT(time_us(routed + Overrides{"network.model=simgrid"}), within(0.01, flow));
      }
    }
  }
}

const std::string uneven_racks = COLLSIM_SOURCE_DIR "/scenarios/fabrics/uneven-racks.yaml";

// A fault that changes nothing makes the flow model keep every resource.
TEST_F(FabricFile, LeavingOutAmpleResourcesChangesNoTime) {
  const std::string tree =
      "SwitchName=a Nodes=host[0-4]\nSwitchName=b Nodes=host[5-6]\nSwitchName=c Nodes=host[7-9]\n"
      "SwitchName=d Switches=a,b\nSwitchName=e Switches=d,c\n";
  for (const Overrides& fabric :
       {Overrides{"fabric={topology: fat-tree, hosts: 14}"},
        Overrides{"fabric={topology: fat-tree, hosts: 16, oversubscription: 2}"},
        with(tree) + Overrides{"fabric.cables=2"}, with(tree) + Overrides{"fabric.cables=3"}}) {
    const Overrides job =
        fabric +
        Overrides{"fabric.routing=spray", "network.tolerance=0", "background.load=0",
                  "job={collective: alltoall, size: 1MB, arrival: {pattern: random, skew: 20us}}"};
    EXPECT_THAT(time_us(job),
                within(1e-6, time_us(job + Overrides{"faults=[{link: host0, bandwidth: 100G}]"})));
  }
}

TEST_F(FabricFile, StoredResultsDependOnTheFile) {
  folder.write("racks.yaml", two_racks);
  const std::string scenario =
      folder.write("run.yaml", "fabric: {topology: file, file: racks.yaml}\njob: {size: 1MB}\n");
  const Overrides run{"run", scenario, "--output", folder.path("out"), "--format=csv"};
  const Finished first = run_collsim(run);
  ASSERT_EQ(first.status, 0) << first.err;
  EXPECT_EQ(run_collsim({"gather", folder.path("out"), "--format=csv"}).out, first.out);
  folder.write("racks.yaml", two_racks + "  - {from: left, to: right}\n");
  const Finished second = run_collsim(run);
  EXPECT_EQ(second.status, 2);
  EXPECT_THAT(second.err, HasSubstr("racks.yaml' has changed"));
}

TEST_F(FabricFile, TheSurveyFindsTiersBehindServiceNodesAndEmptyLeaves) {
  const Fabric fabric = plan(R"(hosts: n[0-7], ufm
switches: rail[0-1], empty, spine[0-1], spare
links:
  - {from: "n[0-6]", to: "rail[0-1]"}
  - {from: n7, to: "rail1,rail0"}
  - {from: ufm, to: "spine[0-1]"}
  - {from: "rail[0-1],empty", to: "spine[0-1]", cables: 2})")
                            .build();
  const Survey survey(fabric);
  ASSERT_EQ(survey.tiers.size(), 2);
  EXPECT_EQ(survey.tiers[0].switches.size(), 3);
  EXPECT_DOUBLE_EQ(survey.tiers[0].worst_oversubscription, 8.0 / 4);
  EXPECT_THAT(survey.oddities,
              ElementsAre("spine0 is no leaf, but has hosts: ufm.0", HasSubstr("ufm.1"),
                          "no host reaches spare", HasSubstr("n7 has crossed rails")));
}

TEST(FabricSurvey, BuiltInFabricsHaveNoOddities) {
  for (const std::string topology : {"star", "leaf-spine", "rail", "fat-tree", "dragonfly"}) {
    const Fabric fabric =
        plan_fabric(make_scenario({"fabric.hosts=37", "host.nics=2", "fabric.oversubscription=2",
                                   "fabric.topology=" + topology})
                        .point(0))
            .build();
    const Survey survey(fabric);
    EXPECT_THAT(survey.oddities, IsEmpty()) << topology;
    const bool has_spines = topology != "star" && topology != "dragonfly";
    EXPECT_EQ(survey.tiers.size(), topology == "fat-tree" ? 3 : 1 + static_cast<int>(has_spines));
    if (has_spines) {
      EXPECT_NEAR(survey.tiers[0].worst_oversubscription, 2, 1e-9) << topology;
    }
  }
}

TEST_F(FabricFile, TheCommandReportsAndExports) {
  const Finished run = run_collsim({"fabric", uneven_racks, "--export", folder.path("copy.yaml"),
                                    "--draw", folder.path("a.dot")});
  ASSERT_EQ(run.status, 0) << run.err;
  // The worst leaf has 8 hosts on 3.25 uplinks' worth.
  EXPECT_THAT(
      run.out,
      AllOf(HasSubstr(" 2.46\n"), HasSubstr("leaf2-spine4 is slow: 50Gbps"),
            HasSubstr(
                "leaf3 has 3 uplinks, where most of its tier have 4; it has too few to spine4")));
  EXPECT_THAT(read_file(COLLSIM_SOURCE_DIR "/docs/fabric-files.md"), HasSubstr(run.out));
  EXPECT_THAT(read_file(folder.path("a.dot")),
              AllOf(HasSubstr("node[17-22]"), HasSubstr("dashed")));
  EXPECT_EQ(cables_of(plan(read_file(folder.path("copy.yaml"))).build()),
            cables_of(plan(read_file(uneven_racks)).build()));
  EXPECT_THAT(run_collsim({"fabric", uneven_racks, "--hosts", "--format=csv"}).out,
              HasSubstr("\n16,node17,leaf3\n"));
  for (const std::string& flag :
       {"--export=" + folder.path("copy.yaml"), "--export=" + folder.path("no/a"),
        "--draw=" + folder.path("a.doc")}) {
    EXPECT_EQ(run_collsim({"fabric", folder.path("copy.yaml"), flag}).status, 2) << flag;
  }
}

TEST_F(FabricFile, GraphvizDrawsIt) {
  if (!has_program("dot")) GTEST_SKIP() << "needs Graphviz";
  const std::string picture = folder.path("$(touch harm) a.svg");
  const Finished run = run_collsim(
      {"fabric", "/dev/null", "fabric.topology=fat-tree", "fabric.k=8", "--draw", picture});
  EXPECT_THAT(run.err, IsEmpty());
  EXPECT_THAT(read_file(picture),
              AllOf(HasSubstr("<svg"), HasSubstr("16 switches"), Not(HasSubstr("missing"))));
}

}  // namespace
}  // namespace collsim
