// What a host preset gives to a scenario that says nothing else.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "common/scenario.hpp"
#include "sim/simulator.hpp"
#include "tests/support/process.hpp"
#include "tests/support/simulate.hpp"

namespace collsim {
namespace {

const Overrides two_h100_hosts{"fabric.hosts=2", "host.preset=dgx-h100"};

std::vector<std::string> algorithms_in(const std::vector<Row>& rows) {
  std::vector<std::string> names;
  names.reserve(rows.size());
  for (const Row& row : rows)
    names.push_back(row.status == status::ok ? row.algorithm : row.reason);
  return names;
}

/// What each of two hosts sends to the other through one NIC.
double gbps_between_hosts(const Overrides& more) {
  constexpr double bits = 8e9;
  return bits / 1e3 /
         time_us(Overrides{"fabric.hosts=2", "host.ranks=1", "host.nics=1", "network.header=0",
                           "job.collective=sendrecv", "job.algorithm=direct", "job.size=1GB"} +
                 more);
}

TEST(PresetDefaults, BringsTheRateOfItsNics) {
  for (const auto& [preset, gbps] :
       {std::pair{"dgx-a100", 200}, {"dgx-h100", 400}, {"gh200", 200}, {"cpu", 100}}) {
    EXPECT_NEAR(gbps_between_hosts({fmt::format("host.preset={}", preset)}), gbps, 1) << preset;
  }
}

TEST(PresetDefaults, GivesEachSizeOfGpuMemoryItsOwnBandwidth) {
  // GB/s on NVIDIA's data sheets: A100 of 80 and of 40 GB, H100 and H200.
  for (const auto& [preset, peak] :
       {std::pair{"dgx-a100", 2039}, {"aws-p4d", 1555}, {"dgx-h100", 3350}, {"dgx-h200", 4800}}) {
    const Overrides job{"fabric.hosts=1", "host.ranks=2", "job.size=1GB",
                        "job.algorithm=recursive-doubling", fmt::format("host.preset={}", preset)};
    const double reducing_us =
        time_us(job) - time_us(job + Overrides{"host.gpu_bandwidth=1000TB/s"});
    // The one reduction reads two vectors and writes one.
    EXPECT_NEAR(3e6 / reducing_us, 0.82 * peak, 0.01 * peak) << preset;
  }
}

TEST(PresetDefaults, YieldsToTheRateOfTheScenarioOrOfAFabricFile) {
  EXPECT_NEAR(gbps_between_hosts({"host.preset=dgx-h100", "fabric.bandwidth=100G"}), 100, 1);
  const TemporaryFolder folder;
  const auto with_file = [&folder](const std::string& name, const std::string& rate) {
    const std::string text =
        "hosts: [a, b]\nswitches: [s]\nlinks:\n  - {from: [a, b], to: s" + rate + "}\n";
    return gbps_between_hosts({"host.preset=dgx-h100", "fabric.topology=file",
                               "fabric.file=" + folder.write(name, text)});
  };
  EXPECT_NEAR(with_file("slow.yaml", ", bandwidth: 50Gbps"), 50, 1);
  EXPECT_NEAR(with_file("silent.yaml", ""), 400, 1);
}

TEST(PresetDefaults, MakesNcclTheDefaultOnGpus) {
  EXPECT_THAT(algorithms_in(simulate_all({"fabric.hosts=1", "job.size=1MiB", "host.ranks=4",
                                          "host.preset=ideal,cpu,dgx-a100,dgx-h100,gh200"})),
              testing::ElementsAre("auto", "auto", "nccl", "nccl", "nccl"));
  EXPECT_EQ(simulate(two_h100_hosts + Overrides{"job.size=8", "host.gpu=none"}).algorithm, "auto");
}

TEST(PresetDefaults, LeavesToAutoWhatNcclLacks) {
  EXPECT_THAT(
      algorithms_in(simulate_all(
          two_h100_hosts + Overrides{"job.size=8", "job.collective=alltoall,barrier,pingpong"})),
      testing::ElementsAre("nccl", "auto", "auto"));
}

TEST(PresetDefaults, NeverReplacesAnAlgorithmThatIsNamed) {
  EXPECT_THAT(algorithms_in(simulate_all(
                  two_h100_hosts + Overrides{"job.collective=barrier", "job.algorithm=nccl,tree"})),
              testing::ElementsAre("NCCL has no barrier", "tree"));
}

TEST(PresetDefaults, GivesItsAlgorithmToEachJobThatNamesNone) {
  const TemporaryFolder folder;
  folder.write("other.yaml", "job: {size: 1kB, ranks: 8}\n");
  const std::string file = folder.write("jobs.yaml", R"(
fabric: {hosts: 4}
host: {preset: dgx-h100}
jobs:
  - {name: plain, ranks: 8, size: 1kB}
  - {name: barrier, ranks: 8, collective: barrier}
  - {name: named, ranks: 8, size: 1kB, algorithm: ring}
  - {name: other, scenario: other.yaml}
)");
  EXPECT_THAT(algorithms_in(simulate_scenario(load_scenario(file))),
              testing::ElementsAre("nccl", "auto", "ring", "nccl"));
}

TEST(PresetDefaults, GivesNcclToTheCallsOfAWorkloadThatItCanMake) {
  const Row row = simulate(
      two_h100_hosts + Overrides{"workload.operations=[{name: sum, collective: allreduce, size: "
                                 "1MiB}, {name: wait, collective: barrier}, "
                                 "{name: loss, collective: allreduce, size: 8B, memory: host}]"});
  ASSERT_EQ(row.status, status::ok) << row.reason;
  std::vector<bool> by_nccl;
  by_nccl.reserve(row.operations.size());
  for (const OperationShare& each : row.operations)
    by_nccl.push_back(each.selected.starts_with("nccl"));
  EXPECT_THAT(by_nccl, testing::ElementsAre(true, false, false));
}

TEST(PresetDefaults, TheScenarioStoredWithResultsGivesTheSameRows) {
  const auto run = [](const Overrides& arguments) {
    const Finished finished = run_collsim(Overrides{"run", "--format=json"} + arguments);
    EXPECT_EQ(finished.status, 0) << finished.err;
    return nlohmann::json::parse(finished.out);
  };
  const nlohmann::json first =
      run({"/dev/null", "fabric.hosts=2", "host.ranks=2", "job.size=1MiB",
           "host.preset=ideal,dgx-h100", "job.collective=allreduce,barrier"});
  const TemporaryFolder folder;
  EXPECT_EQ(first["results"][2]["algorithm"], "nccl");
  const nlohmann::json second = run({folder.write("stored.yaml", first["scenario"].dump())});
  for (const nlohmann::json& row : first["results"])
    EXPECT_THAT(second["results"], testing::Contains(row));
}

}  // namespace
}  // namespace collsim
