// Small runs stand in for NCCL on many nodes. The simulation of the whole job is the reference.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "common/base/quantity_text.hpp"
#include "tests/support/process.hpp"
#include "tests/support/simulate.hpp"
#include "validate/comparison/prediction.hpp"

namespace collsim {
namespace {

const Overrides many_hosts{"host.preset=dgx-h100",    "fabric.topology=rail",
                           "fabric.hosts=36",         "fabric.hosts_per_leaf=16",
                           "fabric.routing=adaptive", "host.nic_spread=0.02"};

struct BothWays {
  BothWays(Collective collective, const std::string& algorithm, Bytes size,
           const std::string& exact, const Overrides& more = {})
      : whole(simulate(many_hosts + more +
                       Overrides{fmt::format("job.collective={}", name_of(collective)),
                                 "job.algorithm=" + algorithm, "job.size=" + to_text(size),
                                 "job.timing=queued", "job.calls=3", exact})) {
    const Measurements runs{
        {.collective = collective,
         .algorithm = algorithm,
         .nodes = 36,
         .ranks = 36 * 8,
         .size = size,
         .statistic = Statistic::mean,
         .conditions = {{"job.timing", std::string("queued")}, {"job.calls", std::int64_t{3}}}}};
    predicted =
        Predictor{}(cluster_of(load_scenario("/dev/null", many_hosts + more)), runs).front();
  }

  double ratio() const { return predicted.time_us.value_or(0) / whole.mean_rank_us.value_or(0); }

  Row whole;
  Prediction predicted;
};

TEST(StandIns, GiveTheWholeJobsTimeFromAPartOfItsMessages) {
  using enum Collective;
  const std::vector<std::tuple<Collective, std::string, Bytes>> cases{
      {allreduce, "nccl-tree", {4 << 20}}, {allreduce, "nccl-nvls", {32 << 20}},
      {allreduce, "nccl-ring", {2 << 10}}, {reduce_scatter, "nccl", {1 << 20}},
      {broadcast, "nccl", {8 << 20}},      {alltoall, "nccl", {64 << 20}}};
  for (const auto& [collective, algorithm, size] : cases) {
    SCOPED_TRACE(fmt::format("{} by {}", name_of(collective), algorithm));
    const BothWays both(collective, algorithm, size, "exact=true");
    EXPECT_NEAR(both.ratio(), 1, 0.03);
    EXPECT_EQ(both.predicted.selected, both.whole.selected);
    EXPECT_LT(both.predicted.messages, both.whole.messages.value_or(0));
  }
}

TEST(StandIns, AreNotUsedWhereTheSpinesAreTheLimit) {
  const BothWays both(Collective::alltoall, "nccl", {256 << 20}, "exact=false",
                      {"fabric.oversubscription=4"});
  EXPECT_NEAR(both.ratio(), 1, 1e-9);
}

}  // namespace
}  // namespace collsim
