// A measurement is simulated as it was made, and a profile claims no more than the measurements
// show.

#include <gmock/gmock.h>

#include "tests/support/words.hpp"

namespace collsim {
namespace {

using testing::HasSubstr;
using testing::Not;

class Measured : public testing::Test {
 protected:
  double predicted_us(const Overrides& words) const {
    const Finished run = run_collsim(Overrides{"validate", "--format=csv", what_if} + words);
    const auto records = csv_records(run.out);
    return records.empty() ? -1 : std::stod(records.front().at("predicted_us"));
  }
  /// Simulated runs of the cluster, as a table.
  std::string table_of(const Overrides& runs) const {
    return folder.write("runs.csv",
                        run_collsim(Overrides{"run", leaves, "--format=csv"} + runs).out);
  }

  TemporaryFolder folder;
  std::string what_if = folder.write("what_if.yaml", R"(
fabric: {topology: star, hosts: 2, bandwidth: 1GB/s}
network: {header: 0}
job: {arrival: {pattern: last-late, skew: 200us}}
background: {load: 50%}
faults: [{link: host0, bandwidth: 1Gbps}])");
  std::string leaves = folder.write("leaves.yaml", "fabric: {hosts: 16, hosts_per_leaf: 4}");
  std::string profile = folder.path("profile.yaml");
  const std::string header = "collective,algorithm,nodes,ranks,size_bytes,time_us";
  // Each of two ranks sends 1 kB, in 1 us and with 2 us of latency.
  const std::string row = "allgather,ring,2,2,2000,3";
};

TEST_F(Measured, TheScenariosConditionsDoNotApply) {
  const std::string table = folder.write("m.csv", header + "\n" + row);
  EXPECT_NEAR(predicted_us({table}), 3, 1e-6);
  EXPECT_THAT(run_collsim({"validate", what_if, table}).err,
              HasSubstr("without the scenario's background, faults, job.arrival"));
  const Finished fit = run_collsim({"calibrate", what_if, table, "--output", profile});
  EXPECT_THAT(fit.err, HasSubstr("as written: median error 0"));
  EXPECT_THAT(read_file(profile), HasSubstr("arrival.skew: 200us"));
}

TEST_F(Measured, ATableOrTheCommandStatesItsOwn) {
  const std::string table = folder.write(
      "late.csv", header + ",job.arrival.pattern,job.arrival.skew\n" + row + ",last-late,50us");
  EXPECT_NEAR(predicted_us({table}), 53, 1e-6);
  EXPECT_NEAR(predicted_us({folder.write("imported.csv", run_collsim({"import", table}).out)}), 53,
              1e-6);
  EXPECT_NEAR(predicted_us({folder.write("m.csv", header + "\n" + row),
                            "job.arrival.pattern=last-late", "job.arrival.skew=20us"}),
              23, 1e-6);
}

TEST_F(Measured, PlacementIsOneOfThem) {
  const auto error_of = [&](const Overrides& runs, const std::string& scenario) {
    const std::string table =
        table_of(runs + Overrides{"job.ranks=4", "job.algorithm=ring", "job.size=1KiB"});
    return run_collsim({"validate", scenario, table, "--tolerance=0.1%"}).status;
  };
  EXPECT_EQ(
      error_of({}, folder.write("far.yaml", "extends: leaves.yaml\njob: {placement: scattered}")),
      0);
  EXPECT_EQ(error_of({"job.placement=scattered,random"}, leaves), 0);
  EXPECT_EQ(error_of({"job.placement=scattered"}, leaves), 1);
}

TEST_F(Measured, ABenchmarksRanksAreNeverLate) {
  const Overrides log{
      folder.write("osu.log",
                   "# OSU MPI Allgather Latency Test v7.0\n# Size Avg Latency(us)\n1000 3.0\n"),
      "--nodes=2", "--ranks=2", "--algorithm=ring"};
  EXPECT_NEAR(predicted_us(log), 3, 1e-6);
  EXPECT_NEAR(
      predicted_us(log + Overrides{"job.arrival.pattern=last-late", "job.arrival.skew=20us"}), 3,
      1e-6);
}

TEST_F(Measured, ARowWithAMissingCellIsLeftOut) {
  const std::string clean = run_collsim({"import", folder.write("m.csv", header + "\n" + row)}).out;
  for (const std::string gap :
       {"allgather,ring,2,2,4000,", "allgather,ring,2,2,4000,n/a", "allgather,ring,2,2,4000,#N/A",
        "allgather,ring,2,2,NaN,5", "allgather,ring,-,2,4000,5", "allgather,,2,2,4000,5"}) {
    const Finished run =
        run_collsim({"import", folder.write("m.csv", header + "\n" + gap + "\n" + row)});
    EXPECT_EQ(run.out, clean) << gap;
    EXPECT_THAT(run.err,
                testing::ContainsRegex("m.csv:2: rows whose .* is empty or n/a are left out"));
  }
  EXPECT_EQ(run_collsim({"import", folder.write("m.csv", header + ",wrong\n" + row + ",N/A")}).out,
            clean);
}

TEST_F(Measured, AProfileKeepsItsPresetsLinkRate) {
  const Overrides gpus{"fabric.hosts=2", "host.preset=dgx-h100"};
  const std::string table = table_of(gpus + Overrides{"job.size=1KiB,64MiB"});
  ASSERT_EQ(run_collsim(Overrides{"calibrate", leaves, table, "--output", profile} + gpus).status,
            0);
  EXPECT_THAT(run_collsim({"run", profile, "job.size=1KiB"}).out, HasSubstr("400Gbps links"));
}

TEST_F(Measured, RoutingStaysEcmpWhereNoRunShowsAnother) {
  // Inside a leaf, and a ring that leaves each leaf with one flow.
  for (const std::string ranks : {"job.ranks=2,4", "job.ranks=4,8"}) {
    const std::string table = table_of({ranks, "job.algorithm=ring", "job.size=1KiB,1MiB,64MiB"});
    ASSERT_EQ(run_collsim({"calibrate", leaves, table, "--output", profile}).status, 0);
    EXPECT_THAT(run_collsim({"run", profile, "job.size=1KiB"}).out, HasSubstr("ecmp routing"))
        << ranks;
  }
}

TEST_F(Measured, RoutingBecomesAdaptiveWhereFlowsDoNotCollide) {
  const std::string table =
      table_of({"job.ranks=4,16", "fabric.routing=adaptive",
                "job.algorithm=ring,recursive-doubling", "job.size=1KiB,1MiB,64MiB"});
  ASSERT_EQ(run_collsim({"calibrate", leaves, table, "--output", profile}).status, 0);
  EXPECT_THAT(run_collsim({"run", profile, "job.size=1KiB"}).out, Not(HasSubstr("ecmp routing")));
}

}  // namespace
}  // namespace collsim
