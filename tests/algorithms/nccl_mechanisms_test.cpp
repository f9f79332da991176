// Each of NCCL's mechanisms against a figure worked out from its rules.

#include <gmock/gmock.h>

#include "tests/support/simulate.hpp"
#include "tests/support/within.hpp"

namespace collsim {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

/// The hops are those of NCCL's table, and the fabric adds 2 us. A NIC moves 50,000 B in 1 us.
const Overrides round_hosts{"fabric.topology=star", "fabric.bandwidth=50GB/s",
                            "fabric.latency=1us",   "network.header=0",
                            "host.gpu=hopper",      "host.kernel_hop=600ns",
                            "host.proxy_hop=2.7us", "job.algorithm=nccl"};

Overrides shaped(int hosts, int gpus, const Overrides& more) {
  return round_hosts +
         Overrides{fmt::format("fabric.hosts={}", hosts), fmt::format("host.ranks={}", gpus),
                   fmt::format("host.nics={}", gpus)} +
         more;
}

double us_on(int hosts, int gpus, const Overrides& more) {
  return time_us(shaped(hosts, gpus, more));
}

std::string choice_on(int hosts, int gpus, const Overrides& more) {
  return simulate(shaped(hosts, gpus, more)).selected;
}

TEST(NcclSends, GetChannelsByTheJobsShapeAndTheRelease) {
  const auto channels = [](int hosts, int gpus, double bytes, const Overrides& more = {}) {
    const double us = us_on(hosts, gpus,
                            Overrides{"job.collective=sendrecv", "host.channel_bandwidth=5GB/s",
                                      fmt::format("job.size={}", bytes)} +
                                more);
    return bytes / us / 10000;  // a ring's rate under Simple
  };
  // A NIC of 50 GB/s is worth 4. They halve while a channel would serve more than 8 peers.
  EXPECT_THAT(channels(2, 8, 1e9), within(0.01, 4));
  EXPECT_THAT(channels(10, 4, 1e9), within(0.01, 2));
  EXPECT_THAT(channels(10, 8, 1e9), within(0.01, 1));
  EXPECT_THAT(channels(2, 8, 1e9, {"host.nccl.version=2.8"}), within(0.01, 1));
  EXPECT_THAT(channels(10, 8, 1e9, {"host.nccl.version=2.18"}), within(0.01, 2));
  EXPECT_THAT(channels(10, 8, 1e9, {"host.nccl.channels_per_peer=4"}), within(0.01, 4));
  // In a node the ranks divide 32, until a channel's part passes 16 MiB.
  EXPECT_THAT(channels(1, 8, 32 << 20), within(0.01, 4));
  EXPECT_THAT(channels(1, 4, 32 << 20), within(0.01, 8));
  EXPECT_THAT(channels(1, 8, 256 << 20), within(0.01, 16));
  EXPECT_THAT(channels(1, 8, 1 << 30), within(0.01, 32));
}

TEST(NcclSends, FillTheNicOfAnA100) {
  // NCCL gives its 25 GB/s two channels, on each of which it counts 14.
  const auto rate = [](const std::string& collective) {
    return simulate({"host.preset=dgx-a100", "fabric.topology=star", "fabric.hosts=2",
                     "network.header=0", "job.size=1600MB", "job.collective=" + collective})
        .algbw.value_or(0);
  };
  EXPECT_THAT(rate("sendrecv"), within(0.01, 25));
  EXPECT_THAT(rate("alltoall"), within(0.01, 2 * 25));  // half of it stays in the node
}

TEST(NcclSends, GetAThirdOfAGh200sNvlinks) {
  const Row row =
      simulate({"host.preset=gh200", "fabric.hosts=1", "job.collective=sendrecv", "job.size=4GB"});
  EXPECT_THAT(row.algbw.value_or(0), within(0.01, 6 * 20.6));
}

TEST(NcclSends, UseLlInANodeUpTo16KiB) {
  EXPECT_NEAR(us_on(1, 2, {"job.collective=sendrecv", "job.size=16KiB"}), 0.6, 0.01);
  EXPECT_NEAR(us_on(1, 2, {"job.collective=sendrecv", "job.size=17KiB"}), 3.4, 0.01);
}

TEST(NcclSends, KeepAnAlltoallOnItsRails) {
  const auto us = [](const std::string& oversubscription, const std::string& pxn) {
    return us_on(4, 4,
                 {"fabric.topology=rail", "fabric.hosts_per_leaf=4", "fabric.routing=spray",
                  "fabric.oversubscription=" + oversubscription, "host.nccl.pxn=" + pxn,
                  "job.collective=alltoall", "job.size=1600MB"});
  };
  // Each NIC carries 12 blocks of 100 MB. Without PXN, 9 of them change rail.
  EXPECT_THAT(us("1", "true"), within(0.01, 12 * 2000));
  EXPECT_THAT(us("4", "true"), within(0.01, 12 * 2000));
  EXPECT_THAT(us("4", "false"), within(0.01, 9 * 2000 * 4));
}

TEST(NcclSends, FillEveryNicBetweenNvlinkDomains) {
  // Of a rank's 96 blocks of 10 MB, 64 leave its domain.
  EXPECT_THAT(us_on(24, 4, {"host.nvlink_domain=8", "job.collective=alltoall", "job.size=960MB"}),
              within(0.02, 64 * 200));
}

TEST(NcclProxy, TakesEachMessageOfEachChannelInTurn) {
  const Overrides slow{"host.proxy_step=100us", "job.size=16KiB"};
  EXPECT_NEAR(us_on(16, 1, slow + Overrides{"job.collective=alltoall"}), (14 * 100) + 16, 1);
  const Overrides ring = slow + Overrides{"job.collective=allgather"};
  EXPECT_NEAR(us_on(16, 1, ring + Overrides{"job.algorithm=nccl-ring:protocol=ll128:channels=4"}),
              (((15 * 4) - 1) * 100) + 6, 1);
  // Simple's second slice is empty, and costs the same.
  EXPECT_THAT(us_on(16, 1, ring + Overrides{"job.algorithm=nccl-ring:protocol=simple:channels=4"}),
              within(0.02, 15 * 4 * 2 * 100));
}

TEST(NcclProxy, IsBlamedWhereItSetsThePace) {
  const Row row = simulate(shaped(
      4, 4,
      {"host.nvls=true", "job.algorithm=nccl-nvls", "job.size=64MiB", "host.proxy_step=100us"}));
  EXPECT_THAT(row.bottleneck, StartsWith("overhead per message"));
}

TEST(NcclChain, ForwardsLlAsItComesAndSimpleWhenItIsWhole) {
  const auto us = [](const std::string& protocol) {
    return us_on(1, 8,
                 {"job.collective=broadcast", "job.size=32KiB", "host.channel_bandwidth=10GB/s",
                  "job.algorithm=nccl-ring:channels=1:protocol=" + protocol});
  };
  EXPECT_NEAR(us("ll"), (7 * 0.6) + (((6 * 256) + 32768) / 4300.0), 0.01);
  EXPECT_NEAR(us("simple"), 7 * (3.4 + (32768 / 20000.0)), 0.01);
}

TEST(NcclRing, SpendsAStepOnTheChunkThatItDoesNotPassOn) {
  // Two fences, 1 MB into the peer at 20 GB/s, and the same out of its slots.
  EXPECT_NEAR(us_on(1, 2,
                    {"job.collective=allgather", "job.size=2MB", "host.channel_bandwidth=10GB/s",
                     "job.algorithm=nccl-ring:channels=1:protocol=simple"}),
              (2 * 3.4) + 50 + 50, 0.01);
}

TEST(NcclRing, CutsAShortVectorByTheRelease) {
  const auto chunks = [](const std::string& version) {
    return simulate(
               shaped(2, 8,
                      {"job.size=2KiB", "job.algorithm=nccl-ring", "host.nccl.version=" + version}))
               .messages.value_or(0) /
           30;
  };
  EXPECT_EQ(chunks("2.8"), 4);    // 64 threads of 8 B
  EXPECT_EQ(chunks("2.21"), 3);   // 96
  EXPECT_EQ(chunks("2.22"), 16);  // one for each rank
}

TEST(NcclRing, LeavesByAnotherNicWhereNvlinkWouldLimitIt) {
  const auto busbw = [](const Overrides& more) {
    return simulate(shaped(4, 8,
                           Overrides{"fabric.topology=rail", "fabric.hosts_per_leaf=4",
                                     "fabric.routing=spray", "fabric.oversubscription=4",
                                     "host.link_bandwidth=280GB/s", "job.size=16GB",
                                     "job.algorithm=nccl-ring:protocol=simple"} +
                               more))
        .busbw.value_or(0);
  };
  // Under PXN a GPU's NVLink carries all eight rings, and otherwise seven.
  EXPECT_THAT(busbw({"host.nccl.cross_nic=0"}), within(0.03, 280));
  EXPECT_THAT(busbw({}), within(0.03, 280 * 8.0 / 7));
  // Unless odd nodes swap their rings, each crosses the spines at a quarter of a NIC's rate.
  EXPECT_THAT(busbw({"host.nccl.cross_nic=1"}), within(0.03, 8 * 50 / 4.0));
}

TEST(NcclTree, LosesAHopWithEachChunkOfLl128) {
  // 100 chunks of 18 kB at 4 GB/s go up, and the last comes down.
  const double chunk_us = 4.5 + 1.9;
  EXPECT_THAT(us_on(1, 2,
                    {"job.size=1800kB", "host.channel_bandwidth=10GB/s",
                     "job.algorithm=nccl-tree:protocol=ll128:channels=1:chunk=18kB"}),
              within(0.01, (101 * chunk_us) + (2 * 1.9)));
}

TEST(NcclRing, KeepsANicBusyWithTheChannelsThatShareIt) {
  // The NIC takes 4 MB in 80 us, after a quarter of the 50 us in which the channels write them.
  EXPECT_NEAR(
      us_on(2, 1,
            {"job.collective=allgather", "job.size=7.5MB", "host.channel_bandwidth=18.75GB/s",
             "job.algorithm=nccl-ring:protocol=ll128:channels=4:chunk=1MB"}),
      (50 / 4.0) + 80 + 2 + 4 + 50, 0.1);
}

TEST(NcclRing, UsesEveryLinkOfGpusJoinedInPairs) {
  for (const int gpus : {3, 4, 5, 8}) {
    const Overrides job{"host.link_topology=pairwise", "host.link_bandwidth=300GB/s",
                        "job.size=16GB", "job.algorithm=nccl-ring"};
    EXPECT_THAT(simulate(shaped(1, gpus, job)).busbw.value_or(0), within(0.02, 300)) << gpus;
  }
}

TEST(NcclSlots, LetNobodyWorkFarAheadOfALateRank) {
  const auto cost_us = [](const std::string& algorithm) {
    const Overrides job{"fabric.hosts=8", "fabric.topology=rail", "host.preset=dgx-h100",
                        "job.size=1GiB", "job.algorithm=" + algorithm};
    return time_us(job + Overrides{"job.arrival.pattern=last-late", "job.arrival.skew=4ms"}) -
           time_us(job);
  };
  // In a ring the late rank has as much to send as any other.
  EXPECT_NEAR(cost_us("nccl-ring"), 4000, 1);
  // Under NVLSTree the proxies of the inner nodes set the pace, at 8 channels times 1.5 us a chunk.
  // Those of nodes 3 and 5 get the least done meanwhile. A stalled node leaves 8 chunks in its
  // parent's slots, and has taken 5 more from each child. So node 3 sends 8 to the late root, and
  // in the other tree 8 + 5 + 8 + 1 through node 2 towards node 4, which waits for the late side.
  EXPECT_NEAR(cost_us("nccl"), 4000 - (30 * 8 * 1.5), 2 * 8 * 1.5);
}

TEST(NcclWithoutGpudirect, PassesThroughHostMemoryAndLacksLl128) {
  const Overrides off{"host.nccl.gpudirect=false"};
  const Overrides job{"job.collective=sendrecv", "job.size=1GB", "host.memory_bandwidth=40GB/s"};
  EXPECT_THAT(us_on(2, 1, job), within(0.01, 20'000));
  // What a host sends and what it receives are each written and read.
  EXPECT_THAT(us_on(2, 1, job + off), within(0.01, 4 * 25'000));
  EXPECT_THAT(choice_on(4, 8, {"job.size=8MiB"}), HasSubstr("protocol=ll128"));
  EXPECT_THAT(choice_on(4, 8, off + Overrides{"job.size=8MiB"}),
              testing::Not(HasSubstr("protocol=ll128")));
  EXPECT_THAT(choice_on(4, 8, off + Overrides{"job.size=8", "host.nccl.plugin=aws"}),
              HasSubstr("protocol=simple"));
}

TEST(NcclSearch, DoublesChannels) {
  const auto ring = [](int hosts, int gpus, const std::string& more) {
    return choice_on(hosts, gpus, {"job.size=1GiB", "job.algorithm=nccl-ring", more});
  };
  EXPECT_THAT(ring(2, 4, "host.gpu=hopper"), HasSubstr("channels=16:"));     // 4 x 48 -> 8 x 24
  EXPECT_THAT(ring(2, 8, "host.gpu=hopper"), HasSubstr("channels=16:"));     // 8 x 48 stay
  EXPECT_THAT(ring(2, 6, "host.gpu=hopper"), HasSubstr("channels=24:"));     // 6 x 48 run fourfold
  EXPECT_THAT(ring(1, 8, "host.gpu=blackwell"), HasSubstr("channels=32:"));  // 8 x 90 -> 16 x 45
  EXPECT_THAT(ring(1, 8, "host.gpu=volta"), HasSubstr("channels=12:"));      // 3 x 40 -> 6 x 20
  EXPECT_THAT(ring(2, 8, "host.nccl.channels=4"), HasSubstr("channels=4:"));
}

// Each boundary is where two of the lines in that release's tuning.cc cross.
TEST(NcclChoice, FollowsTheReleaseTheCpuAndThePlugin) {
  const auto changes_at = [](int hosts, double megabytes, const std::string& from,
                             const std::string& to, const std::string& site) {
    for (const auto& [share, protocol] : {std::pair{0.98, from}, {1.02, to}}) {
      EXPECT_THAT(
          choice_on(hosts, 8,
                    {"host.gpu=ampere", "fabric.bandwidth=25GB/s", site, "job.algorithm=nccl-ring",
                     fmt::format("job.size={:.0f}kB", megabytes * share * 1000)}),
          StartsWith("nccl-ring:protocol=" + protocol + ":"))
          << site;
    }
  };
  // 10.2 us + 1.75 n / 58.75 GB/s against 36.6 us + 1.75 n / 202.8 GB/s.
  changes_at(1, 1.249, "ll", "ll128", "host.nccl.version=2.8");
  // LL128 has 160 GB/s and Simple 192. Their latencies are 283 and 819 us,
  changes_at(8, 261.6, "ll128", "simple", "host.nccl.cpu=intel");
  // 294 and 1,227 us where posting takes twice as long,
  changes_at(8, 455, "ll128", "simple", "host.nccl.cpu=amd");
  // and 1,333 and 3,759 us behind the plugin.
  changes_at(8, 1183, "ll128", "simple", "host.nccl.plugin_latency=75us");
}

TEST(NcclPat, TakesLogarithmicStepsWithOneGpuANode) {
  for (const char* collective : {"job.collective=allgather", "job.collective=reduce-scatter"}) {
    EXPECT_THAT(choice_on(16, 1, {collective, "job.size=64"}), StartsWith("nccl-pat"));
    EXPECT_NEAR(us_on(16, 1, {collective, "job.size=64"}), (4 * (2 + 14)) + (15 * 2.8), 0.1);
    EXPECT_THAT(choice_on(16, 1, {collective, "job.size=64", "host.nccl.version=2.22"}),
                StartsWith("nccl-ring"));
    EXPECT_THAT(choice_on(8, 2, {collective, "job.size=64"}), StartsWith("nccl-ring"));
  }
}

TEST(NcclNvls, ShortensItsChunkByTheNodes) {
  const auto nvls = [](int hosts, const std::string& size) {
    return choice_on(hosts, 8, {"host.nvls=true", "job.algorithm=nccl-nvls", "job.size=" + size});
  };
  // One chunk of 128 KiB for each of 16 channels and 8 heads makes 16 MiB.
  EXPECT_THAT(nvls(1, "1GiB"), HasSubstr("chunk=128KiB"));
  EXPECT_THAT(nvls(1, "64MiB"), HasSubstr("chunk=64KiB"));
  EXPECT_THAT(nvls(2, "64MiB"), HasSubstr("chunk=128KiB"));
  EXPECT_THAT(nvls(2, "32MiB"), HasSubstr("chunk=64KiB"));
  EXPECT_THAT(nvls(2, "4MiB"), HasSubstr("chunk=32KiB"));
  EXPECT_THAT(nvls(4, "1GiB"), HasSubstr("chunk=64KiB"));
}

TEST(NcclNvls, IsNotChosenForBytesOrBeforeItsRelease) {
  const Overrides job{"host.nvls=true", "job.size=1GiB"};
  EXPECT_THAT(choice_on(1, 8, job), StartsWith("nccl-nvls"));
  EXPECT_THAT(choice_on(1, 8, job + Overrides{"job.type=int8"}), StartsWith("nccl-ring"));
  EXPECT_THAT(choice_on(1, 8, job + Overrides{"host.nccl.version=2.16"}), StartsWith("nccl-ring"));
}

TEST(NcclCollnet, CrossesTheNetworkOnceOnAnyNumberOfNodes) {
  const Overrides sharp{"fabric.sharp=true", "host.nvls=true"};
  for (const int hosts : {2, 5, 32}) {
    for (const auto& [inside, hops_us] :
         {std::pair{"chain", 2 * 3 * 3.4}, {"direct", 2 * 3.4}, {"nvls", 2 * 8.3}}) {
      const Overrides job =
          sharp + Overrides{fmt::format("job.algorithm=nccl-collnet:inside={}", inside)};
      EXPECT_NEAR(us_on(hosts, 4, job + Overrides{"job.size=16"}), hops_us + 2 + 14, 0.01);
      // The vector passes each of the four NICs' share once.
      EXPECT_THAT(us_on(hosts, 4, job + Overrides{"job.size=256MB"}),
                  within(0.02, hops_us + 16 + (256e6 / 4 / 50e3)))
          << inside << " on " << hosts;
    }
  }
  EXPECT_THAT(choice_on(32, 4, sharp + Overrides{"job.size=64MB"}), StartsWith("nccl-collnet"));
  EXPECT_THAT(choice_on(32, 4, sharp + Overrides{"job.size=64MB", "host.nccl.collnet=false"}),
              testing::Not(StartsWith("nccl-collnet")));
  EXPECT_THAT(simulate(shaped(2, 4, {"job.algorithm=nccl-collnet", "job.size=8"})).reason,
              HasSubstr("fabric.sharp"));
}

}  // namespace
}  // namespace collsim
