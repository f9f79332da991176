// Pipelines that contend for scarce links amplify the shortcuts' errors. Each test holds one
// source of such errors against the exact run.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "sim/explain/critical_path.hpp"
#include "tests/support/process.hpp"
#include "tests/support/simulate.hpp"
#include "tests/support/within.hpp"
#include "tests/support/words.hpp"

namespace collsim::congested_pipelines_test {
namespace {

using testing::HasSubstr;
using testing::Not;

const Overrides small{"host.preset=dgx-a100",
                      "fabric={hosts: 4, hosts_per_leaf: 2, oversubscription: 8, bandwidth: 200G}",
                      "workload.model={layers: 4, hidden: 2048, sequence: 4096}",
                      "workload.parallelism={tensor: 4, pipeline: 2, virtual_stages: 2}",
                      "workload={batch: 16, zero: 1}",
                      "seed=21"};
const Overrides large{"host.preset=dgx-h100",
                      "fabric={topology: rail, hosts: 16, hosts_per_leaf: 4, bandwidth: 200G}",
                      "fabric={oversubscription: 8, routing: adaptive}",
                      "workload.model={layers: 8, hidden: 4096, sequence: 8192}",
                      "workload.parallelism={tensor: 8, pipeline: 4}",
                      "workload={batch: 32, zero: 0, jitter: 1%}"};
const Overrides experts{
    "host.preset=dgx-h100",
    "fabric={topology: rail, hosts: 8, hosts_per_leaf: 8, bandwidth: 200G, routing: adaptive}",
    "workload.model={hidden: 4096, layers: 16, sequence: 4096, experts: 64, expert_hidden: 2048}",
    "workload.parallelism={pipeline: 4, expert: 16}", "workload={zero: 1, jitter: 5%}"};
const Overrides no_second_attempt{"workload.most_messages=0"};

double exact_us(const Overrides& job) {
  return time_us(job + Overrides{"exact=true"});
}

double simulated_share(const Row& row) {
  return static_cast<double>(row.simulated_messages.value_or(-1)) /
         static_cast<double>(row.messages.value_or(0));
}

Overrides limit_of(std::int64_t messages) {
  return {fmt::format("workload.most_messages={}", messages)};
}

TEST(CongestedPipelines, ASmallOneIsSimulatedInFull) {
  EXPECT_EQ(time_us(small), exact_us(small));
  const Overrides ample{"fabric={oversubscription: 1, routing: adaptive}",
                        "workload.parallelism.tensor=8"};
  EXPECT_LT(simulated_share(simulate(small + ample)), 0.5);
}

TEST(CongestedPipelines, AKeptEstimateHasItsDoubtAndItsPrice) {
  const double exact = exact_us(small);
  const Row kept = simulate(small + no_second_attempt);
  EXPECT_GT(kept.doubt_us, std::abs(kept.time_us.value_or(0) - exact) / 2);
  const std::int64_t price = kept.messages_to_settle.value_or(0);
  const Row settled = simulate(small + limit_of(price));
  EXPECT_THAT(settled.time_us.value_or(0), within(0.005, exact));
  EXPECT_LT(settled.doubt_us, exact / parts_for_doubts);
}

TEST(CongestedPipelines, TransfersSlowEachLayerAsItRuns) {
  // With its layers worked out in one go, the step is 8% too slow.
  const Row row = simulate(small + limit_of(30'000));
  EXPECT_THAT(row.time_us.value_or(0), within(0.005, exact_us(small)));
  EXPECT_LT(simulated_share(row), 0.25);
}

TEST(CongestedPipelines, ALateRankLeavesASkippedCallLate) {
  // With the exits of other arrivals, three of these steps are 2 to 5% too fast.
  for (const char* seed : {"seed=2", "seed=3", "seed=4"}) {
    const Overrides job = large + Overrides{seed};
    const Row row = simulate(job);
    EXPECT_GT(row.messages, 10'000'000);
    EXPECT_THAT(row.time_us.value_or(0), within(0.01, exact_us(job))) << seed;
    EXPECT_LT(simulated_share(row), 0.1);
  }
}

TEST(CongestedPipelines, SlightCongestionIsEnoughForCare) {
  // Without care it has 8% of congestion for 12%, and is 4.5% too fast.
  const Overrides job = large + Overrides{"fabric.bandwidth=450G", "seed=3"};
  EXPECT_THAT(time_us(job), within(0.01, exact_us(job)));
}

TEST(CongestedPipelines, TakeCareBesideOtherTrafficAndFaults) {
  for (const Overrides& more :
       {Overrides{"background.load=0.05"},
        Overrides{"faults.later={link: host0.0, at: 100s, duration: 1ms}"},
        Overrides{"fabric.hosts=6",
                  "neighbour={collective: allreduce, hosts: 2, size: 1KiB, placement: apart}"}}) {
    EXPECT_THAT(time_us(small + more), within(0.01, exact_us(small + more))) << more.back();
  }
}

TEST(CongestedPipelines, ASmallJobBesideOneDoesNotSlowIt) {
  const TemporaryFolder folder;
  const std::string file = folder.write("train.yaml", R"(workload:
  model: {layers: 4, hidden: 2048, sequence: 4096}
  parallelism: {tensor: 4, pipeline: 2, virtual_stages: 2}
  batch: 16
  zero: 1
)");
  const Overrides jobs{"host.preset=dgx-a100",
                       "fabric={hosts: 6, hosts_per_leaf: 2, oversubscription: 8, bandwidth: 200G}",
                       "jobs.train.ranks=32",
                       "jobs.train.scenario=" + file,
                       "jobs.other={collective: allreduce, size: 1KiB, ranks: 16}",
                       "seed=21"};
  const Row train = simulate_all(jobs).front();
  EXPECT_THAT(
      train.time_us.value_or(0),
      within(0.01, simulate_all(jobs + Overrides{"exact=true"}).front().time_us.value_or(-1)));
  EXPECT_THAT(train.slowdown.value_or(0), within(0.01, 1));
}

TEST(CongestedPipelines, ALimitOnDoubtCountsWhatIsAmplified) {
  const double exact = exact_us(small);
  EXPECT_THAT(time_us(small + Overrides{"workload.most_doubt=0.5%"}), within(0.005, exact));
  EXPECT_THAT(time_us(small + Overrides{"workload.most_doubt=2%"}), within(0.02, exact));
  EXPECT_EQ(time_us(small + Overrides{"workload.most_doubt=20%"}),
            time_us(small + no_second_attempt));
}

TEST(CongestedPipelines, AnEstimatedDelayCountsSeveralTimes) {
  // Its estimated delays have a doubt of 1.1%, and leave the step 1.7% too fast.
  const Overrides job{"host.preset=dgx-a100",
                      "fabric={topology: rail, hosts: 4, hosts_per_leaf: 2, bandwidth: 100G}",
                      "fabric={oversubscription: 2, routing: adaptive}",
                      "job.placement=random",
                      "workload.model={layers: 16, hidden: 2048, sequence: 2048}",
                      "workload.parallelism={tensor: 4, pipeline: 2, virtual_stages: 2, expert: 4}",
                      "workload={batch: 32, zero: 0}",
                      "seed=217"};
  const double exact = exact_us(job);
  const Row kept = simulate(job + limit_of(200'000));
  EXPECT_GT(kept.doubt_us, std::abs(kept.time_us.value_or(0) - exact));
  const Row row = simulate(job + limit_of(1'000'000));
  EXPECT_THAT(row.time_us.value_or(0), within(0.005, exact));
  EXPECT_LT(simulated_share(row), 0.25);
}

TEST(CongestedPipelines, ACallsOwnCongestionIsNoContention) {
  CriticalPath rehearsed;
  rehearsed.add(Cause::own_traffic, Time::from_us(80));
  rehearsed.add(Cause::latency, Time::from_us(20));
  CriticalPath path;
  path.add(Cause::compute, Time::from_us(870));
  path.add_skipped_call(rehearsed, Time::from_us(110), Time::from_us(10));
  path.add(Cause::own_traffic, Time::from_us(20), 1);
  EXPECT_NEAR(path.share_of_contention(), (10 + 20) / 1000.0, 1e-6);

  const Overrides job = experts + Overrides{"workload={batch: 1024, jitter: 1%}"};
  const Row row = simulate(job);
  EXPECT_THAT(row.bottleneck, HasSubstr("host link bandwidth"));
  EXPECT_THAT(row.time_us.value_or(0), within(0.01, exact_us(job)));
  EXPECT_LT(simulated_share(row), 0.5);
}

TEST(CongestedPipelines, ALittleContentionAmplifiesEstimatedDelays) {
  // Its estimated delays have a doubt of 1%, and leave the step 2.1% too fast.
  const Overrides job =
      experts + Overrides{"fabric={topology: leaf-spine, hosts: 16, bandwidth: 400G}",
                          "job.placement=random",
                          "workload.model={layers: 8, active_experts: 4}",
                          "workload.parallelism.pipeline=2",
                          "workload={batch: 1024, expert_overlap: true, jitter: 1%}",
                          "seed=33"};
  EXPECT_THAT(time_us(job), within(0.01, exact_us(job)));
}

TEST(CongestedPipelines, ASlightDoubtIsNotWorthHours) {
  // Bans would save little here, but that is no reason to simulate everything.
  const Row row = simulate(experts + Overrides{"workload={batch: 115200, expert_overlap: true}",
                                               "job.placement=random", "seed=49"});
  EXPECT_GT(row.messages_to_settle, 100'000'000);
  EXPECT_GT(row.doubt_us, 0.014 * row.time_us.value_or(0));
  EXPECT_LT(row.doubt_us, 0.025 * row.time_us.value_or(0));
}

TEST(CongestedPipelines, PeopleSeeADoubtThatIsKept) {
  const Row kept = simulate(small + no_second_attempt);
  const std::string mark =
      fmt::format("; doubt {:.1f}%", 100 * kept.doubt_us.value_or(0) / kept.time_us.value_or(1));
  const Overrides run = Overrides{"run", "/dev/null"} + small;
  const std::string table = run_collsim(run + no_second_attempt).out;
  EXPECT_THAT(table, HasSubstr(mark));
  EXPECT_THAT(table, HasSubstr(limit_of(kept.messages_to_settle.value_or(0)).front()));
  EXPECT_THAT(run_collsim(run).out, Not(HasSubstr("oubt")));

  const TemporaryFolder folder;
  run_collsim(run + no_second_attempt + Overrides{"--output", folder.path()});
  EXPECT_THAT(read_file(lines_of(run_collsim({"report", folder.path()}).out).at(0)),
              HasSubstr(mark));
  const Overrides summary{"repeats=2", "--format=csv"};
  EXPECT_THAT(lines_of(run_collsim(run + no_second_attempt + summary).out).at(0),
              HasSubstr("doubt_us"));
}

}  // namespace
}  // namespace collsim::congested_pipelines_test
