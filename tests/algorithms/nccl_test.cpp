#include <gmock/gmock.h>

#include "tests/support/simulate.hpp"
#include "tests/support/within.hpp"

namespace collsim {
namespace {

using testing::StartsWith;

const Overrides h100{"host.preset=dgx-h100", "fabric.bandwidth=400G", "fabric.topology=star",
                     "fabric.hosts=1",       "job.size=16GiB",        "job.algorithm=nccl"};

double busbw(const Overrides& overrides) {
  return simulate(h100 + overrides).busbw.value_or(0);
}

std::string selected(const Overrides& overrides) {
  return simulate(h100 + overrides).selected;
}

// Measured with nccl-tests on H100 by xxrjun/nccl-tests-cluster, at 16 GiB.
TEST(Nccl, MeetsMeasuredBandwidthsInOneHost) {
  EXPECT_THAT(busbw({"host.ranks=4", "job.algorithm=nccl-ring"}), within(0.15, 367.46));
  EXPECT_THAT(busbw({"host.ranks=4"}), within(0.15, 367.46));
  EXPECT_THAT(busbw({}), within(0.15, 482.27));
  EXPECT_THAT(busbw({"job.collective=allgather"}), within(0.15, 361.86));
  EXPECT_THAT(busbw({"job.collective=reduce-scatter"}), within(0.15, 364.76));
}

TEST(Nccl, ItsRingFillsEveryNicAndNoMore) {
  for (const std::string hosts : {"2", "3", "10"}) {
    const Overrides rails{"job.algorithm=nccl-ring", "fabric.topology=rail",
                          "fabric.hosts=" + hosts};
    EXPECT_THAT(busbw(rails), testing::AllOf(testing::Ge(300), testing::Le(400)));
    EXPECT_THAT(busbw(rails + Overrides{"host.nics=2"}), within(0.02, 2 * 50.0 * 4096 / 4158));
  }
}

TEST(Nccl, ItsProtocolsCarryTheirShareOfPayload) {
  const Overrides ideal{"host.preset=ideal", "fabric.hosts=4", "network.header=0",
                        "fabric.latency=0"};
  for (const auto& [name, share] :
       {std::pair{"ll", 0.5}, {"ll128", 120.0 / 128}, {"simple", 1.0}}) {
    EXPECT_THAT(busbw(ideal + Overrides{fmt::format("job.algorithm=nccl-ring:protocol={}", name)}),
                within(1e-3, 50 * share));
  }
}

TEST(Nccl, ATinyCallCostsALaunchAndItsHops) {
  const Overrides tiny = h100 + Overrides{"job.size=4", "fabric.hosts=2", "fabric.latency=5us",
                                          "host.kernel_hop=600ns"};
  // The block of rank 0 starts at rank 1. In 30 hops it leaves a host three times.
  EXPECT_NEAR(time_us(tiny + Overrides{"job.algorithm=nccl-ring"}), 6.6 + (27 * 0.6) + (3 * 12.1),
              0.2);
  // Up a chain of 8, across to the root's second GPU and on to its first; then back.
  EXPECT_NEAR(time_us(tiny + Overrides{"job.algorithm=nccl-tree"}), 6.6 + (2 * ((8 * 0.6) + 12.1)),
              0.2);
}

TEST(Nccl, ItsBuffersLimitALongLink) {
  // A channel has half its 4 MiB on the way, and the two trees have one channel each.
  const Row row =
      simulate(h100 + Overrides{"host.preset=ideal", "fabric.hosts=2", "fabric.latency=5ms",
                                "job.algorithm=nccl-tree:protocol=simple:channels=2"});
  EXPECT_THAT(row.algbw.value_or(0), within(0.01, 2 * 2.097152e-3 / 10e-3));
}

// Each boundary is where two of the lines in NCCL's tuning.cc cross.
TEST(Nccl, ChoosesAsNcclDoes) {
  const Overrides a100{"host.preset=dgx-a100", "fabric.bandwidth=200G"};
  // 15 us + 1.75 n / 87.7 GB/s against 40.6 us + 1.75 n / 220.8 GB/s: 2.13 MB.
  EXPECT_THAT(selected(a100 + Overrides{"job.size=2.1MB"}), StartsWith("nccl-ring:protocol=ll:"));
  EXPECT_THAT(selected(a100 + Overrides{"job.size=2.2MB"}),
              StartsWith("nccl-ring:protocol=ll128:"));
  // The latter against 56 us + 1.75 n / 240 GB/s: 24.3 MB.
  EXPECT_THAT(selected(a100 + Overrides{"job.size=24MB"}), StartsWith("nccl-ring:protocol=ll128:"));
  EXPECT_THAT(selected(a100 + Overrides{"job.size=25MB"}),
              StartsWith("nccl-ring:protocol=simple:channels=24"));
  EXPECT_THAT(selected(a100 + Overrides{"fabric.hosts=8", "job.size=8"}),
              StartsWith("nccl-tree:protocol=ll:channels=1:"));
  EXPECT_THAT(selected(a100 + Overrides{"fabric.hosts=8"}),
              StartsWith("nccl-ring:protocol=simple:channels=16:rails=8"));
  EXPECT_THAT(selected({}), StartsWith("nccl-nvls"));
  EXPECT_THAT(selected({"host.nvls=false"}), StartsWith("nccl-ring"));
  EXPECT_EQ(selected({"job.collective=alltoall"}), "nccl-p2p");
}

TEST(Nccl, RefusesWhatItCannotRun) {
  const Row row = simulate(h100 + Overrides{"host.preset=gh200", "job.algorithm=nccl-nvls"});
  EXPECT_EQ(row.status, status::inapplicable);
  EXPECT_THAT(row.reason, testing::HasSubstr("host.nvls"));
}

TEST(Nccl, ShortcutsMatchItsExactRunAndDoNotGrowWithTheSize) {
  for (const Overrides& cluster :
       {Overrides{"job.size=1GiB"},
        {"job.size=512MiB", "fabric.hosts=5", "host.ranks=2", "host.nics=1"},
        {"job.size=512MiB", "fabric.hosts=3", "host.ranks=4", "host.nics=4",
         "job.arrival.pattern=random", "job.arrival.skew=1ms"},
        {"job.size=512MiB", "fabric.hosts=6", "host.ranks=2", "host.nics=2",
         "fabric.topology=leaf-spine", "fabric.hosts_per_leaf=2", "fabric.oversubscription=2",
         "fabric.routing=spray", "job.placement=scattered"}}) {
    for (const auto& [algorithm, collective] : {std::pair{"nccl-ring", "allreduce"},
                                                {"nccl-ring:protocol=ll128", "allgather"},
                                                {"nccl-ring", "broadcast"},
                                                {"nccl-ring", "reduce"},
                                                {"nccl-tree", "allreduce"},
                                                {"nccl-nvls", "allreduce"}}) {
      const Overrides job = h100 + cluster +
                            Overrides{fmt::format("job.algorithm={}", algorithm),
                                      fmt::format("job.collective={}", collective)};
      SCOPED_TRACE(testing::PrintToString(job));
      EXPECT_THAT(
          time_us(job),
          within(0.02,
                 time_us(job + Overrides{fmt::format("job.algorithm={}:exact=true", algorithm)})));
      const auto simulated = [&job](const char* size) {
        return simulate(job + Overrides{size}).simulated_messages.value_or(0);
      };
      EXPECT_LT(simulated("job.size=128GiB"), 4 * simulated("job.size=8GiB"));
    }
  }
}

}  // namespace
}  // namespace collsim
