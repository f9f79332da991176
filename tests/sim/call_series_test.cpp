// job.timing: calls that follow each other back to back.

#include <gmock/gmock.h>

#include "tests/support/simulate.hpp"

namespace collsim::call_series_test {
namespace {

/// A byte takes a nanosecond, and a message 2 us more.
const Overrides star{"fabric.topology=star", "fabric.bandwidth=8Gbps", "network.header=0B"};
const Overrides gpus =
    star + Overrides{"host.gpu=hopper", "host.kernel_launch=3us",  "host.kernel_sync=10us",
                     "fabric.hosts=2",  "job.collective=sendrecv", "job.algorithm=nccl",
                     "job.size=1000B"};
const Overrides every_call{"exact=true"};

TEST(CallSeries, QueuedCallsPayTheWaitOnceAndTakeTheLongerOfCpuAndGpu) {
  const double kernel = time_us(gpus) - 10;
  for (const Overrides& way : {Overrides{}, every_call}) {
    const Overrides series = gpus + way + Overrides{"job.calls=10"};
    const Overrides slow_cpu = series + Overrides{"host.call_issue=50us"};
    EXPECT_NEAR(time_us(slow_cpu + Overrides{"job.timing=blocking"}), kernel + 10, 1e-3);
    EXPECT_NEAR(time_us(slow_cpu + Overrides{"job.timing=graph"}), kernel + 1, 1e-3);
    EXPECT_NEAR(time_us(slow_cpu + Overrides{"job.timing=queued"}), ((9 * 50) + kernel + 10) / 10,
                1e-3);
    EXPECT_NEAR(time_us(slow_cpu + Overrides{"job.timing=queued", "job.gpus_per_thread=2"}),
                ((9 * 100) + kernel + 10) / 10, 1e-3);
    EXPECT_NEAR(time_us(series + Overrides{"job.timing=queued", "host.call_issue=1us"}), kernel + 1,
                1e-3);
  }
}

TEST(CallSeries, BroadcastsFollowEachOtherDownAChain) {
  // The first call takes 15 hops of 3 us, and each further one arrives a hop later.
  const Row row = simulate(star + Overrides{"fabric.hosts=16", "job.collective=broadcast",
                                            "job.algorithm=tree:shape=chain:segments=1",
                                            "job.size=1000B", "job.timing=blocking"});
  EXPECT_NEAR(row.time_us.value_or(0), ((15 * 3) + (19 * 3)) / 20.0, 0.01);
  EXPECT_EQ(row.messages, 15);
}

TEST(CallSeries, ALateRankIsPaidForOnce) {
  const Overrides series = gpus + Overrides{"job.timing=graph", "job.calls=10"};
  EXPECT_NEAR(time_us(series + Overrides{"job.arrival.skew=1ms"}), time_us(series) + 100, 0.5);
}

TEST(CallSeries, AFewCallsGiveTheTimeOfAll) {
  for (const std::string collective :
       {"allreduce", "allgather", "alltoall", "broadcast", "reduce", "sendrecv"}) {
    for (const std::string size : {"1KiB", "4MiB"}) {
      const Overrides job{"host.preset=dgx-a100", "fabric.hosts=2", "job.timing=queued",
                          "job.collective=" + collective, "job.size=" + size};
      EXPECT_NEAR(time_us(job) / time_us(job + every_call), 1, 0.02) << collective << " " << size;
    }
  }
}

TEST(CallSeries, AWorkloadHasNone) {
  EXPECT_THROW(simulate_file("workloads/horovod.yaml", {"job.timing=queued"}), InputError);
}

}  // namespace
}  // namespace collsim::call_series_test
