#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "study/layouts/layout_search.hpp"
#include "tests/support/process.hpp"
#include "tests/support/simulate.hpp"
#include "tests/support/swept_keys.hpp"
#include "tests/support/within.hpp"

namespace collsim::layouts_test {
namespace {

using testing::HasSubstr;

const Overrides job{"fabric.hosts=2", "host={preset: dgx-h100, gpu_memory: 12GiB}",
                    "workload.batch=32",
                    "workload.model={layers: 8, hidden: 4096, heads: 32, sequence: 1024}"};

Finished layouts(const Overrides& more) {
  return run_collsim(Overrides{"layouts", "/dev/null", "-j1"} + job + more);
}

nlohmann::json ranking_of(const Overrides& scenario) {
  return nlohmann::json::parse(
      run_collsim(Overrides{"layouts", "/dev/null", "-j1", "--format=json"} + scenario).out);
}

double fastest_of(const Overrides& sweep) {
  double least = INFINITY;
  for (const Row& row : simulate_all(sweep)) least = std::min(least, row.time_us.value_or(least));
  return least;
}

TEST(Layouts, TheFirstIsAsFastAsTheBestOfASweep) {
  const auto ranked = nlohmann::json::parse(layouts({"--format=json", "--top=4"}).out);
  ASSERT_EQ(ranked.at("results").size(), 4);
  std::vector<double> times;
  for (const auto& row : ranked.at("results")) {
    times.push_back(row.at("time_us"));
    EXPECT_LE(row.at("peak_memory_bytes"), 12LL << 30);
  }
  EXPECT_TRUE(std::ranges::is_sorted(times));

  EXPECT_EQ(time_us(job + keys_of(ranked.at("results").at(0))), times[0]);

  int fitting = 0;
  for (const Row& row :
       simulate_all(job + Overrides{"workload.most_doubt=1", "workload.parallelism.tensor=1,2,8",
                                    "workload.parallelism.pipeline=1,2",
                                    "workload.micro_batch=1,2,4", "workload.zero=1,3"})) {
    if (row.status != status::ok) continue;
    ++fitting;
    EXPECT_LE(times[0], 1.02 * row.time_us.value_or(0));
  }
  EXPECT_GT(fitting, 10);
}

TEST(Layouts, TheEstimateKnowsAnOversubscribedFabric) {
  const Overrides narrow{
      "host.preset=dgx-h100", "fabric={hosts: 4, hosts_per_leaf: 2, oversubscription: 8}",
      "fabric={routing: adaptive, bandwidth: 100G}",
      "workload.model={layers: 4, hidden: 2048, sequence: 2048}", "workload.batch=32"};
  // Replicas on both leaves are best on a full fabric, and here far slower than a pipeline.
  const double best =
      fastest_of(narrow + Overrides{"exact=true", "workload.parallelism.tensor=1,2",
                                    "workload.parallelism.pipeline=1,2,4", "workload.zero=1"});
  const auto ranked = ranking_of(narrow + Overrides{"--top=1"});
  EXPECT_LE(ranked.at("results").at(0).at("time_us"), 1.02 * best);
  EXPECT_GT(ranked.at("results").at(0).at("point").at("workload.parallelism.pipeline"), 1);
}

TEST(Layouts, TheEstimateRulesOutNothingThatTheSimulationDoesBetter) {
  const Overrides model{"host.preset=dgx-h100", "workload.model={layers: 4, hidden: 2048}",
                        "workload={batch: 64, most_messages: 0}", "fabric.hosts=8"};
  const Overrides detours{"fabric={topology: dragonfly, routing: adaptive, nics_per_router: 4}",
                          "fabric={routers_per_group: 4, global_links: 2}"};
  const Overrides sharp{"fabric={hosts_per_leaf: 2, oversubscription: 16, sharp: true}",
                        "fabric.routing=spray"};
  const Overrides by_hand{"workload.parallelism.tensor=2,4", "workload.zero=0,2",
                          "workload.sequence_parallel=false", "workload.micro_batch=2"};
  for (const Overrides& fabric : {detours, sharp}) {
    EXPECT_LE(ranking_of(model + fabric).at("results").at(0).at("time_us"),
              1.02 * fastest_of(model + fabric + by_hand));
  }
}

TEST(Layouts, TheEstimateKnowsAStraggler) {
  const Overrides slow = job + Overrides{"workload={slow_ranks: [13], slow_factor: 3}"};
  const auto next = ranking_of(slow + Overrides{"--top=1"}).at("excluded").at(0);
  EXPECT_THAT(next.at("estimated_us").get<double>(), within(0.1, time_us(slow + keys_of(next))));
}

TEST(Layouts, TheEstimateHoldsForManyMicroBatches) {
  const Overrides many =
      job + Overrides{"workload={batch: 1208, micro_batch: 1, zero: 1}",
                      "workload.parallelism.tensor=1", "workload.parallelism.context=1"};
  const auto ranked = ranking_of(many + Overrides{"--top=1", "workload.parallelism.pipeline=4,8"});
  const auto& next = ranked.at("excluded").at(0);
  EXPECT_THAT(next.at("estimated_us").get<double>(), within(0.02, time_us(many + keys_of(next))));
}

TEST(Layouts, TakeTheBestOfSeveralAlgorithms) {
  const Overrides cluster{"host.preset=dgx-h100", "workload.model={layers: 4, hidden: 2048}",
                          "fabric.hosts=2", "--top=2"};
  const auto first_under = [&](const char* algorithms) {
    return ranking_of(cluster + Overrides{algorithms}).at("results").at(0).at("time_us");
  };
  EXPECT_EQ(first_under("job.algorithm=ring,nccl"), first_under("job.algorithm=nccl"));
  // NVLS has no form for some of the calls.
  const std::string table = run_collsim(Overrides{"layouts", "/dev/null"} + cluster +
                                        Overrides{"job.algorithm=nccl,nccl-nvls"})
                                .out;
  EXPECT_THAT(table, HasSubstr(" job.algorithm=nccl"));
  EXPECT_THAT(table, testing::Not(HasSubstr("inapplicable")));
}

const Overrides hashed{"host.preset=dgx-h100",
                       "fabric={topology: rail, hosts: 8, hosts_per_leaf: 2, oversubscription: 2}",
                       "fabric={routing: ecmp, bandwidth: 100G}",
                       "job.placement=random",
                       "workload.parallelism.tensor=1,2,4",
                       "workload.parallelism.pipeline=4",
                       "workload.model={layers: 4, hidden: 2048, sequence: 2048}",
                       "workload.batch=16",
                       "repeats=1"};

TEST(Layouts, OnACongestedFabricRankAsTheExactRunsDo) {
  const auto quick = ranking_of(hashed).at("results");
  const auto exact = ranking_of(hashed + Overrides{"exact=true"}).at("results");
  ASSERT_EQ(quick.size(), exact.size());
  ASSERT_GT(quick.size(), 3);
  for (std::size_t place = 0; place < quick.size(); ++place) {
    EXPECT_EQ(quick.at(place).at("point"), exact.at(place).at("point"));
    EXPECT_THAT(quick.at(place).at("time_us").get<double>(),
                within(0.02, exact.at(place).at("time_us")));
  }
}

TEST(Layouts, SayWhatTheOrderRestsOn) {
  const Overrides command =
      Overrides{"layouts", "/dev/null", "-j1"} + hashed + Overrides{"fabric.topology=leaf-spine"};
  const Finished kept = run_collsim(command + Overrides{"workload.most_messages=0"});
  EXPECT_THAT(kept.out, HasSubstr("step_ms  doubt"));
  EXPECT_THAT(kept.err, HasSubstr("contention is only estimated"));
  EXPECT_THAT(kept.err, HasSubstr("one draw of ECMP's hashes"));
  const Finished repeated = run_collsim(command + Overrides{"repeats=2", "--top=2"});
  EXPECT_THAT(repeated.out, HasSubstr("range: of up to 2 repeats"));
  EXPECT_THAT(repeated.out + repeated.err,
              testing::Not(testing::AnyOf(HasSubstr("doubt"), HasSubstr("only estimated"),
                                          HasSubstr("one draw"))));
}

TEST(Layouts, ALuckyDrawDoesNotWin) {
  const Overrides experts{
      "host.preset=dgx-h100", "fabric={hosts: 4, hosts_per_leaf: 2, oversubscription: 4}",
      "job.placement=random", "workload.model={layers: 4, hidden: 2048, experts: 4}",
      "workload.batch=32"};
  const auto mean_of_first = [&](const Overrides& more) {
    const Overrides first = keys_of(ranking_of(experts + more).at("results").at(0));
    double sum = 0;
    for (const Row& row : simulate_all(experts + first + Overrides{"seed=2", "repeats=8"}))
      sum += row.time_us.value_or(INFINITY);
    return sum / 8;
  };
  // This seed's first draw favours a layout that is slow on average.
  EXPECT_LT(mean_of_first({"seed=1"}), 0.9 * mean_of_first({"seed=1", "repeats=1"}));
}

TEST(Layouts, AnUnluckyPlacementRulesNoneOut) {
  // This seed's first draw splits the replicas' ring, which a pipeline hardly feels.
  const Overrides scattered{"host.preset=dgx-a100",
                            "fabric={hosts: 4, hosts_per_leaf: 2, oversubscription: 2}",
                            "fabric={routing: adaptive, bandwidth: 200G}",
                            "job.placement=random",
                            "workload.model={layers: 4, hidden: 2048}",
                            "workload={batch: 8, parallelism.tensor: 2, parallelism.context: 2}",
                            "seed=12"};
  const auto first_with = [&](const Overrides& more) {
    return ranking_of(scattered + more).at("results").at(0).at("point");
  };
  EXPECT_EQ(first_with({"repeats=1"}).at("workload.parallelism.pipeline"), 2);
  const auto first = first_with({});
  EXPECT_EQ(first.at("workload.parallelism.pipeline"), 1);
  EXPECT_EQ(first, first_with({"repeats=5", "exact=true"}));
}

const Overrides half_of_fabric{"fabric={hosts: 8, hosts_per_leaf: 2, oversubscription: 4}",
                               "job={placement: random, ranks: 4}", "workload.batch=8",
                               "workload.model={layers: 4, hidden: 1024, sequence: 1024}"};

TEST(Layouts, DrawPlacementsThatMeetOtherTraffic) {
  for (const char* others : {"neighbour.collective=alltoall", "background.load=0.3"}) {
    const Overrides shared =
        half_of_fabric + Overrides{"fabric={routing: adaptive, oversubscription: 1}", others};
    EXPECT_EQ(ranking_of(shared + Overrides{"--top=1"}).at("results").at(4).at("repeat"), 4);
  }
}

TEST(Layouts, SayThatAFurtherDrawAborted) {
  const Overrides command = Overrides{"layouts", "/dev/null", "-j1", "--top=1"} + half_of_fabric;
  const Finished run = run_collsim(command + Overrides{"faults=[{link: host3}]", "seed=3"});
  EXPECT_THAT(run.err, HasSubstr("a further run ended as aborted"));
  EXPECT_THAT(run.err, testing::Not(HasSubstr("repeats=5")));
}

TEST(Layouts, TimeACongestedPipelineAsRunDoes) {
  // Its exact time is steady under small changes of latency, which that of many others is not.
  const Overrides pipeline{
      "host.preset=dgx-a100",
      "fabric={hosts: 4, hosts_per_leaf: 2, oversubscription: 4, bandwidth: 100G}",
      "workload.model={layers: 4, hidden: 2048, sequence: 2048}",
      "workload.parallelism={pipeline: 2, tensor: 4, context: 1, virtual_stages: 2}",
      "workload={batch: 64, micro_batch: 1, zero: 0, sequence_parallel: true}",
      "repeats=1",
      "seed=184"};
  const auto first = ranking_of(pipeline).at("results").at(0);
  const double exact = time_us(pipeline + Overrides{"exact=true"});
  EXPECT_GT(first.at("messages"), 1'000'000);
  EXPECT_GT(std::abs(time_us(pipeline + Overrides{"workload.most_messages=0"}) - exact),
            0.02 * exact);
  EXPECT_NEAR(first.at("time_us").get<double>(), exact, 0.01 * exact);
}

TEST(Layouts, FindAPipelineWhoseReplicasDriftApart) {
  const Overrides narrow{
      "host.preset=dgx-a100", "fabric={hosts: 8, hosts_per_leaf: 2, oversubscription: 8}",
      "fabric={routing: adaptive, bandwidth: 200G}", "workload.model={layers: 4, hidden: 2048}",
      "workload={batch: 32, jitter: 1%, slow_ranks: [26], slow_factor: 1.2}"};
  const Overrides by_hand{"workload.parallelism={tensor: 2, context: 2, pipeline: 4}",
                          "workload={zero: 1, sequence_parallel: false}", "exact=true"};
  EXPECT_LE(ranking_of(narrow).at("results").at(0).at("time_us"), 1.02 * time_us(narrow + by_hand));
}

TEST(Layouts, SaysWhyTheOthersAreOut) {
  const Overrides held{"workload.zero=0", "workload.parallelism.pipeline=1",
                       "workload.parallelism.tensor=1,8"};
  const auto ranked = nlohmann::json::parse(layouts(held + Overrides{"--format=json"}).out);
  ASSERT_EQ(ranked.at("results").size(), 1);
  EXPECT_EQ(ranked.at("results").at(0).at("point").at("workload.parallelism.tensor"), 8);
  ASSERT_EQ(ranked.at("excluded").size(), 1);
  // 1.61B parameters of 12 bytes.
  EXPECT_THAT(ranked.at("excluded").at(0).at("reason").get<std::string>(),
              HasSubstr("optimizer 18.0"));
  EXPECT_THAT(layouts(held).out,
              HasSubstr("Too large for a GPU's memory: 1 split\n#   data=16: it needs"));
  EXPECT_THAT(layouts(held + Overrides{"--format=csv"}).out,
              testing::StartsWith("workload.parallelism.tensor,"));

  const Finished none = layouts({"host.gpu_memory=2GiB"});
  EXPECT_EQ(none.status, 1);
  EXPECT_THAT(none.out, HasSubstr("on a GPU of 2.0 GiB"));
}

TEST(Layouts, TakesOneModelOnOneCluster) {
  EXPECT_THAT(run_collsim({"layouts", "/dev/null", "fabric.hosts=2"}).err,
              HasSubstr("with a workload.model"));
  EXPECT_THAT(layouts({"fabric.hosts=1,2"}).err, HasSubstr("fabric.hosts is swept"));
  EXPECT_THAT(layouts({"workload.parallelism.tensor=3"}).err,
              HasSubstr("does not divide the 16 ranks"));
}

}  // namespace
}  // namespace collsim::layouts_test
