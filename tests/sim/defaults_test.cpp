// What a row says under default settings must not depend on accidents, or hide them.

#include <gmock/gmock.h>

#include "tests/common/refusal.hpp"
#include "tests/support/words.hpp"

namespace collsim {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

TEST(NamedEntries, JobsTakeTheirHostsAsTheyAreWritten) {
  // Of two leaves of four hosts, the first job's three lie on one, and the second's on both.
  const Overrides fabric{"fabric.hosts=8", "fabric.hosts_per_leaf=4", "job.algorithm=ring",
                         "job.size=12"};
  for (const std::string other : {"eval", "val"}) {
    const std::vector<Row> rows =
        simulate_all(fabric + Overrides{"jobs={train: {ranks: 3}, " + other + ": {ranks: 3}}"});
    EXPECT_EQ(to_text(rows.at(0).point.at(0).second), "train");
    // Four steps, each across two links of 1 us.
    EXPECT_NEAR(rows.at(0).time_us.value_or(0), 8, 0.1);
    EXPECT_GT(rows.at(1).time_us.value_or(0), 10);
  }
}

TEST(NamedEntries, ANameChangesNoDraw) {
  const auto times = [](const std::string& name) {
    std::vector<Row::Real> all;
    for (const Row& row : simulate_all({"fabric.hosts=32", "fabric.hosts_per_leaf=4",
                                        "job.size=1MiB", "job.ranks=8", "job.placement=random",
                                        "job.arrival.pattern=random", "job.arrival.skew=50us",
                                        "jobs={train: {start: 0}, " + name + ": {start: 0}}"})) {
      all.push_back(row.time_us);
    }
    return all;
  };
  EXPECT_EQ(times("eval"), times("val"));
}

const Overrides two_hosts{"fabric.topology=star", "fabric.hosts=2",     "fabric.bandwidth=1GB/s",
                          "network.header=0",     "job.algorithm=ring", "job.collective=allgather"};

TEST(Flapping, GoesOnForAsLongAsTheJob) {
  // 1 GB each way takes 1 s, and the link is up for a quarter of each of 4,000 periods.
  const Overrides flapping =
      two_hosts + Overrides{"job.size=2GB", "network.timeout=1us", "network.retries=1000",
                            "faults=[{link: host0, duration: 750us, period: 1ms}]"};
  EXPECT_NEAR(time_us(flapping), 4e6, 10);
  EXPECT_NEAR(time_us(flapping + Overrides{"faults.0.count=1000"}), 1.75e6, 10);
}

TEST(Flapping, DoesNotKeepAJobWithoutAPathWaiting) {
  for (const std::string other :
       {"{link: host1}", "{link: host1, at: 500us, duration: 600us, period: 1ms}"}) {
    const Row row =
        simulate(two_hosts +
                 Overrides{"job.size=2MB",
                           "faults=[{link: host0, duration: 600us, period: 1ms}, " + other + "]"});
    EXPECT_EQ(row.status, status::aborted) << other;
  }
}

TEST(Flapping, WaitsForLinksThatDriftIntoStep) {
  // The second link's up time comes 10 us later in each period, and first meets the other's after
  // 100.
  const Row row = simulate(
      two_hosts +
      Overrides{"job.size=2kB",
                "faults=[{link: host0, duration: 4ms, period: 5ms}, {link: host1, duration: 2ms}, "
                "{link: host1, at: 2ms, duration: 4ms, period: 5.01ms}]"});
  EXPECT_EQ(row.status, status::ok);
  EXPECT_GT(row.time_us.value_or(0), 100 * 5000);
}

TEST(Flapping, LeavesNoTenantToSimulateForAJobThatIsCutOff) {
  for (const std::string model : {"flow", "packet"}) {
    EXPECT_EQ(
        simulate(
            {"fabric.hosts=4", "job.size=1MiB", "job.algorithm=ring", "background.load=0.3",
             "network.model=" + model, "network.transport=tcp",
             "faults=[{link: host0, at: 1s, duration: 1s, period: 60s}, {link: host1, at: 1us}]"})
            .status,
        status::aborted);
  }
}

TEST(Flapping, LetsAJobWaitForARepair) {
  // The dead link is back after 2 s, and then 1 MB needs two periods in which the other is half up.
  const std::string faults =
      "faults=[{link: host0, duration: 500us, period: 1ms}, {link: host1, at: 0, duration: 2s}]";
  EXPECT_NEAR(time_us(two_hosts + Overrides{"job.size=2MB", "network.first_timeout=1us",
                                            "network.timeout=2ms", "network.retries=1000", faults}),
              2.002e6, 10);
}

TEST(Corners, AnImpossibleOneIsARowOfItsOwn) {
  const std::vector<Row> rows = simulate_all(
      {"fabric.hosts=2", "job.size=1KiB,2KiB", "network.model=packet", "network.transport=roce",
       "network.buffer=64KiB,1MiB", "network.ecn_min=100KiB", "network.ecn_max=400KiB"});
  ASSERT_EQ(rows.size(), 4);
  EXPECT_EQ(rows[1].status, status::inapplicable);
  EXPECT_EQ(rows[1].size_bytes, 2048);
  EXPECT_THAT(rows[1].reason, StartsWith("network.ecn_min: "));
  EXPECT_EQ(rows[2].status, status::ok);
}

TEST(Corners, ALayoutThatDoesNotDivideIsOne) {
  std::vector<std::string> statuses;
  for (const Row& row :
       simulate_all({"fabric.hosts=8", "workload.model.parameters=10M", "workload.tflops=100",
                     "workload.parallelism.tensor=3,4,5"})) {
    statuses.push_back(row.collective + " " + row.status);
  }
  EXPECT_THAT(statuses, testing::ElementsAre("workload inapplicable", "workload ok",
                                             "workload inapplicable"));
}

TEST(Corners, AreNamedByTune) {
  const Finished tuned = run_collsim(
      {"tune", "/dev/null", "fabric.hosts=8", "job.size=1KiB", "job.ranks=32,8", "--format=csv"});
  EXPECT_THAT(tuned.err, HasSubstr("left out, as job.ranks: 32 ranks do not fit"));
  EXPECT_EQ(csv_records(tuned.out).size(), 1);
}

TEST(Corners, ASweepWithNoOtherOrAMissingFileIsRefused) {
  EXPECT_THAT(
      refusal_of([] { simulate_all({"fabric.hosts=2,4", "job.ranks=8", "job.size=1KiB"}); }),
      HasSubstr("job.ranks"));
  const TemporaryFolder folder;
  const std::string job = folder.write("job.yaml", "job: {size: 1KiB}");
  EXPECT_THAT(refusal_of([&] {
                simulate_all({"fabric.hosts=2", "jobs.a.scenario=" + job + ",typo.yaml"});
              }),
              HasSubstr("there is no file"));
}

const Overrides two_leaves{"fabric.hosts=8", "fabric.hosts_per_leaf=4", "job.size=4MiB"};

TEST(SlowCable, IsTheBottleneckByName) {
  for (const Overrides& model :
       std::vector<Overrides>{{"network.model=flow"},
                              {"network.model=packet", "network.transport=roce"},
                              {"network.model=packet", "network.transport=infiniband"}}) {
    for (const std::string job : {"job.algorithm=ring", "job.collective=alltoall"}) {
      for (const std::string cable : {"host5-leaf1", "leaf0-spine0"}) {
        const Row row = simulate(two_leaves + model +
                                 Overrides{job, "fabric.routing=static",
                                           "faults=[{link: " + cable + ", bandwidth: 10G}]"});
        EXPECT_THAT(row.bottleneck, StartsWith("slow cable " + cable))
            << model.back() << " " << job;
      }
    }
  }
}

TEST(SlowCable, IsNamedUnderSprayingAndInAFabricFile) {
  EXPECT_THAT(simulate(two_leaves + Overrides{"job.algorithm=ring", "fabric.routing=spray",
                                              "faults=[{link: leaf0-spine2, bandwidth: 10G}]"})
                  .bottleneck,
              StartsWith("slow cable leaf0-spine2"));
  const TemporaryFolder folder;
  const std::string file = folder.write("fabric.yaml",
                                        "hosts: n[0-3]\nswitches: s\nlinks: [{from: 'n[0-2]', to: "
                                        "s}, {from: n3, to: s, bandwidth: 10G}]");
  EXPECT_THAT(simulate({"fabric.topology=file", "fabric.file=" + file, "job.size=4MiB"}).bottleneck,
              StartsWith("slow cable n3-s"));
}

TEST(SlowCable, IsNamedWhereItMakesPacketsOvertakeEachOther) {
  EXPECT_THAT(simulate(two_leaves + Overrides{"job.collective=alltoall", "job.algorithm=direct",
                                              "network.model=packet", "fabric.routing=spray",
                                              "faults=[{link: leaf0-spine1, bandwidth: 10G}]"})
                  .bottleneck,
              HasSubstr("slow cable leaf0-spine1"));
}

TEST(SlowCable, IsNotBlamedWhereNoTrafficMeetsIt) {
  for (const Overrides& spared :
       {Overrides{"job.ranks=4", "faults=[{link: host5, bandwidth: 10G}]"},
        Overrides{"faults=[{link: host5, bandwidth: 10G, duration: 1ns}]"}}) {
    EXPECT_THAT(simulate(two_leaves + spared).bottleneck, Not(HasSubstr("slow cable")));
  }
}

TEST(EcmpDraw, IsMarkedJustWhereTheSeedMatters) {
  const Overrides job{"fabric.hosts=16", "fabric.hosts_per_leaf=4", "job.size=16MiB",
                      "job.algorithm=rabenseifner", "seed=1,2,3,4"};
  for (const std::string change :
       {"fabric.routing=ecmp", "fabric.routing=spray", "fabric.routing=static", "job.ranks=4",
        "job.algorithm=ring", "job.size=64"}) {
    const std::vector<Row> rows = simulate_all(job + Overrides{change});
    const auto [fastest, slowest] = std::ranges::minmax(rows, {}, &Row::time_us);
    const bool matters = slowest.time_us > fastest.time_us.value_or(0) * 1.02;
    EXPECT_EQ(matters, change == "fabric.routing=ecmp");
    for (const Row& row : rows) EXPECT_EQ(row.ecmp_draw.has_value(), matters) << change;
  }
  EXPECT_EQ(simulate(job + Overrides{"seed=1", "job.algorithm=ring",
                                     "faults=[{link: host3, bandwidth: 10G}]"})
                .ecmp_draw,
            std::nullopt);
  const Row chosen = simulate(job + Overrides{"seed=1", "job.algorithm=auto"});
  EXPECT_THAT(chosen.selected, StartsWith("ring"));
  EXPECT_EQ(chosen.ecmp_draw, std::nullopt) << "the candidates that auto tried do not count";
  const Overrides command = Overrides{"run", "/dev/null"} + job + Overrides{"seed=1"};
  EXPECT_THAT(run_collsim(command).out, HasSubstr("; one ECMP draw"));
  const TemporaryFolder folder;
  run_collsim(command + Overrides{"--output", folder.path()});
  EXPECT_THAT(read_file(lines_of(run_collsim({"report", folder.path()}).out).at(0)),
              HasSubstr("; one ECMP draw"));
  EXPECT_THAT(run_collsim(Overrides{"tune", "/dev/null"} + job + Overrides{"seed=1"}).err,
              HasSubstr("one draw of ECMP"));
  EXPECT_THAT(run_collsim(command + Overrides{"repeats=3"}).out, Not(HasSubstr("ECMP draw")));
}

TEST(MissingCells, LeaveOutTheirStepOfArrivals) {
  const TemporaryFolder folder;
  const Overrides job = Overrides{"run", "/dev/null", "job.size=1KiB", "--format=csv"} + two_hosts;
  const Finished clean =
      run_collsim(job + Overrides{"job.arrival.file=" +
                                  folder.write("clean.csv", "step,rank,arrival_us\n1,0,0\n1,1,7")});
  for (const std::string row : {"0,1,", "0,1,n/a", "0,NaN,90", ",1,90"}) {
    const std::string file =
        folder.write("gap.csv", "step,rank,arrival_us\n0,0,0\n" + row + "\n1,0,0\n1,1,7");
    const Finished run = run_collsim(job + Overrides{"job.arrival.file=" + file});
    EXPECT_EQ(run.out, clean.out) << row;
    EXPECT_THAT(run.err, testing::ContainsRegex("gap.csv:3: .* 1 of 2 steps"));
  }
}

}  // namespace
}  // namespace collsim
