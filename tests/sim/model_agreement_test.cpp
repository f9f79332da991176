// The flow model against the packet model, on random scenarios with default settings.
// COLLSIM_AGREEMENT_SCENARIOS=N runs N of them, and COLLSIM_RANDOM_FIRST=I starts at number I.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>

#include "tests/support/random_overrides.hpp"
#include "topologies/topology.hpp"

namespace collsim {
namespace {

/// A collective on a lossless fabric, with one disturbance or none.
class CongestedScenario : public RandomOverrides {
 public:
  explicit CongestedScenario(std::uint64_t number) : RandomOverrides(number, "agreement") {
    const std::string topology =
        choose("fabric.topology", {"leaf-spine", "leaf-spine", "fat-tree", "dragonfly"});
    choose("fabric.hosts", {"16", "24", "32"});
    if (topology == "leaf-spine") {
      choose("fabric.hosts_per_leaf", {"4", "8"});
      choose("fabric.oversubscription", {"1", "1", "2"});
    }
    choose("fabric.bandwidth", {"100G", "200G", "400G"});
    const std::string transport =
        choose("network.transport", {"roce", "roce", "infiniband", "infiniband", "slingshot"});
    if (transport == "roce" && chance(0.3)) set("network.congestion_control", "none");
    if (chance(0.5)) choose("fabric.routing", {"ecmp", "spray", "adaptive"});
    choose("job.placement", {"packed", "random"});
    choose("job.size", {"2MiB", "4MiB", "8MiB"});
    draw_job();
    draw_disturbance();
  }

 private:
  void draw_job() {
    const std::string collective =
        choose("job.collective", {"allreduce", "allreduce", "allgather", "alltoall", "gather"});
    if (collective == "allreduce") {
      choose("job.algorithm", {"ring", "rabenseifner"});
    } else {
      set("job.algorithm", collective == "allgather" ? "ring" : "direct");
    }
  }

  void draw_disturbance() {
    const int kind = random.below(6);
    if (kind == 0) {
      choose("background.load", {"5%", "10%", "20%"});
      choose("background.pattern", {"uniform", "uniform", "permutation", "incast"});
    } else if (kind == 1) {
      choose("neighbour.collective", {"incast", "incast", "alltoall", "allreduce"});
      choose("neighbour.placement", {"interleaved", "random", "apart"});
    } else if (kind == 2) {
      choose("fabric.latency", {"10us", "50us"});
    } else if (kind == 3) {
      draw_fault();
    }
    // The two models meet other traffic at other moments, so single calls differ by chance.
    if (kind <= 1) overrides.insert(overrides.end(), {"job.iterations=7", "job.average=mean"});
  }

  void draw_fault() {
    const Fabric fabric = plan_fabric(make_scenario(overrides).point(0)).build();
    const Link& link = fabric.link(random.below(static_cast<int>(fabric.links().size())));
    set("faults.0.link", fabric.name(link.from) + "-" + fabric.name(link.to));
    if (chance(0.4)) {
      set("faults.0.bandwidth", "25G");
      return;
    }
    choose("faults.0.at", {"0", "20us"});
    if (chance(0.7)) choose("faults.0.duration", {"5ms", "2s", "60s"});
  }
};

TEST(Models, AgreeOnRandomScenarios) {
  const std::uint64_t first = from_environment("COLLSIM_RANDOM_FIRST", 0);
  const std::uint64_t count = from_environment("COLLSIM_AGREEMENT_SCENARIOS", 100);
  int close = 0;
  int far = 0;
  for (std::uint64_t number = first; number < first + count; ++number) {
    const Overrides scenario = CongestedScenario(number).overrides;
    const std::string command = "collsim run /dev/null " + join(scenario, " ");
    const Row flow = simulate(scenario);
    const Row packet = simulate(scenario + Overrides{"network.model=packet"});
    EXPECT_EQ(flow.status, packet.status) << command << "\n" << flow.reason << packet.reason;
    const double ratio = packet.time_us.value_or(1) / flow.time_us.value_or(1);
    const double factor = std::max(ratio, 1 / ratio);
    close += factor <= 1.25 ? 1 : 0;
    far += factor > 2 ? 1 : 0;
    if (factor > 1.25) fmt::print("{:.2f} times under packet: {}\n", ratio, command);
  }
  fmt::print("Of {}, {} agree within 25%, and {} differ by more than twice\n", count, close, far);
  // The models agree in nine of ten, not more. So a sample may be three binomial standard
  // deviations below that.
  const auto size = static_cast<double>(count);
  EXPECT_GE(close, (0.9 * size) - (3 * std::sqrt(0.9 * 0.1 * size)));
  EXPECT_LE(far, 0.02 * size);
}

}  // namespace
}  // namespace collsim
