// Each shortcut: that it is taken, that it gives the right answer, and what makes it give up.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "study/sweeps/sweep.hpp"
#include "tests/support/process.hpp"
#include "tests/support/simulate.hpp"
#include "tests/support/within.hpp"

namespace collsim::shortcuts_test {
namespace {

const Overrides rails{"host.preset=dgx-h100", "fabric.topology=rail", "fabric.routing=adaptive",
                      "fabric.hosts_per_leaf=4", "job.algorithm=nccl"};
/// A byte takes a nanosecond on a link, and a message between hosts 2 us more.
const Overrides plain_star{"fabric.topology=star", "fabric.bandwidth=8G", "fabric.latency=1us",
                           "network.header=0", "job.algorithm=ring"};

double simulated_share(const Row& row, int calls = 1) {
  return static_cast<double>(row.simulated_messages.value_or(-1)) /
         static_cast<double>(calls * row.messages.value_or(0));
}

/// Returns the share of the exact run's messages that the default simulates.
double share_while_agreeing(const Overrides& scenario) {
  SCOPED_TRACE(testing::PrintToString(scenario));
  const Row quick = simulate_all(scenario).front();
  const Row exact = simulate_all(scenario + Overrides{"exact=true"}).front();
  EXPECT_EQ(quick.status, status::ok) << quick.reason;
  for (const auto field : {&Row::time_us, &Row::after_last_arrival_us, &Row::mean_rank_us}) {
    EXPECT_THAT((quick.*field).value_or(0), within(0.02, (exact.*field).value_or(-1)));
  }
  EXPECT_EQ(quick.messages, exact.messages);
  EXPECT_EQ(quick.bytes_sent, exact.bytes_sent);
  return static_cast<double>(quick.simulated_messages.value_or(-1)) /
         static_cast<double>(exact.simulated_messages.value_or(0));
}

TEST(Shortcuts, ALongRingKeepsItsClosedFormAndItsTraffic) {
  constexpr std::int64_t ranks = 301;
  const Overrides ring = plain_star + Overrides{"fabric.hosts=301", "job.size=1204000"};
  // A late rank rules out the mirror, which leaves the recurrence by itself.
  for (const double late_us : {0, 500}) {
    const Row row = simulate(ring + Overrides{fmt::format("job.arrival.skew={}us", late_us)});
    EXPECT_THAT(row.time_us.value_or(0), within(1e-6, late_us + (2 * (ranks - 1) * (4 + 2))));
    EXPECT_EQ(row.messages, 2 * (ranks - 1) * ranks);
    EXPECT_EQ(row.bytes_sent, 2 * (ranks - 1) * 1'204'000);
    EXPECT_LT(simulated_share(row), late_us == 0 ? 0.001 : 0.05);
  }
  EXPECT_EQ(simulated_share(simulate(ring + Overrides{"exact=true"})), 1);
}

TEST(Shortcuts, BlocksThatDifferByAnElementAreCountedExactly) {
  const Row row = simulate(
      rails + Overrides{"fabric.hosts=13", "job.algorithm=nccl-ring", "job.size=1000000004"});
  EXPECT_EQ(row.bytes_sent, 1'000'000'004LL * 2 * 103);
  EXPECT_LT(simulated_share(row), 0.2);
}

TEST(Shortcuts, HoldForALateRootAndOnLongLinks) {
  share_while_agreeing({"host.preset=dgx-h100", "host.nics=2", "fabric.hosts=3",
                        "job.algorithm=nccl-ring", "job.collective=reduce", "job.size=16MiB",
                        "job.arrival.pattern=first-late", "job.arrival.skew=10ms"});
  EXPECT_LT(share_while_agreeing(rails + Overrides{"fabric.hosts=12", "fabric.latency=100us",
                                                   "job.algorithm=nccl-ring", "job.size=1GiB"}),
            0.2);
}

TEST(Shortcuts, HoldForARingThatIsRelayedOntoItsRails) {
  share_while_agreeing(rails + Overrides{"fabric={hosts: 23, hosts_per_leaf: 8, latency: 100us}",
                                         "host={ranks: 2, nics: 2}", "fabric.bandwidth=100G",
                                         "job.algorithm=nccl-ring", "job.size=128MiB"});
}

TEST(Shortcuts, APipelineIsSimulatedOnlyUntilItIsSteady) {
  for (const char* job :
       {"job.algorithm=nccl-tree", "job.algorithm=nccl-nvls", "job.collective=broadcast"}) {
    EXPECT_LT(share_while_agreeing(rails + Overrides{"fabric.hosts=2", "job.size=8GiB", job}), 0.3);
  }
}

TEST(Shortcuts, TwoHostsStandForAllUnlessTheFabricTellsThemApart) {
  const Overrides alltoall =
      rails + Overrides{"fabric.hosts=24", "job.collective=alltoall", "job.size=1GiB"};
  EXPECT_LT(share_while_agreeing(alltoall), 0.2);
  EXPECT_EQ(share_while_agreeing(alltoall + Overrides{"fabric.routing=ecmp"}), 1);
  EXPECT_EQ(share_while_agreeing(alltoall + Overrides{"fabric.oversubscription=4"}), 1);
  // 31 is a prime, so the blocks of its steps between hosts wrap around the vector.
  for (const char* hosts : {"fabric.hosts=32", "fabric.hosts=31"}) {
    EXPECT_LT(share_while_agreeing(
                  rails + Overrides{hosts, "job.algorithm=hierarchical", "job.size=1000MB"}),
              0.2);
  }
}

TEST(Shortcuts, EqualCallsAreSimulatedOnce) {
  const Overrides calls{"fabric.hosts=6", "job.algorithm=rabenseifner", "job.size=256KiB",
                        "job.iterations=40"};
  EXPECT_DOUBLE_EQ(share_while_agreeing(calls), 1.0 / 40);
  const Overrides packets = calls + Overrides{"network.model=packet"};
  EXPECT_LT(share_while_agreeing(packets), 0.2);
  EXPECT_EQ(simulate(packets).packets, simulate(packets + Overrides{"exact=true"}).packets);
  EXPECT_EQ(share_while_agreeing(packets + Overrides{"network.loss=1e-3"}), 1);
}

const Overrides step =
    rails + Overrides{"fabric.hosts=8", "workload.model={parameters: 1B, layers: 8}",
                      "workload={parallelism: {tensor: 8, pipeline: 2}, batch: 32, jitter: 2%}"};

TEST(Shortcuts, AStepKeepsThoseThatADisturbanceLeavesAlone) {
  EXPECT_LT(share_while_agreeing(step), 0.1);
  // The tensor calls never leave their hosts.
  for (const Overrides& trouble :
       {Overrides{"background.load=0.02", "background.flow_size=64MiB"},
        {"faults.0={link: host0.0-leaf0, bandwidth: 100G, at: 1ms, duration: 1s}"}}) {
    EXPECT_LT(share_while_agreeing(step + trouble), 0.3);
  }
}

TEST(Shortcuts, CallsThatShareLinksAreSimulatedAfterAll) {
  const Overrides two_jobs{
      "fabric={topology: leaf-spine, hosts: 8, hosts_per_leaf: 4, routing: spray}",
      "fabric.oversubscription=4", "job={algorithm: ring, size: 16MiB, iterations: 20}",
      "jobs.a.ranks=4", "jobs.b.ranks=4"};
  EXPECT_DOUBLE_EQ(share_while_agreeing(two_jobs), 2.0 / 20);
  const Overrides crossed{"jobs.a.placement=[0, 4, 1, 5]", "jobs.b.placement=[2, 6, 3, 7]"};
  EXPECT_EQ(share_while_agreeing(two_jobs + crossed), 1);
  EXPECT_THAT(simulate_all(two_jobs + crossed).front().slowdown.value_or(0), within(0.02, 2));
}

TEST(Shortcuts, SkippedCallsShareALinkThatTheyFill) {
  // Four rails' rings cross between two leaves, whose uplinks carry so many NICs' worth.
  const Overrides rails =
      Overrides{"fabric={topology: leaf-spine, hosts: 2, hosts_per_leaf: 1, routing: spray}",
                "fabric={bandwidth: 8Gbps, latency: 1us}",
                "network.header=0B",
                "host={ranks: 4, nics: 4}",
                "job.algorithm=ring",
                "workload.most_doubt=1",
                "workload.operations.0={collective: allreduce, size: 10MB, groups: rails}"};
  for (const int oversubscription : {1, 2, 4}) {
    const Row row =
        simulate(rails + Overrides{fmt::format("fabric.oversubscription={}", oversubscription)});
    EXPECT_THAT(row.time_us.value_or(0), within(0.01, 10'000 * oversubscription));
    EXPECT_LT(row.simulated_messages, row.messages);
  }
}

TEST(Shortcuts, SeeASlowCableAmongThoseThatTrafficIsSprayedOver) {
  const Overrides job{"fabric={topology: fat-tree, hosts: 2, routing: spray, latency: 100us}",
                      "host={preset: dgx-a100, ranks: 4, nics: 4}",
                      "job.algorithm=nccl",
                      "faults.0={link: agg0-edge0, bandwidth: 25G}",
                      "workload.most_doubt=1.4%",
                      "workload.operations.0={collective: allreduce, size: 5MB, bucket: 320KB}",
                      "workload.operations.0.groups=rails"};
  share_while_agreeing(job);
}

TEST(Shortcuts, RehearseLargeCallsRoughlyWhereMuchDoubtIsAccepted) {
  const Overrides job{"fabric={topology: rail, hosts: 16}", "host.preset=dgx-h100",
                      "workload.model={parameters: 2B, layers: 8, hidden: 4096, sequence: 2048}",
                      "workload={zero: 3, jitter: 2%}"};
  const Row careful = simulate(job + Overrides{"workload.most_doubt=9%"});
  const Row rough = simulate(job + Overrides{"workload.most_doubt=100%"});
  EXPECT_THAT(rough.time_us, testing::Optional(within(0.02, careful.time_us.value_or(0))));
  EXPECT_EQ(rough.messages, careful.messages);
  EXPECT_LT(rough.simulated_messages.value_or(0), careful.simulated_messages.value_or(0));
}

TEST(Shortcuts, HoldARoughRehearsalToThePaceOfTheSimulation) {
  // The first tape of this NVLSTree call alone would make it a third too slow.
  share_while_agreeing(rails +
                       Overrides{"fabric={hosts: 16, bandwidth: 400G, latency: 500ns}",
                                 "workload.operations=[{collective: allreduce, size: 1GiB}]",
                                 "workload.most_doubt=100%"});
}

TEST(Shortcuts, SlowAMessageOnlyWhileASkippedCallLasts) {
  share_while_agreeing(
      {"fabric={hosts: 2, bandwidth: 100G}", "host={preset: cpu, ranks: 1, nics: 1}",
       "workload.operations.0={collective: allgather, size: 400KB, algorithm: ring}",
       "workload.operations.1={name: wait, compute: 30us, after: []}",
       "workload.operations.2={collective: broadcast, size: 1GB, algorithm: tree, after: wait}"});
}

/// Its last transfers between stages meet the gradients on the links between two leaves.
const Overrides narrow_pipeline{
    "host.preset=dgx-a100",
    "fabric={hosts: 4, hosts_per_leaf: 2, oversubscription: 2, bandwidth: 100G}",
    "workload.model={layers: 4, hidden: 2048, sequence: 8192}",
    "workload.parallelism={tensor: 8, pipeline: 2, virtual_stages: 2}",
    "workload={batch: 8, zero: 0, sequence_parallel: false}",
    "seed=20277"};

TEST(Shortcuts, SlowMessagesThatShareALinkAsOneCrowd) {
  // Each of them by itself would lose three quarters of the link to the gradients.
  EXPECT_LT(share_while_agreeing(narrow_pipeline + Overrides{"workload.most_messages=0"}), 0.2);
}

TEST(Shortcuts, TakeNoWaitForAStragglerAsLoad) {
  // Both groups of replicas wait for most of the step, on the same links.
  const Overrides job{"host.preset=dgx-h100",
                      "fabric={hosts: 4, hosts_per_leaf: 2, oversubscription: 2, bandwidth: 100G}",
                      "job.placement=random",
                      "workload.model={layers: 4, hidden: 4096, ffn_hidden: 14336, gated: true}",
                      "workload.model={vocabulary: 128256, sequence: 8192}",
                      "workload={batch: 128, micro_batch: 2, zero: 1, parallelism.tensor: 2}",
                      "workload={slow_ranks: [29], slow_factor: 2, most_messages: 0}"};
  EXPECT_LT(share_while_agreeing(job), 0.2);
}

TEST(Shortcuts, ASmallStepThatStartsAgainSkipsNothing) {
  // A shift of a microsecond decides which of its transfers meet.
  const Overrides chaotic{"host.preset=dgx-h100",
                          "fabric={hosts: 4, hosts_per_leaf: 2, oversubscription: 4}",
                          "fabric={routing: adaptive, bandwidth: 100G}",
                          "workload.model={layers: 4, hidden: 2048, sequence: 2048}",
                          "workload.parallelism={tensor: 4, pipeline: 2, virtual_stages: 2}",
                          "workload={batch: 32, zero: 0, sequence_parallel: false, jitter: 1%}",
                          "seed=4"};
  const Row exact = simulate(chaotic + Overrides{"exact=true"});
  const Row row = simulate(chaotic);
  EXPECT_EQ(row.time_us, exact.time_us);
  EXPECT_EQ(row.doubt_us, 0);

  const Row kept = simulate(chaotic + Overrides{"workload.most_messages=1000"});
  EXPECT_LT(simulated_share(kept), 0.5);
  EXPECT_GT(kept.doubt_us, kept.time_us.value_or(0) / 200);
}

TEST(Shortcuts, GiveARingBesideAnAlltoallOneMessagesShare) {
  share_while_agreeing(
      {"fabric={topology: star, hosts: 16, bandwidth: 100G}",
       "host={preset: dgx-h100, ranks: 1, nics: 1}", "job.algorithm=ring",
       "workload.operations.0={name: first, collective: allreduce, size: 50KB, bucket: 1KB}",
       "workload.operations.1={collective: alltoall, size: 1600MB, algorithm: direct}",
       "workload.operations.2={compute: 1ms, after: first}",
       "workload.operations.3={collective: allreduce, size: 24MB}",
       "workload.operations.4={compute: 130ms}"});
}

TEST(Shortcuts, SeeASkewOfOneMessageInALongSeriesOnCollidingRoutes) {
  share_while_agreeing(
      {"seed=70177", "fabric={topology: rail, hosts: 52, hosts_per_leaf: 4, oversubscription: 4}",
       "fabric={routing: ecmp, bandwidth: 400G, latency: 1us}",
       "host={preset: cpu, ranks: 1, nics: 1}",
       "job={placement: random, algorithm: ring, size: 4MiB, timing: queued}",
       "job.arrival={pattern: last-late, skew: 20us}"});
}

TEST(Shortcuts, SeeCollidingRoutesChangeTheirRhythmLateInASeries) {
  share_while_agreeing({"seed=82092",
                        "fabric={topology: fat-tree, hosts: 51, routing: ecmp, latency: 1us}",
                        "fabric.bandwidth=100G", "host={preset: ideal, ranks: 1, nics: 1}",
                        "job={placement: random, algorithm: ring, size: 256KiB, timing: queued}"});
}

TEST(Shortcuts, DoubtTwoTapesThatAgreeButOutgrowTheSimulationsPace) {
  // The connections of NVLSTree share a proxy, and wait for each other in bursts.
  share_while_agreeing(rails + Overrides{"fabric={hosts: 8, hosts_per_leaf: 16, latency: 500ns}",
                                         "fabric.bandwidth=400G", "network.transport=infiniband",
                                         "job.size=1GiB"});
}

TEST(Shortcuts, FollowTheBusiestResourceWhereTheRecurrenceIsTooSlow) {
  const Overrides tree = rails + Overrides{"fabric={hosts: 8, bandwidth: 400G}",
                                           "job.algorithm=nccl-nvls", "job.size=2GiB"};
  // A pass moves 16 x 8 x 64 KiB. Of the 256, two tapes take the tree's depth and 8 and 16 more.
  EXPECT_LT(share_while_agreeing(tree), 0.25);
  EXPECT_LT(share_while_agreeing(tree + Overrides{"fabric.routing=ecmp"}), 0.25);
  share_while_agreeing(tree + Overrides{"job.arrival.skew=2ms"});
}

TEST(Shortcuts, KeepTheProxysQueueApartFromTheMessagesThatWaitInIt) {
  // A ring's second call begins with a burst at the proxy, which the later steps do not have.
  EXPECT_LT(share_while_agreeing({"fabric.hosts=8", "fabric.routing=spray", "job.size=2MiB",
                                  "host={preset: gh200, ranks: 8, nics: 1, link_topology: switch}",
                                  "job.algorithm=nccl-ring:protocol=ll128:channels=2",
                                  "job.timing=queued"}),
            0.1);
}

TEST(Shortcuts, FeelACoreThatCopiesNothingWhileItPassesOverMemory) {
  share_while_agreeing(
      {"fabric={hosts: 2, bandwidth: 200G, latency: 1us, topology: fat-tree, routing: static}",
       "host={preset: cpu, ranks: 1, nics: 1}", "job.algorithm=auto", "workload.most_doubt=1.4%",
       "workload.operations.0={name: work, compute: 100us}",
       "workload.operations.1={collective: allgather, size: 4079509, during: work}",
       "workload.operations.2={collective: allgather, size: 64KiB, bucket: 4KiB, during: work}"});
}

TEST(Shortcuts, SkipTheStepsOfALargeRingWhoseRanksAreOutOfStep) {
  for (const char* collective : {"job.collective=allgather", "job.collective=reduce-scatter"}) {
    EXPECT_LT(share_while_agreeing({"host.preset=dgx-h100", "job.size=400MB", collective,
                                    "fabric={topology: rail, hosts: 15, routing: adaptive}",
                                    "job.arrival={pattern: random, skew: 1ms}"}),
              0.5);
  }
}

TEST(Shortcuts, FeelTrafficThatBeganEarlierOrLastsLongerThanItsBytesSay) {
  const TemporaryFolder folder;
  const std::string late =
      folder.write("late.yaml", "job: {arrival: {pattern: last-late, skew: 10ms}}");
  const Overrides victim{
      "fabric={topology: leaf-spine, hosts: 8, hosts_per_leaf: 4, routing: spray}",
      "fabric.oversubscription=4", "job={algorithm: direct, size: 1MiB}",
      "jobs.victim={placement: [1, 7], iterations: 3, start: 8ms}"};
  for (const Overrides& others :
       {Overrides{"jobs.incast={collective: gather, size: 256MiB, placement: [4, 5, 6, 0]}"},
        {"jobs.long={size: 1GiB, placement: [0, 4]}",
         "faults.0={link: host3, at: 10us, duration: 10us}", "fabric.reroute_delay=1us"},
        {fmt::format("jobs.late={{scenario: {}, algorithm: direct, collective: reduce, size: 1MiB, "
                     "placement: [0, 4], iterations: 2}}",
                     late),
         "jobs.twin={placement: [2, 6], iterations: 3, start: 8ms}"}}) {
    share_while_agreeing(victim + others);
    EXPECT_GT(simulate_all(victim + others).front().slowdown, 1.3);
  }
}

TEST(Hierarchical, OverlapsItsLevelsAndComesCloseToNcclsRing) {
  const Overrides job{"host.preset=dgx-h100", "fabric.hosts=4", "job.size=1GiB"};
  EXPECT_LT(time_us(job + Overrides{"job.algorithm=hierarchical"}),
            1.25 * time_us(job + Overrides{"job.algorithm=nccl-ring"}));
}

TEST(Shortcuts, SeeBlocksOnBothSidesOfTheRendezvousThreshold) {
  for (const char* routing : {"fabric.routing=spray", "fabric.routing=ecmp"}) {
    for (const int more : {4, 128}) {
      share_while_agreeing({"fabric.hosts=64", routing, "job.algorithm=ring",
                            "host.rendezvous=8KiB",
                            fmt::format("job.size={}", (64 * 8192) + more)});
    }
  }
}

TEST(Shortcuts, QueuedBroadcastsRunAheadAsInTheExactRun) {
  share_while_agreeing(rails + Overrides{"fabric.hosts=8", "job.collective=broadcast",
                                         "job.size=1MiB", "job.timing=queued"});
}

TEST(Shortcuts, ExplainTheTimeAndTheLinksAsTheExactRunDoes) {
  const auto explain = [](const Overrides& scenario) {
    Explanation why;
    Sweep(make_scenario(scenario)).run({.explain = true}, [&why](const Result& result) {
      why = result.explanation.value_or(Explanation{});
    });
    return why;
  };
  const Overrides slow_ring =
      plain_star + Overrides{"fabric.hosts=60", "job.size=6MB", "job.arrival.skew=3ms",
                             "faults.0={link: host7-switch0, bandwidth: 4G}"};
  for (const Overrides& scenario : {slow_ring, step}) {
    const Explanation quick = explain(scenario);
    const Explanation exact = explain(scenario + Overrides{"exact=true"});
    const double total = std::reduce(exact.parts_us.begin(), exact.parts_us.end());
    for (std::size_t part = 0; part < exact.parts_us.size(); ++part) {
      EXPECT_NEAR(quick.parts_us[part], exact.parts_us[part], 0.03 * total) << part;
    }
    ASSERT_FALSE(quick.links.empty());
    EXPECT_THAT(quick.links.front().load, within(0.02, exact.links.front().load));
  }
  const Explanation sprayed =
      explain({"fabric={topology: fat-tree, hosts: 4, routing: spray}", "job.algorithm=ring",
               "job.size=16MiB", "faults.0={link: agg1-edge1, bandwidth: 25G}"});
  ASSERT_FALSE(sprayed.links.empty());
  EXPECT_THAT(sprayed.links.front().name, testing::HasSubstr("agg1"));
  EXPECT_GT(sprayed.links.front().load, 0.95);
  EXPECT_THAT(simulate(slow_ring).bottleneck, testing::HasSubstr("slow cable host7-switch0"));
}

}  // namespace
}  // namespace collsim::shortcuts_test
