// What `auto` picks in a simulation.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "common/base/text.hpp"
#include "tests/support/auto_sample.hpp"

namespace collsim {
namespace {

/// 100 Gb/s, less a header of 62 B for each 4,096.
constexpr double payload_bytes_per_us = 12500.0 * 4096 / (4096 + 62);
/// The four links of 1 us from a host to one under another leaf.
constexpr double across_leaves_us = 4;

const Overrides by_auto{"job.algorithm=auto"};

TEST(AutoInASimulation, SendsASmallAlltoallInOneStep) {
  const double on_the_wire_us = 63 * (64 + 62) / 12500.0;
  EXPECT_LE(time_us({"fabric.hosts=64", "job.collective=alltoall", "job.size=4KiB"}),
            1.05 * (across_leaves_us + on_the_wire_us));
}

TEST(AutoInASimulation, KeepsALargeAllgatherClearOfHashCollisions) {
  EXPECT_LE(time_us({"fabric.hosts=64", "job.collective=allgather", "job.size=256MiB"}),
            1.05 * (256 << 20) / payload_bytes_per_us);
}

TEST(AutoInASimulation, SeesOversubscriptionWhereTheJobIsTooLargeForTrials) {
  // A ring sends one flow from each leaf. Recursive doubling would send 16 over 2 uplinks.
  EXPECT_LE(time_us({"fabric.hosts=1024", "fabric.oversubscription=8", "fabric.routing=spray",
                     "job.collective=allgather", "job.size=1GiB"}),
            1.05 * (1 << 30) / payload_bytes_per_us);
}

TEST(AutoInASimulation, SeesOversubscriptionInAWorkload) {
  const Overrides step{"fabric.hosts=32", "fabric.hosts_per_leaf=8", "fabric.oversubscription=8",
                       "fabric.routing=spray",
                       "workload.operations=[{name: a, collective: allgather, size: 64MiB}]"};
  EXPECT_LE(time_us(step), 1.05 * (64 << 20) / payload_bytes_per_us);
}

TEST(AutoInASimulation, HasNcclAmongItsCandidatesOnGpusOnly) {
  const Overrides one_host{"fabric.hosts=1", "job.size=1GiB", "host.preset=dgx-h100"};
  EXPECT_LE(time_us(one_host + by_auto),
            1.01 * time_us(one_host + Overrides{"job.algorithm=nccl"}));
  for (const char* other : {"job.algorithm=auto:native=true", "host.gpu=none"}) {
    EXPECT_THAT(simulate(one_host + by_auto + Overrides{other}).selected,
                testing::Not(testing::HasSubstr("nccl")));
  }
}

TEST(AutoInASimulation, IsWithinThirtyPerCentOfTheBestNameOnASample) {
  constexpr int cases = 40;
  std::vector<std::string> misses;
  for (int index = 0; index < cases; ++index) {
    const Overrides scenario = draw_auto_case(7, index, 8, 64);
    const Row picked = simulate(scenario + by_auto);
    const double time = picked.time_us.value_or(INFINITY);
    if (time > 1.3 * best_named_row(scenario).time_us.value_or(0))
      misses.push_back(join(scenario, " "));
    EXPECT_EQ(time_us(scenario + Overrides{"job.algorithm=" + picked.selected}), time)
        << "the trials left a trace in " << join(scenario, " ");
  }
  EXPECT_THAT(misses, testing::SizeIs(testing::Le(cases / 20)));
}

}  // namespace
}  // namespace collsim
