// Laws of the switches and transports that clusters run today.

#include <gmock/gmock.h>

#include "models/packet/transports/connectx.hpp"
#include "tests/models/packet/rig.hpp"
#include "tests/support/within.hpp"

namespace collsim::packet::deployed {
namespace {

constexpr double line_gbps = 100 * 4096.0 / 4158;

/// The deepest that the queue to host 0 gets.
double deepest_queue(Rig& rig, int us) {
  double deepest = 0;
  for (int step = 0; step < us; ++step) {
    rig.run_for(1);
    deepest = std::max(deepest, rig.network().queued(reverse(0)).real());
  }
  return deepest;
}

// Choudhury and Hahne (1998): each of n full queues holds alpha B / (1 + n alpha).
TEST(SharedBuffer, GivesEachFullQueueItsDynamicThreshold) {
  for (const int queues : {1, 3}) {
    Rig rig(star(
        9, {"network.congestion_control=none", "network.pfc=false", "network.recovery=selective",
            "network.shared_buffer=2MB", "network.buffer_alpha=0.5"}));
    for (NicId from = 0; from < 2 * queues; ++from) rig.stream(3 + from, from / 2, 100);
    EXPECT_THAT(deepest_queue(rig, 200), within(0.03, 1e6 / (1 + (0.5 * queues)))) << queues;
    EXPECT_GT(rig.counters().drops, 0);
  }
}

TEST(SharedBuffer, PausesEachInputAtItsThresholdAndDropsNothing) {
  Rig rig(star(
      5, {"network.congestion_control=none", "network.shared_buffer=8MB", "fabric.latency=10ns"}));
  for (const NicId from : {1, 2, 3, 4}) rig.stream(from, 0, 200);
  EXPECT_THAT(deepest_queue(rig, 500), within(0.05, 4 * 1e6 / (1 + (4 * 0.125))));
  EXPECT_GT(rig.counters().pauses, 0);
  EXPECT_EQ(rig.counters().drops, 0);
}

TEST(Headroom, KeepsALongLinkFull) {
  for (const std::string transport : {"infiniband", "roce"}) {
    // Each link carries 6 MB in a round trip.
    Rig rig(star(3, {"network.transport=" + transport, "network.congestion_control=none",
                     "network.window=256MiB", "fabric.latency=250us"}));
    for (const NicId from : {1, 2}) rig.stream(from, 0, 2000);
    rig.run_for(10'000);
    EXPECT_NEAR(rig.gbps(1, 1000, 10'000) + rig.gbps(2, 1000, 10'000), line_gbps, 2) << transport;
  }
}

TEST(Connectx, SharesALinkWithoutPausesAndRegainsItInMilliseconds) {
  Rig rig(star(3, {}));
  rig.stream(1, 0, 20'000);
  rig.stream(2, 0, 4000);
  rig.run_for(70'000);
  EXPECT_GT(rig.gbps(1, 0, 30'000) + rig.gbps(2, 0, 30'000), 0.85 * line_gbps);
  EXPECT_EQ(rig.counters().pauses, 0);
  // After 45 steps of at most 300 us, the hyper steps add up to 50 Gb/s.
  const double alone_from_us = rig.messages().back().ended.us() + (45 * 300);
  rig.run_for(20'000);
  EXPECT_NEAR(rig.gbps(1, alone_from_us, alone_from_us + 5000), line_gbps, 3);
}

TEST(Connectx, HalvesItsRateAtEachTimeout) {
  packet::Connectx control(Rate::from_gbps(8), false);
  control.on_timeout(Time{});
  EXPECT_NEAR(control.on_send(Time{}, Bytes{1000}).us(), 2, 1e-3);
  control.on_timeout(Time{});
  EXPECT_NEAR(control.on_send(Time{}, Bytes{1000}).us(), 4, 1e-3);
}

TEST(Retries, StartEarlyAndGiveUpLate) {
  const Overrides timers{"network.first_timeout=1ms", "network.timeout=100ms", "network.retries=3"};
  Rig repaired(star(2, timers + outage(0, "host1", 0, 5000)));
  repaired.send(0, 1, 4096);
  repaired.run_to_end();
  EXPECT_NEAR(repaired.messages()[0].us(), 1000 + 2000 + 4000, 5);

  Rig dead(star(2, timers + outage(0, "host1", 0, 1e6)));
  dead.send(0, 1, 4096);
  dead.run_to_end();
  EXPECT_EQ(dead.messages()[0].aborts, 1);
  EXPECT_NEAR(dead.messages()[0].us(), 127e3 + (3 * 100e3), 1);
}

TEST(Roce, TakesSprayedPacketsOutOfOrder) {
  Rig rig({"fabric.hosts=16", "fabric.hosts_per_leaf=8", "fabric.routing=spray"});
  for (NicId from = 0; from < 8; ++from) rig.stream(from, from + 8, 32);
  rig.run_to_end();
  EXPECT_EQ(rig.counters().retransmitted_bytes, 0);
}

TEST(Uet, HasQueuesOfOneRoundTrip) {
  Rig rig(star(17, {"network.transport=uet", "fabric.latency=5us"}));
  for (NicId from = 1; from <= 16; ++from) rig.stream(from, 0, 10);
  EXPECT_THAT(deepest_queue(rig, 100), within(0.03, (20 + 0.68) * 12.5e3));
}

TEST(Slingshot, SlowsOnlyTheSendersOfAnIncast) {
  const auto victim_gbps = [](const std::string& transport) {
    Rig rig({"fabric.hosts=16", "fabric.hosts_per_leaf=8", "fabric.oversubscription=8",
             "network.transport=" + transport});
    for (const NicId from : {0, 10, 11, 12, 13, 14, 15}) rig.stream(from, 8, 200);
    rig.stream(1, 9, 500);
    rig.run_for(2500);
    return rig.gbps(1, 500, 2500);
  };
  // It shares the uplink with a seventh of the incast.
  EXPECT_GT(victim_gbps("slingshot"), 0.8 * line_gbps);
  EXPECT_NEAR(victim_gbps("infiniband"), line_gbps / 7, 2);
}

TEST(LinkRetry, HidesLossFromTheTransport) {
  Rig rig(star(2, {"network.transport=slingshot", "network.loss=1%"}));
  rig.stream(0, 1, 200);
  rig.run_to_end();
  EXPECT_EQ(rig.counters().drops, 0);
  EXPECT_EQ(rig.counters().timeouts, 0);
}

TEST(Efa, KeepsTheQueueOfAnIncastWithinAFewRoundTrips) {
  Rig rig(star(5, {"network.transport=efa", "fabric.latency=5us"}));
  for (const NicId from : {1, 2, 3, 4}) rig.stream(from, 0, 500);
  rig.run_for(1000);
  EXPECT_LT(deepest_queue(rig, 4000), 2 * 20.7 * 12.5e3);
  double gbps = 0;
  for (const NicId from : {1, 2, 3, 4}) gbps += rig.gbps(from, 1000, 5000);
  EXPECT_NEAR(gbps, line_gbps, 3);
  EXPECT_EQ(rig.counters().drops, 0);
}

TEST(VirtualChannels, KeepADragonflyFromDeadlock) {
  const Overrides crowded{"fabric.topology=dragonfly",
                          "fabric.hosts=64",
                          "fabric.routing=ecmp",
                          "job.collective=alltoall",
                          "job.algorithm=direct:throttle=0",
                          "job.size=4MiB",
                          "network.buffer=32KiB",
                          "job.warmup=0"};
  for (const Overrides& lossless :
       {Overrides{"network.transport=infiniband"}, {"network.congestion_control=none"}}) {
    EXPECT_EQ(simulate(crowded + lossless).status, status::ok);
    EXPECT_THAT(simulate(crowded + lossless + Overrides{"network.virtual_channels=false"}).reason,
                testing::HasSubstr("deadlock"));
  }
}

}  // namespace
}  // namespace collsim::packet::deployed
