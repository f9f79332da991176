#include <nlohmann/json.hpp>

#include "tests/sim/workloads/small_fabric.hpp"

namespace collsim::small_fabric {
namespace {

Overrides workload(int hosts, const std::string& operations) {
  return star(hosts) + Overrides{"job.algorithm=ring", "workload.operations=" + operations};
}

const std::string blocking =
    "[{name: work, compute: 10ms}, {name: sum, collective: allreduce, size: 4MB}]";
const std::string overlapping =
    "[{name: backward, compute: 10ms},"
    " {name: sum, collective: allreduce, size: 16MB, bucket: 4MB, during: backward}]";

TEST(LongForm, WithoutOverlapAStepIsComputePlusCommunication) {
  const Row row = simulate(workload(4, blocking));
  EXPECT_THAT(row.time_us, near_us(10'000 + ring_us));
  EXPECT_THAT(row.compute_us, near_us(10'000));
  EXPECT_THAT(row.exposed_us, near_us(ring_us));
  EXPECT_THAT(row.waiting_us, near_us(0));
  ASSERT_EQ(row.operations.size(), 1);
  EXPECT_NEAR(row.operations[0].share, ring_us / (10'000 + ring_us), 1e-6);
  EXPECT_THAT(simulate(workload(4, blocking) + Overrides{"workload.passes=3"}).time_us,
              near_us(3 * (10'000 + ring_us)));
}

TEST(LongForm, WithOverlapAStepIsTheLongerOfTheTwoPlusOneBucket) {
  const Row hidden = simulate(workload(4, overlapping));
  EXPECT_THAT(hidden.time_us, near_us(10'000 + ring_us));
  EXPECT_THAT(hidden.exposed_us, near_us(ring_us));
  EXPECT_NEAR(hidden.operations.at(0).busy_us, 4 * ring_us, 0.01);
  EXPECT_EQ(hidden.operations.at(0).calls, 4);

  const Row exposed =
      simulate(workload(4, overlapping) + Overrides{"workload.operations.backward.compute=400us"});
  EXPECT_THAT(exposed.time_us, near_us((4 * ring_us) + 100));
  EXPECT_THAT(exposed.exposed_us, near_us((4 * ring_us) - 300));
}

TEST(LongForm, OverlappingSubGroupsFinish) {
  // Three ranks send to rank 4 while three send to rank 0. Then the upper four send to rank 0.
  const Overrides both = workload(8,
                                  "[{collective: reduce, size: 1MB, ranks: [4-7]},"
                                  " {collective: gather, size: 8MB, ranks: [0-7]}]");
  EXPECT_THAT(simulate(both + Overrides{"job.algorithm=direct:throttle=0"}).time_us,
              near_us((3 * 80) + 2 + (4 * 80) + 2));
  for (const Row& row : simulate_all(
           both + Overrides{"job.algorithm=ring,tree,direct,auto", "host.preset=dgx-a100",
                            "job.ranks=8", "host.ranks=2", "network.model=flow,packet,simgrid"})) {
    EXPECT_EQ(row.status, status::ok) << row.algorithm << ": " << row.reason;
  }
}

TEST(LongForm, CallsThatRunTogetherShareTheLinksAndTheExposedTime) {
  const Row row =
      simulate(workload(4,
                        "{a: {collective: allreduce, size: 4MB},"
                        " b: {collective: allreduce, size: 4MB, type: int8, after: []}}"));
  EXPECT_THAT(row.time_us, near_us(6 * (160 + 2)));
  EXPECT_EQ(row.shares, "a=0.5 b=0.5");
}

TEST(LongForm, ARankComputesOneThingAtATime) {
  EXPECT_THAT(
      simulate(workload(2, "[{compute: 3ms}, {compute: 4ms, after: [], divided: true}]")).time_us,
      near_us(3000 + 2000));
}

TEST(LongForm, EachCallWaitsForItsCounterpart) {
  // Only the first gather is not hidden behind a layer.
  EXPECT_THAT(simulate(workload(4,
                                "[{name: fetch, collective: allgather, size: 4MB, times: 5},"
                                " {name: layer, compute: 1ms, times: 5, each_after: fetch}]"))
                  .time_us,
              near_us((ring_us / 2) + 5000));
}

TEST(LongForm, GroupsLieWhereTheyAreSaidTo) {
  const Overrides two_a_host =
      workload(4, "[{collective: allreduce, size: 4MB}]") + Overrides{"host={ranks: 2, nics: 2}"};
  const auto with = [&](const std::string& key) {
    return simulate(two_a_host + Overrides{"workload.operations.0." + key}).time_us;
  };
  EXPECT_THAT(with("groups=hosts"), near_us(0));
  EXPECT_THAT(with("group_size=2"), near_us(0));
  EXPECT_THAT(with("groups=rails"), near_us(ring_us));
  EXPECT_THAT(with("stride=2"), near_us(ring_us));
  EXPECT_THAT(with("stride=4"), near_us(2 * (160 + 2)));
}

TEST(LongForm, OneCollectiveTakesItsOwnTime) {
  const Overrides cluster{"fabric.hosts=2",
                          "host.preset=dgx-h100",
                          "job.arrival.skew=30us",
                          "job.iterations=2",
                          "job.algorithm=nccl,arrival-aware,auto",
                          "network.model=flow,packet"};
  const std::vector<Row> plain = simulate_all(cluster + Overrides{"job.size=256KiB"});
  const std::vector<Row> steps = simulate_all(
      cluster + Overrides{"workload.operations=[{collective: allreduce, size: 256KiB}]"});
  ASSERT_EQ(steps.size(), plain.size());
  for (std::size_t row = 0; row < plain.size(); ++row) {
    EXPECT_THAT(steps[row].time_us, near_us(plain[row].time_us.value_or(-1)))
        << plain[row].algorithm;
  }
}

TEST(LongForm, HostMemoryNeedsNoKernel) {
  const Overrides tiny = workload(2, "[{collective: allreduce, size: 8B, memory: host}]") +
                         Overrides{"host={gpu: hopper, kernel_launch: 1ms}"};
  EXPECT_THAT(simulate(tiny).time_us, near_us(2 * 2));
  EXPECT_GT(time_us(tiny + Overrides{"workload.operations.0.memory=device"}), 1000);
  EXPECT_EQ(simulate(tiny + Overrides{"job.algorithm=nccl"}).status, status::inapplicable);
}

TEST(LongForm, ASlowRankMakesTheOthersWait) {
  const Row row =
      simulate(workload(4, blocking) + Overrides{"workload={slow_ranks: [2], slow_factor: 1.4}"});
  EXPECT_THAT(row.time_us, near_us(14'000 + ring_us));
  EXPECT_THAT(row.compute_us, near_us(11'000));
  EXPECT_THAT(row.waiting_us, testing::Optional(within(0.05, 3000)));
}

TEST(LongForm, JitterDelaysAStepByTheExpectedMaximum) {
  // The largest of 16 standard normal draws has mean 1.766 and deviation 0.54.
  const Row row =
      simulate(workload(16, "[{compute: 10ms}]") +
               Overrides{"workload.jitter=1%", "job={iterations: 1000, average: mean}"});
  EXPECT_THAT(row.time_us, testing::Optional(DoubleNear(10'176.6, 8)));
  EXPECT_THAT(row.compute_us, testing::Optional(DoubleNear(10'000, 3)));
}

TEST(LongForm, MistakesAreNamedWithTheirLine) {
  const TemporaryFolder folder;
  for (const auto& [second, cause] : std::vector<std::pair<std::string, std::string>>{
           {"{compute: 1ms, after: nobody}", "unknown operation 'nobody'"},
           {"{name: b, compute: 1ms, after: b}", "cycle: b waits for b"},
           {"{name: a, compute: 1ms}", "'a' is taken"},
           {"{size: 1MB}", "needs either"},
           {"{collective: allreduce}", "size: missing"},
           {"{compute: 1ms, size: 1MB}", "moves no data"},
           {"{collective: barrier, ranks: [2-4]}", "there is no rank 4"},
           {"{collective: barrier, group_size: 3}", "do not make groups of 3"},
           {"{collective: barrier, times: 2, each_after: a}", "happens 2 times"},
           {"{collective: allreduce, size: 1TiB, bucket: 8B}", "larger buckets"}}) {
    const std::string file = folder.write(
        "w.yaml", "fabric.hosts: 4\nworkload.operations:\n- {name: a, compute: 1ms}\n- " + second);
    const Finished run = run_collsim({"run", file});
    EXPECT_EQ(run.status, 2) << second;
    EXPECT_THAT(run.err, AllOf(HasSubstr("w.yaml:4: "), HasSubstr(cause)));
  }
  EXPECT_THAT(refusal_with(workload(4, "{a: {compute: 1ms}, b: {compute: 1ms}}")),
              HasSubstr("a map has no order"));
  EXPECT_THAT(refusal_with(workload(4, blocking) + Overrides{"workload.batch=8"}),
              HasSubstr("short form"));
  EXPECT_THAT(simulate(workload(4, "[{name: mix, collective: alltoall, size: 1MB}]")).reason,
              HasSubstr("mix: ring has no alltoall"));
}

/// Twelve million parameters in four layers. A token's forward pass is 2 * 12e6 + 4 * 4 * 500 *
/// 1000 operations, so a sequence takes 32 ms at 1 TFLOP/s. Its activations are 1 MB.
Overrides model(int hosts, const std::string& rest) {
  return star(hosts) +
         Overrides{"workload.model={parameters: 12M, layers: 4, hidden: 500, sequence: 1000}",
                   "workload.tflops=1", "job.algorithm=ring", "workload=" + rest};
}
constexpr double sequence_us = 3 * 32'000;

TEST(ShortForm, DataParallelismSumsAllGradients) {
  // Of the 48 MB, one bucket comes from the attention that is computed last.
  EXPECT_THAT(simulate(model(4, "{batch: 8, bucket: 4MB, overlap: false}")).time_us,
              near_us((2 * sequence_us) + (12 * ring_us)));
  EXPECT_THAT(simulate(model(4, "{batch: 8, bucket: 4MB, update: 1ms}")).time_us,
              near_us((2 * sequence_us) + ring_us + 1000));
  EXPECT_THAT(simulate(model(4, "{bucket: 4MB, sharded_optimizer: true}")).time_us,
              near_us(sequence_us + (ring_us / 2) + (12 * 3 * (40 + 2))));
}

TEST(ShortForm, TensorParallelismSumsActivationsFourTimesALayer) {
  const Row row = simulate(model(4, "{parallelism.tensor: 4}"));
  EXPECT_THAT(row.time_us, near_us((sequence_us / 4) + (4 * 4 * 6 * (20 + 2))));
}

TEST(ShortForm, APipelineHasItsBubble) {
  const Row row = simulate(model(4, "{parallelism.pipeline: 4, batch: 8}") +
                           Overrides{"fabric={bandwidth: 1000Tbps, latency: 0}"});
  EXPECT_THAT(row.time_us, testing::Optional(within(1e-5, (8 + 3) * sequence_us / 4)));
  EXPECT_THAT(row.waiting_us, testing::Optional(within(1e-4, 3 * sequence_us / 4)));
  EXPECT_EQ(row.bytes_sent, 8 * 3 * 2 * 1'000'000);
}

TEST(ShortForm, ExpertsExchangeTokensAndKeepTheirGradientsApart) {
  // Of 20M parameters, 4M are attention's. Each of 4 experts has 4M, and a rank holds two.
  const Row row =
      simulate(model(4, "{parallelism.expert: 2}") +
               Overrides{"workload.model={parameters: 20M, experts: 4}", "job.algorithm=direct"});
  const std::int64_t tokens = 4 * 4 * 2'000'000 / 2;
  EXPECT_EQ(row.bytes_sent, 4 * (tokens + (16'000'000 * 2 * 3 / 4) + (32'000'000 * 2 / 2)));
  EXPECT_THAT(row.compute_us, near_us(3 * ((2 * 12'000) + 8000)));
}

TEST(ShortForm, OneTensorCallStandsForAll) {
  const std::vector<Row> rows =
      simulate_all({"fabric.hosts=2", "host.preset=dgx-h100", "job.algorithm=nccl",
                    "workload.exact=false,true", "workload.model={parameters: 1B, layers: 4}",
                    "workload={parallelism.tensor: 8, jitter: 3%, bucket: 200MB}"});
  EXPECT_THAT(rows.at(0).time_us, testing::Optional(within(0.02, rows.at(1).time_us.value_or(0))));
  EXPECT_EQ(rows.at(0).bytes_sent, rows.at(1).bytes_sent);
}

TEST(ShortForm, ReplicasInOneHostContendForItsLinks) {
  const std::vector<Row> rows = simulate_all(
      {"fabric.hosts=1", "host.preset=dgx-a100", "host.link_bandwidth=80G", "job.algorithm=nccl",
       "workload.exact=false,true", "workload.model={parameters: 1B, layers: 4}",
       "workload={parallelism.tensor: 4, bucket: 200MB}"});
  EXPECT_THAT(rows.at(0).time_us, testing::Optional(within(0.02, rows.at(1).time_us.value_or(0))));
}

TEST(ShortForm, ParallelismMustFitTheRanksAndTheBatch) {
  EXPECT_THAT(refusal_with(model(4, "{parallelism.tensor: 3}")), HasSubstr("no whole number"));
  EXPECT_THAT(refusal_with(model(4, "{parallelism.data: 8}")), HasSubstr("needs 8 ranks"));
  EXPECT_THAT(refusal_with(model(4, "{batch: 6}")), HasSubstr("such as 8"));
  EXPECT_THAT(refusal_with(model(8, "{parallelism.pipeline: 8}")), HasSubstr("only 4 layers"));
  EXPECT_EQ(simulate(model(4, "{parallelism.data: 2}")).ranks, 2);
}

TEST(WorkloadOutput, NicsFasterThanThePresetsPcieGetAWarning) {
  const Overrides job{"host.preset=dgx-h100", "fabric.hosts=2", "job.size=8"};
  EXPECT_EQ(run_with(job).err, "");
  EXPECT_THAT(run_with(job + Overrides{"fabric.bandwidth=800Gbps"}).err,
              HasSubstr("PCIe links carry 424 Gb/s"));
  EXPECT_EQ(
      run_with(job + Overrides{"fabric.bandwidth=800Gbps", "host.pcie_bandwidth=106GB/s"}).err, "");
}

TEST(WorkloadOutput, EveryFormatHasTheShares) {
  const TemporaryFolder folder;
  const Overrides job = workload(4, blocking) + Overrides{"job.size=1MB,2MB"};
  const Finished table = run_with(job + Overrides{"--explain", "--trace", folder.path("t.json")});
  EXPECT_THAT(table.out, AllOf(HasSubstr("sum   4.7% of the step: 492.00 us exposed"),
                               testing::ContainsRegex("compute +10000.00 us")));
  EXPECT_THAT(table.err, HasSubstr("job.size has no effect on a workload"));
  EXPECT_THAT(read_file(folder.path("t.json")), HasSubstr(R"("dur":492.000,"name":"sum")"));
  EXPECT_THAT(run_with(job + Overrides{"--format=csv"}).out,
              HasSubstr(",10000,492,0,sum=0.04689,"));

  const Finished stored =
      run_with(job + Overrides{"--format=json", "--output", folder.path("out")});
  const auto results = nlohmann::json::parse(stored.out).at("results");
  ASSERT_EQ(results.size(), 1);
  EXPECT_EQ(results[0].at("operations").at(0).at("exposed_us"), ring_us);
  const Finished gathered = run_collsim({"gather", folder.path("out"), "--format=json"});
  EXPECT_EQ(nlohmann::json::parse(gathered.out).at("results"), results);
}

TEST(WorkloadOutput, CommandsForOneCollectiveRefuseIt) {
  for (const char* command : {"tune", "lab"}) {
    const Finished run = run_collsim(Overrides{command, "/dev/null"} + workload(4, blocking));
    EXPECT_EQ(run.status, 2);
    EXPECT_THAT(run.err, HasSubstr("takes one collective"));
  }
  const std::string native = COLLSIM_BIN_DIR "/collsim-native";
  if (!std::filesystem::exists(native)) GTEST_SKIP() << "collsim-native is not built";
  for (const char* key : {"workload.model.parameters=1B", "jobs.a.ranks=1", "job.trace=a.goal",
                          "job.arrival.file=a.csv"}) {
    const Finished run = run_process({native, "run", "/dev/null", "job.size=8B", key});
    EXPECT_EQ(run.status, 2);
    EXPECT_THAT(run.err, HasSubstr("use `collsim run`")) << key;
  }
}

std::vector<double> steps_of(const std::string& name, const Overrides& overrides) {
  std::vector<double> steps;
  for (const Row& row : simulate_file("workloads/" + name + ".yaml", overrides)) {
    EXPECT_EQ(row.status, status::ok) << row.reason;
    steps.push_back(row.time_us.value_or(0));
  }
  return steps;
}

TEST(ShippedWorkloads, NanoGptTakesItsFourDaysAndScales) {
  const std::vector<double> steps = steps_of("nanogpt", {"job.algorithm=nccl,ring"});
  EXPECT_THAT(steps.at(0) * 600'000 / 86'400e6, within(0.02, 4));
  EXPECT_THAT(steps.at(0) / steps.at(2), within(0.02, 5));
  EXPECT_GT(steps.at(3), steps.at(2));
}

TEST(ShippedWorkloads, HorovodGainsFromArrivalAwarenessAgainstAFlatRingOnly) {
  const std::vector<double> steps =
      steps_of("horovod", {"fabric.hosts=4", "job.algorithm=ring,arrival-aware,nccl"});
  EXPECT_LT(steps.at(1), 0.98 * steps.at(0));
  EXPECT_GT(steps.at(1), steps.at(2));
}

TEST(ShippedWorkloads, MolecularDynamicsStopsScalingOnARing) {
  const std::vector<double> steps = steps_of(
      "molecular-dynamics", {"fabric.hosts=16,64", "job.algorithm=ring,direct:throttle=0"});
  EXPECT_GT(steps.at(2), steps.at(0));
  EXPECT_LT(steps.at(3), steps.at(1));
}

TEST(ShippedWorkloads, TheLargeModelLosesMostToTensorParallelism) {
  const Row row = simulate_file("workloads/llama-70b.yaml",
                                {"fabric.hosts=8", "workload.batch=64", "workload.bucket=2GB"})
                      .at(0);
  EXPECT_EQ(std::ranges::max(row.operations, {}, &OperationShare::share).name, "tensor");
  // Three of 35 slots are the bubble, and the head adds a twentieth to the last stage's work.
  EXPECT_THAT(row.waiting_us.value_or(0) / row.time_us.value_or(1),
              AllOf(testing::Gt(0.11), testing::Lt(0.15)));
}

}  // namespace
}  // namespace collsim::small_fabric
