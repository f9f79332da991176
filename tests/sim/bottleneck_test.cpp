// What limits a job, where a shortcut of the models could hide it.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/support/simulate.hpp"

namespace collsim {
namespace {

const Overrides two_dgx{"host.preset=dgx-h100", "fabric.topology=rail", "fabric.bandwidth=400G",
                        "fabric.hosts=2",       "job.size=1GiB",        "job.algorithm=nccl-ring"};

TEST(Bottleneck, ASlowUplinkIsNamedEvenWhenOneFlowHasItAlone) {
  const Row row = simulate({"fabric.hosts=16", "fabric.hosts_per_leaf=4",
                            "fabric.oversubscription=16", "job.algorithm=ring", "job.size=64MiB"});
  // The uplink has a quarter of the hosts' rate.
  EXPECT_THAT(row.bottleneck, testing::StartsWith("congestion on leaf-spine links (75%)"));
}

TEST(Bottleneck, WaitingForCreditsOrAWindowIsNotBandwidth) {
  for (const std::string transport : {"infiniband", "tcp"}) {
    // The path holds 25 MB and more, which is far beyond the credits and the window.
    const Row row =
        simulate({"fabric.topology=star", "fabric.hosts=2", "fabric.latency=1ms",
                  "network.buffer=1MiB", "network.transport=" + transport,
                  "job.collective=broadcast", "job.algorithm=direct", "job.size=32MiB"});
    EXPECT_THAT(row.bottleneck, testing::StartsWith("the transport's")) << transport;
  }
}

TEST(Bottleneck, ALinkThatIdlesAfterAQueueIsNotTheLimit) {
  const Overrides packets{"fabric.hosts=8", "fabric.hosts_per_leaf=4", "network.model=packet"};
  // Each window leaves in a burst. Faster links would gain nothing.
  EXPECT_THAT(simulate(packets + Overrides{"network.transport=tcp", "fabric.latency=250us",
                                           "job.algorithm=ring", "job.size=64MiB"})
                  .bottleneck,
              testing::StartsWith("the transport's"));
  const Overrides incast =
      packets + Overrides{"job.collective=gather", "job.algorithm=direct", "job.size=64MiB"};
  EXPECT_THAT(simulate(incast + Overrides{"network.congestion_control=dcqcn", "network.buffer=1MiB",
                                          "job.warmup=0"})
                  .bottleneck,
              testing::HasSubstr("the transport's"));
  EXPECT_THAT(simulate(incast + Overrides{"network.congestion_control=none"}).bottleneck,
              Not(testing::HasSubstr("the transport's")));
}

TEST(Bottleneck, ALoneGpuOnItsHostIsHeldToItsPcieLink) {
  EXPECT_NEAR(simulate(two_dgx + Overrides{"job.ranks=9"}).busbw.value_or(0), 52, 1);
}

TEST(Bottleneck, NcclGainsFromEveryNic) {
  for (const int nics : {2, 3, 5}) {
    const Row row = simulate(two_dgx + Overrides{fmt::format("host.nics={}", nics)});
    EXPECT_NEAR(row.busbw.value_or(0) / nics, 49, 1.5) << nics;
  }
}

TEST(Bottleneck, ALateGpuStillHasToTakeInItsBroadcast) {
  const Row row = simulate(
      two_dgx + Overrides{"fabric.hosts=1", "job.collective=broadcast", "job.arrival.skew=100ms"});
  // 1 GiB through NVLink's 370.8 GB/s, less what 24 channels buffer.
  EXPECT_GT(row.after_last_arrival_us, 0.9 * 2896);
}

TEST(Bottleneck, TenantsReachTheirLoadOnEveryNic) {
  const Row row = simulate(
      two_dgx + Overrides{"fabric.hosts=4", "background.load=0.5", "job.algorithm=hierarchical"});
  EXPECT_NEAR(row.background_load.value_or(0), 0.5, 0.05);
}

TEST(Bottleneck, ASlowBystanderDoesNotSilenceTheTenants) {
  const Row row =
      simulate({"fabric.topology=star", "fabric.hosts=16", "job.ranks=4", "background.load=0.4",
                "job.algorithm=ring", "job.size=64MiB", "faults=[{link: host15, bandwidth: 1G}]"});
  // Fifteen of the sixteen hosts can still offer theirs.
  EXPECT_NEAR(row.background_load.value_or(0), 0.4 * 15 / 16, 0.05);
}

}  // namespace
}  // namespace collsim
