#include "tests/sim/workloads/small_fabric.hpp"

namespace collsim::small_fabric {
namespace {

class SimGridPlatform : public testing::Test {
 protected:
  Overrides in_file(const std::string& text) {
    // A process reads each path once.
    const std::string file = folder.write(fmt::format("{}.xml", ++files_), text);
    return {"fabric.topology=file", "fabric.file=" + file, "network.header=0B"};
  }
  /// Its links are those of `star`.
  Overrides cluster(int hosts, const std::string& more) {
    return in_file(fmt::format(R"(<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
<cluster id="c" prefix="n" radical="0-{}" suffix="" speed="1Gf" bw="100Gbps" lat="1us" {}/>
</platform>)",
                               hosts - 1, more));
  }

  const Overrides shift{"job={collective: sendrecv, size: 1MB}"};
  TemporaryFolder folder;

 private:
  int files_ = 0;
};

TEST_F(SimGridPlatform, AFatTreeRunsUnderEveryModel) {
  const Overrides tree = cluster(12, R"(topology="FAT_TREE" topo_parameters="2;4,3;1,2;1,1")");
  const std::vector<Row> rows =
      simulate_all(tree + shift + Overrides{"network.model=flow,simgrid,packet"});
  ASSERT_EQ(rows.size(), 3);
  // Hosts are in the order of their numbers, so one flow leaves each leaf, over four links.
  EXPECT_THAT(rows[0].time_us, near_us(84));
  EXPECT_THAT(rows[1].time_us, near_us(84));
  EXPECT_THAT(rows[2].time_us, testing::Optional(within(0.03, 84)));
  EXPECT_THAT(run_collsim(Overrides{"fabric", "/dev/null"} + tree).out,
              HasSubstr("12 hosts and 5 switches"));
}

TEST_F(SimGridPlatform, ABackboneIsSharedByAllFlows) {
  const Overrides job = cluster(4, R"(bb_bw="200Gbps" bb_lat="5us")") + shift;
  EXPECT_THAT(simulate(job).time_us, near_us(160 + 7));
  EXPECT_THAT(refusal_with(job + Overrides{"network.model=packet"}),
              AllOf(HasSubstr("no graph of switches"), HasSubstr("c_backbone")));
}

TEST_F(SimGridPlatform, ATorusHasItsOwnRoutesAndTheirLatencies) {
  const Overrides torus = cluster(8, R"(topology="TORUS" topo_parameters="8")") + shift;
  EXPECT_THAT(simulate(torus).time_us, near_us(81));
  EXPECT_THAT(simulate(torus + Overrides{"job.placement=[0, 3]"}).time_us, near_us(83));
}

TEST_F(SimGridPlatform, ADragonflyRuns) {
  const Overrides dragonfly =
      cluster(16, R"(topology="DRAGONFLY" topo_parameters="2,1;2,1;2,1;2" limiter_link="400Gbps")");
  EXPECT_THAT(simulate(dragonfly + shift + Overrides{"job.ranks=2"}).time_us, near_us(82));
  EXPECT_GE(time_us(dragonfly + shift), 83);
}

TEST_F(SimGridPlatform, AnExportedFabricReadsBackWithItsPaths) {
  const Overrides fabric{
      "fabric={hosts: 16, hosts_per_leaf: 4, oversubscription: 2, routing: static}",
      "network.header=0B"};
  const Overrides job{"job={collective: permutation, size: 1MB}", "repeats=4"};
  const std::string file = folder.path("exported.xml");
  ASSERT_EQ(run_collsim(Overrides{"fabric", "/dev/null", "--export", file} + fabric).status, 0);
  const std::vector<Row> ours = simulate_all(fabric + job);
  const std::vector<Row> read_back =
      simulate_all(in_file(read_file(file)) + job + Overrides{"network.model=simgrid"});
  ASSERT_EQ(read_back.size(), 4);
  for (std::size_t row = 0; row < ours.size(); ++row) {
    EXPECT_GT(ours[row].time_us, 160);
    EXPECT_THAT(read_back[row].time_us, near_us(ours[row].time_us.value_or(0)));
  }
}

TEST_F(SimGridPlatform, WhatSimGridRefusesIsAnInputError) {
  EXPECT_THAT(refusal_with(in_file("<?xml version=\"1.0\"?>\n<platform ver") + shift),
              HasSubstr("1.xml: SimGrid cannot use it: Parse error"));
  EXPECT_THAT(refusal_with(cluster(4, R"(topology="TORUS" topo_parameters="x")") + shift),
              HasSubstr("SimGrid cannot use it"));
  EXPECT_THAT(refusal_with(cluster(1, "") + shift), HasSubstr("it has 1 host"));
  EXPECT_THAT(run_collsim({"fabric", "/dev/null", "fabric.hosts=2048", "--export",
                           folder.path("large.xml")})
                  .err,
              HasSubstr("up to 1024 NICs"));
}

}  // namespace
}  // namespace collsim::small_fabric
