// The packet model against the flow model, htsim and Linux.

#include <gmock/gmock.h>

#include "algorithms/algorithm.hpp"
#include "tests/models/packet/htsim_cases.hpp"
#include "tests/models/packet/rig.hpp"
#include "tests/support/algorithm_names.hpp"

namespace collsim::packet {
namespace {

void expect_models_agree(const Overrides& overrides) {
  SCOPED_TRACE(join(overrides, " "));
  const std::vector<Row> rows = simulate_all(overrides + Overrides{"network.model=flow,packet"});
  ASSERT_EQ(rows[1].status, rows[0].status) << rows[1].reason;
  if (rows[0].status == status::inapplicable) return;
  EXPECT_NEAR(rows[1].time_us.value_or(0) / rows[0].time_us.value_or(0), 1, 0.02);
  EXPECT_EQ(rows[1].bytes_sent, rows[0].bytes_sent);
  EXPECT_EQ(rows[1].drops, 0);
}

// In a tree, several ranks send to one. That is contention, to which congestion control and PFC
// would react.
TEST(AgainstFlow, EveryAlgorithmAgreesWithinTwoPercent) {
  for (const std::string& name : self_contained_algorithms()) {
    expect_models_agree(star(8, {"job.size=64MiB", "network.congestion_control=none",
                                 "network.buffer=64MiB", "job.algorithm=" + name}));
  }
}

TEST(AgainstFlow, EveryCollectiveAgrees) {
  for (const std::string& collective : keys::collective.option_names()) {
    if (collective == "barrier") continue;
    expect_models_agree(star(8, {"job.size=32MiB", "network.transport=infiniband",
                                 "job.algorithm=direct", "job.collective=" + collective}));
  }
}

TEST(AgainstFlow, EveryTransportAgreesOnWarmConnections) {
  for (const Overrides& transport : every_transport()) {
    for (const std::string algorithm : {"ring", "rabenseifner"}) {
      expect_models_agree(star(4, transport + Overrides{"job.size=16MiB", "job.warmup=1",
                                                        "job.algorithm=" + algorithm}));
    }
  }
}

TEST(AgainstFlow, EveryTransportFillsAPathThatHoldsFewPackets) {
  for (const Overrides& transport : every_transport()) {
    for (const std::string path : {"fabric.bandwidth=10Gbps", "fabric.latency=300ns"}) {
      expect_models_agree(star(
          4, transport + Overrides{"job.size=16MiB", "job.warmup=1", "job.algorithm=ring", path}));
    }
  }
}

TEST(AgainstFlow, HostsWithSeveralRanksAndNicsAgree) {
  for (const Overrides& host : std::vector<Overrides>{{"host.ranks=4", "host.nics=4"},
                                                      {"host.ranks=4", "host.nics=1"},
                                                      {"host.nics=4"},
                                                      {"network.queue_pairs=4"},
                                                      {"host.preset=dgx-a100"}}) {
    for (const std::string algorithm : {"ring", "hierarchical"}) {
      expect_models_agree(
          star(4, host + Overrides{"job.size=128MiB", "job.algorithm=" + algorithm}));
    }
  }
}

TEST(AgainstFlow, BothTakeTheSameHashedPathsAndFeelASlowLink) {
  const Overrides pair{"fabric.hosts=4", "fabric.hosts_per_leaf=2", "network.transport=infiniband",
                       "job.size=32MiB", "job.collective=permutation"};
  for (int seed = 1; seed <= 6; ++seed) {
    expect_models_agree(pair + Overrides{fmt::format("seed={}", seed), "faults.0.link=leaf0-spine0",
                                         "faults.0.bandwidth=25Gbps", "faults.0.at=1ms"});
  }
}

TEST(AgainstFlow, ACongestedLosslessFabricThatReordersSendsNothingTwice) {
  for (const std::string transport : {"infiniband", "roce"}) {
    const Row row = simulate(
        {"fabric.hosts=64", "fabric.oversubscription=8", "fabric.routing=spray",
         "network.model=packet", "network.transport=" + transport, "network.recovery=selective",
         "network.congestion_control=none", "network.buffer=64KiB", "job.algorithm=rabenseifner",
         "job.size=4MiB", "job.placement=random"});
    EXPECT_EQ(row.drops, 0) << transport;
    EXPECT_EQ(row.retransmitted_bytes, 0) << transport;
  }
}

/// htsim ends a flow when its last acknowledgement has come back, over six links.
constexpr double way_back_us = 6.03;

std::vector<double> permutation_us(const Overrides& transport, int hosts, int seed) {
  Rig rig(htsim_fabric(hosts) + transport + Overrides{fmt::format("seed={}", seed)});
  const std::vector<int> partners =
      Random(Seed{static_cast<std::uint64_t>(seed)}).derangement(hosts);
  for (NicId from = 0; from < hosts; ++from) rig.send(from, partners[from], 2'000'000);
  rig.run_to_end();
  return rig.sorted_us();
}

void expect_like_htsim(double us, double htsim_us) {
  EXPECT_NEAR((us + way_back_us) / htsim_us, 1, 0.05);
}

TEST(AgainstHtsim, OneFlow) {
  for (const Overrides& transport : {htsim_roce(), htsim_uec()}) {
    Rig rig(htsim_fabric(128) + transport);
    EXPECT_NEAR(rig.time_us(0, 127, 2'000'000, 0) + way_back_us, 176.2, 0.5);
  }
}

TEST(AgainstHtsim, SprayedPermutations) {
  for (const auto& [hosts, median, slowest] : {std::tuple{128, 193, 204}, {1024, 196, 207}}) {
    const std::vector<double> us = permutation_us(htsim_uec(), hosts, 1);
    expect_like_htsim(us[hosts / 2], median);
    expect_like_htsim(us.back(), slowest);
  }
}

TEST(AgainstHtsim, HashedPermutationIsInsideItsSpread) {
  std::vector<double> slowest;
  for (int seed = 1; seed <= 9; ++seed) {
    slowest.push_back(permutation_us(htsim_roce(), 128, seed).back() + way_back_us);
  }
  std::ranges::sort(slowest);
  EXPECT_GT(slowest[1], 717);
  EXPECT_LT(slowest[7], 1069);
}

TEST(AgainstHtsim, Incasts) {
  for (const auto& [transport, last] : {std::pair{htsim_roce(), 2612}, {htsim_uec(), 2623}}) {
    Rig rig(htsim_fabric(128) + transport);
    for (NicId from = 3; from < 128; from += 4) rig.send(from, 0, 1'000'000);
    rig.run_to_end();
    expect_like_htsim(rig.sorted_us().back(), last);
  }
}

struct LabResult {
  double ms;
  std::int64_t drops;
};

/// Open MPI on Linux: two bridges of four hosts, and one trunk. The median of five seeds.
LabResult in_lab(const std::string& algorithm, const std::string& buffer,
                 const std::string& placement = "packed") {
  std::vector<Row> rows =
      simulate_all({"fabric.hosts=8", "fabric.hosts_per_leaf=4", "fabric.oversubscription=4",
                    "fabric.bandwidth=50Mbps", "fabric.latency=10us", "network.model=packet",
                    "network.transport=tcp", "network.congestion_control=reno", "network.mtu=1448B",
                    "network.buffer=" + buffer, "job.size=1MiB", "job.algorithm=" + algorithm,
                    "job.placement=" + placement, "job.warmup=1", "job.iterations=7", "repeats=5"});
  std::ranges::sort(rows, {}, &Row::time_us);
  return {rows[2].time_us.value_or(0) / 1e3, rows[2].drops.value_or(-1)};
}

TEST(AgainstLinux, TheMeasuredTable) {
  const LabResult ring_deep = in_lab("ring", "2MiB");
  const LabResult ring_shallow = in_lab("ring", "48KiB");
  const LabResult halving_deep = in_lab("rabenseifner", "2MiB");
  const LabResult halving_shallow = in_lab("rabenseifner", "48KiB");
  EXPECT_NEAR(ring_deep.ms / 334, 1, 0.15);
  EXPECT_NEAR(ring_shallow.ms / 331, 1, 0.15);
  EXPECT_NEAR(halving_deep.ms / 476, 1, 0.15);
  EXPECT_NEAR(halving_shallow.ms / 695, 1, 0.30);
  EXPECT_LT(std::max(ring_deep.ms, ring_shallow.ms), halving_deep.ms);
  EXPECT_LT(halving_deep.ms, halving_shallow.ms);
  EXPECT_EQ(ring_deep.drops + ring_shallow.drops + halving_deep.drops, 0);
  EXPECT_GT(halving_shallow.drops, 0);
}

TEST(AgainstLinux, AlternatingRacksReverseTheOrder) {
  EXPECT_GT(in_lab("ring", "48KiB", "scattered").ms,
            in_lab("rabenseifner", "48KiB", "scattered").ms);
}

}  // namespace
}  // namespace collsim::packet
