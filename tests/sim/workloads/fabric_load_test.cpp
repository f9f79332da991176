#include "sim/importers/training/fabric_load.hpp"

#include <gmock/gmock.h>

#include "models/links/faults.hpp"
#include "sim/run/job_mix.hpp"
#include "tests/support/simulate.hpp"
#include "tests/support/within.hpp"

namespace collsim::fabric_load_test {
namespace {

/// Two leaves of two hosts, each with two ranks and two NICs of 1 GB/s. A leaf's uplinks carry
/// 1 GB/s in all.
const Overrides two_leaves{"fabric={hosts: 4, hosts_per_leaf: 2, oversubscription: 4}",
                           "fabric={bandwidth: 8G, routing: spray}", "host={ranks: 2, nics: 2}",
                           "network.header=0",
                           "workload.model={layers: 2, hidden: 1024, experts: 8}"};

/// The seconds for each GB of the operation's first call, in the stage of this rank.
double load_of(const std::string& name, const Overrides& more, int rank = 0) {
  const Experiment experiment(make_scenario(two_leaves + more).point(0));
  const Fabric fabric = experiment.build_fabric();
  LiveFabric live(fabric, routing_of(experiment.settings), {});
  Faults(experiment.settings, fabric).apply_standing(live);
  training::FabricLoad load(experiment.settings, live, experiment.host,
                            {experiment.jobs->hosts(fabric, {}).front()});
  const JobGraph& graph = *experiment.jobs->own().graph();
  for (const JobGraph::Call& call : graph.calls) {
    const JobGraph::Operation& operation = graph.operations[call.operation];
    if (operation.name != name || (operation.is_one_way && operation.groups[0][1] != rank))
      continue;
    return load.seconds(graph, call, rank) * 1e9 / (operation.element_size * call.count).real();
  }
  return -1;
}

TEST(FabricLoad, ARingLeavesALeafOnceForEachRunOfItsHosts) {
  EXPECT_THAT(load_of("gradients", {"workload.zero=1"}), within(1e-6, 7.0 / 8));
  EXPECT_THAT(load_of("gradients", {"workload.zero=0"}), within(1e-6, 2 * 3.0 / 4));
  EXPECT_THAT(load_of("gradients", {"workload.zero=1", "job.placement=[0, 2, 1, 3]"}),
              within(1e-6, 2 * 7.0 / 8));
}

TEST(FabricLoad, TheGroupsOfAStageAddUp) {
  EXPECT_THAT(load_of("gradients", {"workload.zero=1", "workload.parallelism.tensor=2"}),
              within(1e-6, 2 * 3.0 / 4));
  const Overrides pipeline{"workload.zero=1", "workload.parallelism.pipeline=2"};
  // Four handovers take turns.
  EXPECT_THAT(load_of("pipeline", pipeline, 4), within(1e-6, 4.0 / 2));
  EXPECT_EQ(load_of("gradients", pipeline), 0);
}

TEST(FabricLoad, HalfOfAnAlltoallCrossesBetweenTwoLeaves) {
  EXPECT_THAT(load_of("experts", {"workload.parallelism.expert=8"}), within(1e-6, 4 * 0.5));
}

TEST(FabricLoad, SwitchesThatReducePassOnOneVector) {
  EXPECT_THAT(load_of("gradients", {"workload.zero=0", "job.placement=[0, 2, 1, 3]",
                                    "host.preset=dgx-h100", "fabric.sharp=true"}),
              within(1e-6, 1));
}

TEST(FabricLoad, ASlowNicHoldsBackItsRail) {
  EXPECT_THAT(
      load_of("gradients", {"workload.zero=1", "faults.0={link: host1.0-leaf0, bandwidth: 0.8G}"}),
      within(1e-6, 10 * 7.0 / 8 / 2));
}

}  // namespace
}  // namespace collsim::fabric_load_test
