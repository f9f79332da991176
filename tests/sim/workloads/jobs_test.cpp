#include "tests/sim/workloads/small_fabric.hpp"
#include "tests/support/words.hpp"

namespace collsim::small_fabric {
namespace {

/// Two leaves of two hosts, each with one uplink. Each job swaps 10 MB, which takes 800 us alone.
Overrides two_jobs(const std::string& first, const std::string& second) {
  return star(4) +
         Overrides{"fabric={topology: leaf-spine, hosts_per_leaf: 2, oversubscription: 2}",
                   "job={collective: sendrecv, algorithm: direct, size: 10MB}", "jobs.a=" + first,
                   "jobs.b=" + second};
}

TEST(Jobs, OnSeparateLinksTheyDoNotAffectEachOther) {
  for (const Row& row : simulate_all(two_jobs("{ranks: 2}", "{ranks: 2}") +
                                     Overrides{"network.model=flow,packet,simgrid"})) {
    EXPECT_THAT(row.time_us, testing::Optional(within(0.02, 802)));
    EXPECT_THAT(row.slowdown, testing::Optional(DoubleNear(1, 1e-9)));
  }
}

TEST(Jobs, TwoThatSaturateOneLinkGetHalfEach) {
  const Overrides crossing = two_jobs("{placement: [0, 2]}", "{placement: [1, 3]}");
  const std::vector<Row> rows = simulate_all(crossing + Overrides{"network.model=flow,simgrid"});
  ASSERT_EQ(rows.size(), 4);
  for (const Row& row : rows) {
    EXPECT_THAT(row.time_us, near_us(1604));
    EXPECT_THAT(row.alone_us, near_us(804));
    EXPECT_THAT(row.slowdown, testing::Optional(within(1e-4, 1604.0 / 804)));
  }
  EXPECT_EQ(to_text(rows[1].point.back().second), "b");
  for (const Row& row :
       simulate_all(crossing + Overrides{"network={model: packet, congestion_control: none}"})) {
    EXPECT_THAT(row.slowdown, testing::Optional(within(0.05, 2)));
  }
}

TEST(Jobs, ALateStartOverlapsLess) {
  // Half of each transfer has the link to itself.
  for (const Row& row :
       simulate_all(two_jobs("{placement: [0, 2]}", "{placement: [1, 3], start: 400us}"))) {
    EXPECT_THAT(row.time_us, near_us(400 + 800 + 4));
  }
}

TEST(Jobs, TheSlowdownCountsEveryIteration) {
  const Row row = simulate(two_jobs("{placement: [0, 2], iterations: 3}", "{placement: [1, 3]}") +
                           Overrides{"job.name=a"});
  EXPECT_THAT(row.time_us, near_us(804));
  EXPECT_THAT(row.total_us, near_us(1604 + (2 * 804)));
  EXPECT_THAT(row.alone_us, near_us(3 * 804));
}

TEST(Jobs, ARowIsTheSameWhetherOrNotTheOthersAreAskedFor) {
  const Overrides mix{"run",
                      "/dev/null",
                      "-j1",
                      "--format=csv",
                      "--rows=each",
                      "fabric={hosts: 16, hosts_per_leaf: 4, oversubscription: 4}",
                      "faults=[{link: leaf0-spine0, at: 30us, duration: 100us, bandwidth: 10G}]",
                      "job={size: 1MB, algorithm: ring, placement: scattered}",
                      "jobs.a={ranks: 4, iterations: 3}",
                      "jobs.b={ranks: 4, collective: allgather, start: 20us}",
                      "jobs.c={ranks: 6, placement: random}",
                      "repeats=2"};
  for (const char* variant :
       {"background.load=0.2", "network.model=packet", "host.nic_spread=0.1"}) {
    const auto all = csv_records(run_collsim(mix + Overrides{variant}).out);
    ASSERT_EQ(all.size(), 6) << variant;
    for (auto row : all) {
      const std::string name = row.extract("job.name").mapped();
      const auto own = csv_records(run_collsim(mix + Overrides{variant, "job.name=" + name}).out);
      EXPECT_EQ(row.at("status"), "ok");
      EXPECT_EQ(row, own.at(std::stoi(row.at("repeat")))) << variant;
    }
  }
}

TEST(Jobs, ARuleTakesTheHostsThatListsLeave) {
  EXPECT_THAT(
      simulate(two_jobs("{ranks: 2}", "{placement: [1, 2]}") + Overrides{"job.name=a"}).time_us,
      near_us(1604));
}

TEST(Jobs, WhatAJobDoesNotTakeFromItsFileIsNamed) {
  const TemporaryFolder folder;
  folder.write("own.yaml", "host: {preset: dgx-h100}\njob: {size: 1kB, ranks: 2}\n");
  const std::string file =
      folder.write("all.yaml", "fabric: {hosts: 2}\njobs: {own: {scenario: own.yaml}}\n");
  EXPECT_THAT(run_collsim({"run", file}).err, testing::HasSubstr("not its host.preset"));
}

TEST(Jobs, TheyMustFitAndGiveDistinctRows) {
  EXPECT_THAT(refusal_with(two_jobs("{placement: [0, 1]}", "{placement: [1, 2]}")),
              HasSubstr("both list host 1"));
  EXPECT_THAT(refusal_with(two_jobs("{ranks: 3}", "{ranks: 2}")), HasSubstr("need 5 hosts"));
  EXPECT_THAT(refusal_with(two_jobs("{ranks: 2}", "{ranks: 2}") + Overrides{"job.name=c"}),
              HasSubstr("unknown job 'c'"));
  EXPECT_THAT(
      refusal_with(two_jobs("{ranks: 2, size: 1MB}", "{ranks: 2}") + Overrides{"job.size=1MB,2MB"}),
      HasSubstr("sweep jobs.NAME.size"));
}

TEST(Jobs, StoredResultsCountTheFilesOfEachJob) {
  const TemporaryFolder folder;
  folder.write("flows.cm", "Nodes 2\n0->1 start 0 size 1000000\n");
  folder.write("base.yaml", "job.trace: flows.cm\n");
  folder.write("other job.yaml", "extends: base.yaml\n");
  const std::string file = folder.write(
      "mix.yaml", "jobs:\n- {name: a, scenario: other job.yaml}\n- {ranks: 2, size: 1MB}\n");
  const Overrides command =
      Overrides{"run", file, "-j1", "--format=csv", "--output", folder.path("out")} + star(4);
  const Finished first = run_collsim(command);
  EXPECT_THAT(first.out, HasSubstr("\na,trace,cm,cm,2,2,0,0,ok,,82,")) << first.err;
  EXPECT_EQ(run_collsim({"gather", folder.path("out"), "--format=csv"}).out, first.out);
  EXPECT_THAT(run_collsim(command).err, HasSubstr("2 of 2 rows are stored"));
  folder.write("flows.cm", "Nodes 2\n0->1 start 0 size 2000000\n");
  EXPECT_THAT(run_collsim(command).err, HasSubstr("has changed"));
}

TEST(ShippedWorkloads, PackingProtectsAJobFromItsNeighbour) {
  const std::vector<Row> rows =
      simulate_file("workloads/shared-fabric.yaml", {"job.name=dynamics"});
  EXPECT_THAT(rows.at(0).slowdown, testing::Optional(within(0.001, 1)));
  EXPECT_GT(rows.at(1).slowdown, 1.2);
}

}  // namespace
}  // namespace collsim::small_fabric
