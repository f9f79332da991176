// What the flow model feels of congestion, and the neighbour that causes it.

#include <gmock/gmock.h>

#include <cmath>
#include <map>

#include "study/sweeps/sweep.hpp"
#include "tests/support/process.hpp"
#include "tests/support/simulate.hpp"
#include "tests/support/within.hpp"
#include "tests/support/words.hpp"

namespace collsim::congestion {
namespace {

using testing::HasSubstr;

const Overrides packets{"network.model=packet"};

/// Host 0 sends to host 8 over the only uplink. The neighbour's first host, 9, is on that far leaf.
const Overrides beside_an_incast{
    "fabric.hosts=16",         "fabric.hosts_per_leaf=8",        "fabric.oversubscription=8",
    "jobs.0.placement=[0, 8]", "jobs.0.collective=broadcast",    "jobs.0.size=8MB",
    "jobs.0.start=1ms",        "jobs.1.placement=[9, 1, 10-15]", "jobs.1.collective=gather",
    "jobs.1.size=800MB",       "job.algorithm=direct",           "job.name=0"};

TEST(BackPressure, HoldsAVictimToTheRateOfTheFlowThatBlocksItsLink) {
  const double alone_us = 8e6 / 12.5e3;
  for (const Overrides& model : {Overrides{}, packets}) {
    EXPECT_THAT(time_us(beside_an_incast + model + Overrides{"network.transport=infiniband"}),
                within(0.1, 7 * alone_us));
    EXPECT_LT(time_us(beside_an_incast + model + Overrides{"network.transport=slingshot"}),
              1.3 * alone_us);
  }
  EXPECT_THAT(time_us(beside_an_incast +
                      Overrides{"network.transport=infiniband", "network.queueing=false"}),
              within(0.02, alone_us * 7 / 6));
}

TEST(Queues, MakeAShortMessageWaitForWhatStandsBeforeIt) {
  // Two hosts have sent over the uplink for 22 us, so 22 us of their data wait there.
  const Overrides late_comer{"fabric.hosts=16",
                             "fabric.hosts_per_leaf=8",
                             "fabric.oversubscription=8",
                             "jobs.0.placement=[0, 8]",
                             "jobs.0.collective=broadcast",
                             "jobs.0.size=4B",
                             "jobs.0.start=22us",
                             "jobs.1.placement=[1, 2, 9, 10]",
                             "jobs.1.collective=pingpong",
                             "jobs.1.size=10MB",
                             "jobs.1.algorithm=pairs",
                             "job.algorithm=direct",
                             "job.name=0"};
  EXPECT_NEAR(time_us(late_comer), 4 + 22, 3);
  EXPECT_NEAR(time_us(late_comer + packets), 4 + 22, 4);
}

TEST(Windows, LetOneThroughInEachRoundTrip) {
  const Overrides far{"fabric.topology=star",     "fabric.hosts=2",       "fabric.latency=500us",
                      "job.collective=broadcast", "job.algorithm=direct", "job.size=10MiB",
                      "network.window=1MiB",      "job.warmup=0"};
  const double expected = (9 * 2000) + 1000 + 85;
  EXPECT_THAT(time_us(far), within(0.001, expected));
  EXPECT_THAT(time_us(far + packets), within(0.01, expected));
}

TEST(Windows, HoldForAllTheMessagesOfAConnection) {
  // 32 windows, in segments of half a window. The last leaves after 31 round trips of 400 us.
  const Overrides far{"fabric.topology=star",           "fabric.hosts=2",
                      "fabric.latency=100us",           "job.collective=broadcast",
                      "job.algorithm=ring:segments=64", "job.size=4MiB",
                      "network.window=128KiB",          "job.warmup=0"};
  const Row row = simulate(far);
  EXPECT_THAT(row.time_us.value_or(0), within(0.03, (31 * 400) + 200));
  EXPECT_THAT(row.bottleneck, testing::Not(HasSubstr("bandwidth")));
  EXPECT_THAT(time_us(far + packets), within(0.05, (31 * 400) + 200));
}

TEST(Outages, OfOneOfSeveralSprayedPathsAbortInNeitherModel) {
  const Overrides job{"fabric={hosts: 16, hosts_per_leaf: 4, routing: spray}",
                      "job={algorithm: ring, size: 1MiB, placement: scattered}",
                      "faults=[{link: leaf0-spine0, at: 10us}]"};
  for (const std::string transport : {"roce", "uet", "efa"}) {
    // UET's retries are over within the default delay.
    const Overrides own =
        job + Overrides{"network.transport=" + transport} +
        (transport == "uet" ? Overrides{} : Overrides{"fabric.reroute_delay=60s"});
    EXPECT_EQ(simulate(own).status, status::ok) << transport;
    EXPECT_EQ(simulate(own + packets).status, status::ok) << transport;
  }
}

TEST(Outages, LoseASprayedRetryAsOftenAsItTakesTheDeadPath) {
  // One of four spines is cut off. Waits of 1, 2 and 4 ms follow each other with a chance of 1/4.
  const Overrides job{"fabric={hosts: 8, hosts_per_leaf: 4, routing: spray, reroute_delay: 60s}",
                      "job={collective: broadcast, algorithm: direct, size: 64KiB}",
                      "job.placement=[0, 4]", "network.first_timeout=1ms",
                      "faults=[{link: leaf0-spine0, at: 0}]"};
  constexpr int seeds = 400;
  std::map<int, int> runs_by_ms;
  for (int seed = 0; seed < seeds; ++seed)
    ++runs_by_ms[static_cast<int>(time_us(job + Overrides{"seed=" + std::to_string(seed)}) / 1000)];
  for (const auto& [ms, chance] : {std::pair{1, 3.0 / 4}, {3, 3.0 / 16}, {7, 3.0 / 64}})
    EXPECT_NEAR(runs_by_ms[ms], seeds * chance, 3 * std::sqrt(seeds * chance * (1 - chance))) << ms;
}

TEST(Outages, OfHalfOfTheSprayedPathsLastUntilRoutingAvoidsThemInBothModels) {
  // Among so many messages, some are lost again at each retry. The longest wait that can begin
  // before routing changes is 8 ms, after those of 1, 2 and 4 ms.
  const Overrides job{"fabric={hosts: 16, hosts_per_leaf: 8, oversubscription: 4}",
                      "job={algorithm: rabenseifner, size: 4MiB, placement: scattered}",
                      "fabric.reroute_delay=10ms", "faults=[{link: leaf0-spine0, at: 0}]"};
  for (const std::string routing : {"spray", "adaptive"}) {
    for (const Overrides& model : {Overrides{}, packets}) {
      const Overrides own = job + model + Overrides{"fabric.routing=" + routing};
      const double on_one_spine = time_us(own + Overrides{"fabric.reroute_delay=0"});
      EXPECT_THAT(time_us(own), testing::AllOf(testing::Gt(10e3), testing::Lt(18e3 + on_one_spine)))
          << routing;
    }
  }
}

TEST(Outages, EndInBothModelsWhenTheTransportGivesUp) {
  const Overrides job{"fabric.hosts=4",        "job.algorithm=ring",
                      "job.size=4MiB",         "network.transport=infiniband",
                      "network.timeout=100ms", "faults.0.link=host1",
                      "faults.0.at=0"};
  for (const Overrides& model : {Overrides{}, packets}) {
    EXPECT_THAT(time_us(job + model + Overrides{"faults.0.duration=650ms"}), within(0.01, 700e3));
    const Row row = simulate(job + model + Overrides{"faults.0.duration=750ms"});
    EXPECT_EQ(row.status, status::aborted);
    EXPECT_THAT(row.reason, HasSubstr("ran out of retries (7)"));
  }
}

TEST(Detours, LetARoutersHostsSendToTheNextAtNearlyTheirFullRate) {
  // Three flows have one local link as their only shortest path.
  const Overrides job{
      "fabric.topology=dragonfly", "fabric.hosts=72",     "fabric.nics_per_router=3", "job.ranks=6",
      "job.collective=pingpong",   "job.algorithm=pairs", "job.size=12.5MB"};
  for (const Overrides& model : {Overrides{}, packets}) {
    EXPECT_THAT(
        time_us(job + model + Overrides{"fabric.routing=spray", "network.transport=infiniband"}),
        within(0.03, 3000));
    EXPECT_LT(time_us(job + model), 1400);
  }
  // The link that limits them is full during the way there or the way back. Counted on the
  // shortest path, their bytes would fill it 1.2 times.
  Sweep(make_scenario(job)).run({.explain = true}, [](const Result& result) {
    EXPECT_NEAR(result.explanation.value_or(Explanation{}).links.at(0).load, 0.5, 0.03);
  });
}

TEST(Adaptive, SteersAroundASlowLinkBeyondTheNextSwitch) {
  // Of four ways to the second leaf, one has a tenth of the rate on its last link.
  const Overrides job{"fabric.hosts=8",
                      "fabric.hosts_per_leaf=4",
                      "fabric.routing=adaptive",
                      "job.collective=pingpong",
                      "job.algorithm=pairs",
                      "job.size=12.5MB",
                      "network.transport=infiniband",
                      "faults=[{link: leaf1-spine0, bandwidth: 10G}]"};
  for (const Overrides& model : {Overrides{}, packets}) {
    EXPECT_THAT(time_us(job + model), within(0.1, 1000 * 4 / 3.1));
  }
}

TEST(Models, AgreeOnTheShippedAndTheSimplestScenarios) {
  const auto agree = [](const char* file, const Overrides& job) {
    const auto rows = [&](const Overrides& model) {
      return *file == 0 ? simulate_all(job + model) : simulate_file(file, job + model);
    };
    const Row flow = rows({}).back();
    const Row packet = rows(packets).back();
    EXPECT_EQ(flow.status, status::ok) << flow.reason;
    EXPECT_EQ(packet.status, status::ok) << packet.reason;
    EXPECT_THAT(packet.time_us.value_or(0) / flow.time_us.value_or(1),
                testing::AllOf(testing::Gt(1 / 1.25), testing::Lt(1.25)))
        << file << join(job, " ");
  };
  agree("demo.yaml", {"job.algorithm=ring", "fabric.hosts=32", "job.size=32MiB"});
  agree("", {"fabric.hosts=32", "job.placement=scattered", "job.algorithm=ring", "job.size=8MiB",
             "fabric.routing=spray"});
  agree("two-sites.yaml", {"job.algorithm=nccl-tree", "job.size=64MiB"});
  agree("", {"fabric.hosts=16", "job.algorithm=ring", "job.size=64MiB",
             "faults=[{link: host3, at: 1ms, duration: 2s}]"});
  agree("", {"fabric.topology=dragonfly", "fabric.hosts=64", "job.collective=alltoall",
             "job.size=16MiB"});
}

TEST(Models, PacketIsTheDefaultForLossBuffersAndEcn) {
  const Overrides job{"fabric.hosts=2", "job.size=4KiB"};
  for (const char* key : {"network.loss=1e-6", "network.buffer=1MiB", "network.shared_buffer=8MiB",
                          "network.ecn_min=100kB"}) {
    EXPECT_TRUE(simulate(job + Overrides{key}).packets) << key;
  }
  EXPECT_FALSE(simulate(job + Overrides{"network.loss=0"}).packets);
  EXPECT_TRUE(simulate_all(job + Overrides{"network.loss=0,1e-6"}).front().packets);
}

/// Two leaves with one uplink. The job and the neighbour each send one way across it.
const Overrides halves{"fabric.hosts=4",
                       "fabric.hosts_per_leaf=2",
                       "fabric.oversubscription=2",
                       "job.collective=gather",
                       "job.algorithm=direct",
                       "job.size=250MB",
                       "neighbour.collective=incast",
                       "neighbour.message=1.25MB",
                       "network.queueing=false"};

TEST(Neighbour, TakesItsShareOfALinkForAsLongAsTheJobRuns) {
  const Row steady = simulate(halves);
  EXPECT_EQ(steady.nodes, 2);
  EXPECT_THAT(steady.alone_us.value_or(0), within(0.02, 10'000));
  EXPECT_THAT(steady.slowdown.value_or(0), within(0.03, 2));
  EXPECT_NEAR(simulate(halves + Overrides{"neighbour.placement=apart"}).slowdown.value_or(0), 1,
              1e-6);
  // For half of the time, the job has half of the link.
  const Overrides bursts{"neighbour.burst=900us", "neighbour.pause=1ms"};
  EXPECT_THAT(simulate(halves + bursts).slowdown.value_or(0), within(0.05, 4.0 / 3));
}

TEST(Neighbour, IsMetInItsBurstsAsOftenAsTheyLast) {
  const Overrides bursts{"neighbour.burst=1s", "neighbour.pause=3s"};
  constexpr int runs = 48;
  int slowed = 0;
  for (int seed = 0; seed < runs; ++seed) {
    const Row row = simulate(halves + bursts + Overrides{"seed=" + std::to_string(seed)});
    slowed += row.slowdown.value_or(0) > 1.5 ? 1 : 0;
  }
  // Binomial with a chance of a quarter, within three standard deviations.
  EXPECT_NEAR(slowed, runs / 4.0, 9);
}

TEST(Neighbour, AbortsTheRowIfItAborts) {
  const Row row = simulate(halves + Overrides{"faults=[{link: host3}]"});
  EXPECT_EQ(row.status, status::aborted);
  EXPECT_THAT(row.reason, HasSubstr("the neighbour aborted"));
}

TEST(Neighbour, NeedsHostsOfItsOwn) {
  EXPECT_THAT([] { simulate(halves + Overrides{"job.ranks=3"}); },
              testing::ThrowsMessage<InputError>(HasSubstr("raise fabric.hosts")));
  const Overrides listed = halves + Overrides{"neighbour.placement=[0, 1]"};
  EXPECT_NEAR(simulate(listed).slowdown.value_or(0), 1, 1e-6);
  EXPECT_THAT([&] { simulate(listed + Overrides{"job.placement=[1, 2]"}); },
              testing::ThrowsMessage<InputError>(HasSubstr("give each its own")));
}

TEST(Neighbour, IsSimulatedForTheRowsOfATableThatStateOne) {
  const TemporaryFolder folder;
  const std::string table = folder.write(
      "runs.csv",
      "collective,algorithm,nodes,ranks,size_bytes,time_us,neighbour.collective,condition,"
      "background_nodes\n"
      "gather,direct,2,2,250000000,10150,none,,\n"
      "gather,direct,2,2,250000000,20300,incast,,\n"
      "gather,direct,2,2,250000000,20300,,incast,2\n");
  const Finished run =
      run_collsim({"validate", "/dev/null", table, "fabric.hosts=4", "fabric.hosts_per_leaf=2",
                   "fabric.oversubscription=2", "network.queueing=false", "--format=csv"});
  const auto records = csv_records(run.out);
  ASSERT_EQ(records.size(), 3) << run.err;
  EXPECT_THAT(std::stod(records[0].at("predicted_us")), within(0.03, 10'150));
  for (const int row : {1, 2})
    EXPECT_THAT(std::stod(records[row].at("error")), testing::DoubleNear(0, 0.03));
}

TEST(SweptQuantities, HavePlainNumbersOfTheirOwn) {
  const Overrides sweep{"run",
                        "/dev/null",
                        "fabric.hosts=2",
                        "job.size=4B",
                        "network.mtu=1KiB,2KiB",
                        "fabric.bandwidth=25G,100G",
                        "fabric.latency=500ns,1ms"};
  const auto first = csv_records(run_collsim(sweep + Overrides{"--format=csv"}).out).at(0);
  EXPECT_EQ(first.at("network.mtu"), "1KiB");
  EXPECT_EQ(first.at("network.mtu_bytes"), "1024");
  EXPECT_EQ(std::stod(first.at("fabric.bandwidth_bps")), 25e9);
  EXPECT_EQ(std::stod(first.at("fabric.latency_us")), 0.5);
  EXPECT_THAT(run_collsim(sweep + Overrides{"--format=json"}).out,
              HasSubstr("\"network.mtu_bytes\":2048"));
}

}  // namespace
}  // namespace collsim::congestion
