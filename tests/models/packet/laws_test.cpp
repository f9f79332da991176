// Each transport and each kind of switch against a law that is known to hold for it.

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "tests/models/packet/rig.hpp"

namespace collsim::packet {
namespace {

using testing::AllOf;
using testing::Gt;
using testing::Lt;

/// A packet of 4,096 B with RoCE's header, at 100 Gb/s.
constexpr double packet_us = 4158 * 8 / 100e3;
constexpr double payload_gbps = 100.0 * 4096 / 4158;
constexpr std::int64_t mib = 1 << 20;

double mean(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

TEST(Switches, StoreAndForward) {
  Rig rig({"fabric.topology=fat-tree", "fabric.hosts=16"});
  EXPECT_NEAR(rig.time_us(0, 15, 4096, 100), 6 * (1 + packet_us), 1e-6);
  EXPECT_NEAR(rig.time_us(0, 15, 409'600, 100), (6 * (1 + packet_us)) + (99 * packet_us), 1e-6);
  EXPECT_NEAR(rig.time_us(0, 1, 0, 100), 2 * (1 + (62 * 8 / 100e3)), 1e-6);
}

TEST(Switches, LinksOfManySortsKeepTheirOwnRatesAndLatencies) {
  constexpr int switches = 8;
  Fabric chain(2, 1);
  const VertexId first = chain.add_switches("switch", switches);
  chain.attach(0, first, Rate::from_gbps(100), Time::from_us(1));
  chain.attach(1, first + switches - 1, Rate::from_gbps(100), Time::from_us(1));
  double one_packet = 2 * (1 + packet_us);
  for (int i = 1; i < switches; ++i) {
    chain.connect(first + i - 1, first + i, Rate::from_gbps(100.0 / i), Time::from_us(i), 0);
    one_packet += i * (1 + packet_us);
  }
  Rig rig({"network.congestion_control=none"}, std::move(chain));
  EXPECT_NEAR(rig.time_us(0, 1, 409'600, 0), one_packet + (99 * 7 * packet_us), 1e-3);
}

TEST(Switches, ANicSharesItsLinkEquallyAmongConnections) {
  Rig rig(star(4, {}));
  for (const NicId to : {1, 2, 3}) rig.send(0, to, mib);
  rig.run_to_end();
  for (const double us : rig.sorted_us()) EXPECT_NEAR(us, 2 + (768 * packet_us), 4 * packet_us);
}

TEST(Switches, AFullQueueDropsWhatItCannotHold) {
  // Two bursts of 100 packets arrive while 100 leave. One is on the wire, and 10 fit the queue.
  Rig rig(star(3, {"network.pfc=false", "network.congestion_control=none", "network.buffer=41580B",
                   "fabric.latency=100us"}));
  for (const NicId from : {1, 2}) rig.send(from, 0, 409'600);
  rig.run_for(200);
  EXPECT_EQ(rig.counters().drops, 90);
}

TEST(Switches, RandomLossStrikesOnEachLink) {
  Rig rig({"fabric.topology=fat-tree", "fabric.hosts=16", "network.loss=1%",
           "network.recovery=selective"});
  rig.send(0, 15, 128 * mib);
  rig.run_to_end();
  const Census census = rig.network().census();
  EXPECT_NEAR(static_cast<double>(census.lost) / static_cast<double>(census.sent),
              1 - std::pow(0.99, 6), 0.004);
}

/// Every host of one leaf sends to a host of another, over as many uplinks.
double leaf_to_leaf_us(const std::string& routing, int queue_pairs) {
  std::vector<double> slowest;
  for (int seed = 1; seed <= 5; ++seed) {
    Rig rig({"fabric.hosts=16", "fabric.hosts_per_leaf=8", "network.transport=infiniband",
             "fabric.routing=" + routing, fmt::format("seed={}", seed)});
    for (NicId from = 0; from < 8; ++from) {
      for (int i = 0; i < queue_pairs; ++i) rig.send(from, from + 8, 2 * mib / queue_pairs, i);
    }
    rig.run_to_end();
    slowest.push_back(rig.sorted_us().back());
  }
  return mean(slowest);
}

TEST(Routing, FinerChoicesComeCloserToTheLineRate) {
  const double ideal = 4 + (515 * 4122 * 8 / 100e3);
  const double spray = leaf_to_leaf_us("spray", 1);
  // The fullest of 8 bins holds 2.6 of 8 balls on average, and 22 of 128.
  EXPECT_NEAR(leaf_to_leaf_us("ecmp", 1) / ideal, 2.6, 0.6);
  EXPECT_NEAR(leaf_to_leaf_us("ecmp", 16) / ideal, 22.0 / 16, 0.2);
  EXPECT_THAT(spray / ideal, AllOf(Gt(1.02), Lt(1.15)));
  EXPECT_NEAR(leaf_to_leaf_us("adaptive", 1), ideal, 1);
  EXPECT_NEAR(leaf_to_leaf_us("static", 1), ideal, 1e-3);
}

TEST(Routing, APacketThatWinsAFullQueuesLastPlaceKeepsItsPlannedPath) {
  // The slow link makes the first switch plan whole paths.
  Rig rig({"fabric={topology: fat-tree, hosts: 16, routing: adaptive}",
           "network={pfc: false, congestion_control: none, recovery: selective, buffer: 16KiB}",
           "faults.0={link: agg0-edge0, bandwidth: 25G}"});
  for (NicId from = 0; from < 16; ++from) {
    for (NicId step = 1; step < 16; ++step) rig.send(from, (from + step) % 16, 65'536);
  }
  ASSERT_TRUE(rig.run_to_end());
  EXPECT_GT(rig.counters().drops, 0);
  // Each NIC receives 15 messages of 16 packets.
  EXPECT_THAT(rig.sorted_us().back(), AllOf(Gt(240 * packet_us), Lt(1e6)));
}

/// Hosts 0 and 1 of one leaf cross its one uplink. Host 0 joins an incast on host 4; host 1, the
/// victim, sends to the idle host 5.
double victim_gbps(const Overrides& overrides, PacketCounters& counters) {
  Rig rig(Overrides{"fabric.hosts=8", "fabric.hosts_per_leaf=4", "fabric.oversubscription=4",
                    "network.buffer=128KiB"} +
          overrides);
  for (const NicId from : {0, 5, 6, 7}) rig.stream(from, 4, 500);
  rig.stream(1, 5, 500);
  rig.run_for(2500);
  counters = rig.counters();
  return rig.gbps(1, 500, 2500);
}

TEST(Pfc, DropsNothingAndSlowsAVictim) {
  PacketCounters counters;
  // The uplink is paused down to the pace of its flow in the incast. That flow offers half a link
  // where the three others offer a whole one each, so it gets a seventh.
  EXPECT_NEAR(victim_gbps({"network.congestion_control=none"}, counters), payload_gbps / 7, 2);
  EXPECT_EQ(counters.drops, 0);
  EXPECT_GT(counters.pauses, 0);

  EXPECT_GT(victim_gbps({"network.congestion_control=none", "network.pfc=false",
                         "network.recovery=selective"},
                        counters),
            0.9 * payload_gbps / 2);
  EXPECT_GT(counters.drops, 0);
  EXPECT_EQ(counters.pauses, 0);
}

TEST(Pfc, AThresholdForEachInputSharesAPortEquallyAmongInputs) {
  PacketCounters counters;
  EXPECT_NEAR(victim_gbps({"network.congestion_control=none", "network.buffer=1MiB",
                           "network.pfc_threshold=128KiB"},
                          counters),
              payload_gbps / 4, 3);
  EXPECT_EQ(counters.drops, 0);
}

TEST(Infiniband, DropsNothingAndSpreadsCongestion) {
  PacketCounters counters;
  EXPECT_NEAR(victim_gbps({"network.transport=infiniband"}, counters), 25, 5);
  EXPECT_EQ(counters.drops, 0);
  EXPECT_EQ(counters.pauses, 0);
}

TEST(Infiniband, SendsOneBufferInEachRoundTripOfItsCredits) {
  Rig rig(
      star(2, {"network.transport=infiniband", "network.buffer=41220B", "fabric.latency=10us"}));
  rig.stream(0, 1, 400);
  rig.run_for(10'000);
  EXPECT_NEAR(rig.gbps(0, 0, 10'000), 10 * 4096 * 8e-3 / (20 + packet_us), 0.3);
}

TEST(GoBackN, LosesARoundTripAtEachLossAndSelectiveRepeatOnePacket) {
  const auto resent_per_loss = [](const std::string& recovery) {
    Rig rig(star(2, {"fabric.latency=5us", "network.loss=2e-4", "network.recovery=" + recovery}));
    rig.send(0, 1, 1024 * mib);
    rig.run_to_end();
    const PacketCounters counters = rig.counters();
    // One packet in 17 is an acknowledgement, whose loss costs nothing.
    return static_cast<double>(counters.retransmitted_bytes) / 4096 /
           (static_cast<double>(counters.drops) * 16 / 17);
  };
  EXPECT_NEAR(resent_per_loss("go-back-n"), (20 / packet_us) + 3, 7);
  EXPECT_NEAR(resent_per_loss("selective"), 1, 0.1);
}

TEST(Dcqcn, FlowsConvergeToEqualShares) {
  Rig rig(star(
      5, {"fabric.bandwidth=40Gbps", "network.congestion_control=dcqcn", "network.buffer=1MiB"}));
  for (const NicId from : {1, 2, 3, 4}) {
    rig.stream(from, 0, 8000);
    rig.run_for(5000);
  }
  rig.run_for(80'000);
  const std::int64_t early_pauses = rig.counters().pauses;
  rig.run_for(100'000);
  for (const NicId from : {1, 2, 3, 4}) {
    EXPECT_NEAR(rig.gbps(from, 100'000, 200'000), 0.4 * payload_gbps / 4, 1) << from;
  }
  EXPECT_EQ(rig.counters().pauses, early_pauses) << "the shares must not be PFC's doing";
}

TEST(Dcqcn, ClimbsByItsStepOnceCongestionHasGone) {
  for (const double step : {1e-3, 2e-3}) {
    Rig rig(star(3, {fmt::format("network.rate_step={}", step), "network.congestion_control=dcqcn",
                     "network.buffer=1MiB"}));
    rig.stream(1, 0, 1000);
    rig.send(2, 0, 4 * mib);
    rig.run_for(7000);
    // One step for each 55 us, in the 3 ms from one reading to the next.
    EXPECT_NEAR((rig.gbps(1, 5000, 7000) - rig.gbps(1, 2000, 4000)) / payload_gbps / step,
                3000.0 / 55, 6);
  }
}

/// The bytes that empty messages from host 3 find in the queue to host 0, which two flows share.
std::vector<double> queue_samples(const Overrides& overrides, double& gbps) {
  Rig rig(star(4, overrides));
  for (const NicId from : {1, 2}) rig.stream(from, 0, 2000);
  rig.run_for(5000);
  std::vector<double> bytes(50);
  for (double& sample : bytes) sample = (rig.time_us(3, 0, 0, 97) - 2) * 12.5e3;
  gbps = rig.gbps(1, 5000, 9000) + rig.gbps(2, 5000, 9000);
  return bytes;
}

TEST(Dctcp, HoldsTheQueueNearItsThresholdAtFullRate) {
  double gbps = 0;
  for (const double threshold : {80e3, 300e3}) {
    const std::vector<double> queue = queue_samples(
        {"network.transport=dctcp", fmt::format("network.ecn_min={}B", threshold)}, gbps);
    EXPECT_THAT(queue, testing::Each(testing::DoubleNear(threshold, 0.35 * threshold)));
    EXPECT_NEAR(mean(queue), threshold, 0.15 * threshold);
    EXPECT_NEAR(gbps, payload_gbps, 1);
  }
  EXPECT_GT(mean(queue_samples({"network.transport=tcp"}, gbps)), 0.6 * mib);
}

TEST(Uet, HoldsTheQueueNearItsTargetDelayAtFullRate) {
  double gbps = 0;
  const double round_trip_bytes = (4 + (2 * packet_us)) * 12.5e3;
  EXPECT_NEAR(mean(queue_samples({"network.transport=uet"}, gbps)) / round_trip_bytes, 0.75, 0.3);
  EXPECT_NEAR(gbps, payload_gbps, 1);
}

TEST(Uet, TrimmingRepairsAnIncastWithoutTimeouts) {
  const auto incast = [](const std::string& trimming) {
    Rig rig(star(33, {"network.transport=uet", "network.buffer=64KiB", "network.timeout=1ms",
                      "network.trimming=" + trimming}));
    for (NicId from = 1; from <= 32; ++from) rig.send(from, 0, 65'536);
    rig.run_to_end();
    return std::pair{rig.sorted_us().back(), rig.counters()};
  };
  const auto [us, counters] = incast("true");
  EXPECT_LT(us, 1.15 * 512 * packet_us);
  EXPECT_EQ(counters.timeouts, 0);
  EXPECT_GT(counters.drops, 100);
  EXPECT_EQ(counters.retransmitted_bytes, counters.drops * 4096);
  EXPECT_GT(incast("false").first, 1000);
}

/// The mean window in packets, over a path of two links whose round trip is `round_trip_ms`.
double window_under_loss(const std::string& control, double loss, double round_trip_ms) {
  Rig rig(star(
      2, {"network.transport=tcp", "network.congestion_control=" + control, "network.mtu=1024B",
          "network.buffer=16MiB", fmt::format("fabric.latency={}ms", round_trip_ms / 4),
          fmt::format("network.loss={}", loss / 2)}));
  // The first message takes it past slow start.
  const auto bytes_per_loss = static_cast<std::int64_t>(1024 / loss);
  rig.send(0, 1, 20 * bytes_per_loss);
  rig.send(0, 1, 150 * bytes_per_loss);
  rig.run_to_end();
  const double us = (rig.messages()[1].ended - rig.messages()[0].ended).us();
  return 150 / loss / (us / 1e3 / round_trip_ms);
}

// Mathis, Semke, Mahdavi and Ott (1997). The constant is 1.31 for random loss.
TEST(Reno, FollowsTheSquareRootLaw) {
  for (const double loss : {2.5e-4, 1e-3, 4e-3}) {
    EXPECT_NEAR(window_under_loss("reno", loss, 40) * std::sqrt(loss), 1.31, 0.2) << loss;
  }
}

// RFC 9438, section 5.1, which is for evenly spaced losses. Random ones leave somewhat more.
TEST(Cubic, FollowsItsResponseFunctionAndIsNeverBelowReno) {
  EXPECT_THAT(window_under_loss("cubic", 5e-4, 400) / (1.054 * std::pow(0.4 / 5e-4, 0.75)),
              AllOf(Gt(0.9), Lt(1.4)));
  EXPECT_NEAR(window_under_loss("cubic", 1e-3, 4) * std::sqrt(1e-3), 1.31, 0.25);
}

TEST(Tcp, SlowStartDoublesAWindowThatLastsUntilTheConnectionIdles) {
  // 10, 20, 40 and 80 packets: three round trips, and the way there.
  constexpr std::int64_t size = std::int64_t{150} * 4096;
  Rig rig(
      star(2, {"network.transport=tcp", "network.congestion_control=reno", "fabric.latency=1ms"}));
  EXPECT_NEAR(rig.time_us(0, 1, size, 10e3), 14e3, 100);
  EXPECT_NEAR(rig.time_us(0, 1, size, 2e6), 2e3, 100);
  EXPECT_NEAR(rig.time_us(0, 1, size, 0), 14e3, 100);
}

TEST(Tcp, AcknowledgesEverySecondPacket) {
  Rig rig(star(2, {"network.transport=tcp"}));
  rig.send(0, 1, 16 * mib);
  rig.run_to_end();
  EXPECT_NEAR(static_cast<double>(rig.network().census().sent), 4096 * 1.5, 16);
}

TEST(Tcp, AProbeRepairsALostTailLongBeforeTheTimeout) {
  // Four packets reach the switch after 10.33, 10.67, 11 and 11.33 us.
  const auto with_outage_from = [](double us, int drops) {
    Rig rig(star(2, Overrides{"network.transport=tcp", "fabric.latency=10us"} +
                        outage(0, "host0", us, 11.4)));
    rig.send(0, 1, 16'384);
    rig.run_to_end();
    EXPECT_EQ(rig.counters().drops, drops);
    return rig.messages()[0].us();
  };
  EXPECT_NEAR(with_outage_from(10.9, 2), 2200, 200);
  // A lone packet may only be waiting for a delayed acknowledgement, so Linux waits too.
  EXPECT_NEAR(with_outage_from(11.2, 1), 200e3, 300);
}

TEST(Tcp, TheTimeoutDoubles) {
  // Tries after 0.2, 0.6 and 1.4 s fall in the outage; the one after 3 s does not.
  Rig rig(star(2, Overrides{"network.transport=tcp"} + outage(0, "host0", 0, 2e6)));
  rig.send(0, 1, 16'384);
  rig.run_to_end();
  EXPECT_NEAR(rig.messages()[0].us(), 3e6, 10e3);
  EXPECT_EQ(rig.counters().timeouts, 4);
}

}  // namespace
}  // namespace collsim::packet
