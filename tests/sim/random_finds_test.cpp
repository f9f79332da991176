// What random scenarios have found, written out, since their numbers shift with the registries.

#include <gmock/gmock.h>

#include "study/sweeps/sweep.hpp"
#include "tests/support/simulate.hpp"

namespace collsim {
namespace {

Result result_of_words(const std::string& words) {
  Result only;
  Sweep(make_scenario(split(words, ' ')))
      .run({.limits = {Time::from_us(60e6), {}}, .explain = true},
           [&only](const Result& result) { only = result; });
  return only;
}

TEST(RandomFinds, AcknowledgementsDoNotStarveAPausedNicsData) {
  const Result result = result_of_words(
      "seed=20030 fabric.topology=rail fabric.hosts=6 fabric.hosts_per_leaf=2 fabric.latency=10us "
      "host.preset=dgx-h100 host.ranks=1 host.nics=2 network.model=packet fabric.routing=static "
      "background.load=0.3 background.pattern=permutation background.flow_size=32KiB "
      "network.buffer=64KiB network.timeout=500us job.collective=broadcast job.algorithm=nccl "
      "job.size=80 job.type=int8 job.arrival.pattern=descending job.arrival.skew=30us "
      "job.iterations=2 job.warmup=1 faults.0.link=leaf1-spine1 faults.0.bandwidth=1G");
  EXPECT_NE(result.row.status, status::failed) << result.row.reason;
}

TEST(RandomFinds, ASlowLinkThatPacketsAvoidIsNotOverfull) {
  const Result result = result_of_words(
      "fabric.hosts=4 fabric.hosts_per_leaf=2 network.model=packet network.transport=infiniband "
      "fabric.routing=adaptive job.collective=alltoall job.algorithm=direct job.size=16MiB "
      "faults.0.link=leaf0-spine0 faults.0.bandwidth=10G");
  // Half of the traffic would fill it several times. Packets keep it busy, and no more.
  const std::vector<LinkUse> links = result.explanation.value_or(Explanation{}).links;
  ASSERT_FALSE(links.empty());
  EXPECT_THAT(links.front().load, testing::AllOf(testing::Gt(0.7), testing::Le(1)));
}

}  // namespace
}  // namespace collsim
