// The default, with its shortcuts, against `exact: true` on random scenarios.
// COLLSIM_SHORTCUT_SCENARIOS=N runs N of them, and COLLSIM_RANDOM_FIRST=I starts at number I.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/support/random_overrides.hpp"
#include "tests/support/within.hpp"
#include "topologies/topology.hpp"

namespace collsim {
namespace {

/// Large enough for long loops and for hosts that are alike, and small enough to simulate exactly.
class RepetitiveScenario : public RandomOverrides {
 public:
  explicit RepetitiveScenario(std::uint64_t number) : RandomOverrides(number, "shortcuts") {
    has_packets_ = chance(0.06);
    const double kind = random.uniform();
    if (kind > 0.96 && !has_packets_) {
      draw_sharded_model();
      return;
    }
    const bool is_workload = kind < 0.3;
    draw_cluster(is_workload);
    if (is_workload) {
      chance(0.7) ? draw_model() : draw_operations();
    } else if (kind < 0.4 && hosts_ >= 4) {
      draw_jobs();
    } else {
      draw_collective();
    }
    if (chance(0.08)) {
      set("background.load", "0.1");
      set("job.size", 1 << 20);
    }
    if (chance(0.15)) draw_fault();
  }

 private:
  int pick(const std::vector<int>& values) {
    return values[random.below(static_cast<int>(values.size()))];
  }
  int divisor_of(int whole, int most) {
    int part = 1 + random.below(most);
    while (whole % part != 0) --part;
    return part;
  }
  /// Half are powers of two.
  std::int64_t size_up_to(int log2) {
    const double exponent = 12 + (random.uniform() * ((has_packets_ ? 20 : log2) - 12));
    return std::llround(std::exp2(chance(0.5) ? std::round(exponent) : exponent));
  }

  void draw_cluster(bool is_workload) {
    has_gpus_ = chance(0.75);
    per_host_ = has_gpus_ ? pick({1, 2, 4, 8}) : pick({1, 1, 2, 3});
    const int most_ranks = has_packets_ ? 12 : 72;
    hosts_ = is_workload ? pick({2, 4, 8}) : 2 + random.below(std::max(1, most_ranks / per_host_));
    set("fabric.hosts", hosts_);
    const std::string topology =
        choose("fabric.topology", {"star", "leaf-spine", "fat-tree", "rail", "rail", "dragonfly"});
    if (topology == "leaf-spine" || topology == "rail")
      set("fabric.hosts_per_leaf", pick({2, 4, 8}));
    if (topology != "star") set("fabric.oversubscription", pick({1, 1, 1, 2, 4}));
    choose_any("fabric.routing");
    choose("fabric.bandwidth", {"100G", "200G", "400G"});
    choose("fabric.latency", {"300ns", "1us", "1us", has_packets_ ? "2us" : "100us"});
    choose("host.preset",
           has_gpus_ ? Texts{"dgx-h100", "dgx-a100", "gh200"} : Texts{"ideal", "cpu"});
    set("host.ranks", per_host_);
    set("host.nics", chance(0.5) ? per_host_ : divisor_of(per_host_, per_host_));
    choose("job.placement", {"packed", "packed", "random"});
    if (!has_packets_) return;
    set("network.model", "packet");
    set("network.recovery", "selective");
  }

  void draw_collective() {
    if (chance(0.4)) {
      choose_any("job.algorithm");
    } else {
      choose("job.algorithm",
             has_gpus_ ? Texts{"nccl", "nccl-ring", "nccl-tree", "hierarchical"} : Texts{"ring"});
    }
    choose_any("job.collective");
    if (chance(0.6)) set("job.collective", "allreduce");
    set("job.size", size_up_to(hosts_ * per_host_ > 20 ? 28 : 31));
    if (chance(0.2)) set("job.ranks", (hosts_ * per_host_) - random.below(per_host_));
    if (chance(0.4)) {
      choose("job.arrival.pattern", {"random", "first-late", "last-late", "ascending"});
      choose("job.arrival.skew", {"20us", "300us", "10ms"});
    }
    if (has_packets_ || chance(0.15)) set("job.iterations", has_packets_ ? 9 : 3);
    if (!has_packets_ && chance(0.2)) {
      set("job.timing", "queued");
      set("job.size", size_up_to(24));
    }
  }

  void draw_model() {
    const int tensor = divisor_of(per_host_, 8);
    const int stages = divisor_of(hosts_ * per_host_ / tensor, 4);
    const int replicas = hosts_ * per_host_ / tensor / stages;
    set("workload.model", fmt::format("{{parameters: {}M, layers: {}, sequence: {}}}",
                                      has_packets_ ? 1 : pick({30, 100, 300}), pick({4, 6}),
                                      has_packets_ ? 64 : pick({512, 4096})));
    set("workload.parallelism", fmt::format("{{tensor: {}, pipeline: {}, expert: {}}}", tensor,
                                            stages, chance(0.5) ? 1 : divisor_of(replicas, 8)));
    set("workload.batch", replicas * pick({1, 4, 12}));
    choose("workload.sharded_optimizer", {"true", "false"});
    choose("workload.bucket", has_packets_ ? Texts{"256KiB"} : Texts{"8MiB", "25MiB", "100MiB"});
    draw_compute();
  }

  /// Today's parallelism, whose calls overlap each other, on fabrics where they meet.
  void draw_sharded_model() {
    const int hosts = pick({2, 4});
    const int tensor = pick({2, 4, 8});
    const int stages = pick({1, 1, 2});
    const int replicas = hosts * 8 / tensor / stages;
    const int experts = pick({1, 1, std::min(replicas, 4)});
    const int zero = stages > 1 ? pick({0, 1}) : pick({0, 1, 2, 3});
    choose("host.preset", {"dgx-h100", "dgx-a100"});
    set("fabric", fmt::format("{{hosts: {}, hosts_per_leaf: 2, oversubscription: {}}}", hosts,
                              pick({1, 1, 2, 4})));
    choose("fabric.topology", {"rail", "leaf-spine"});
    choose("fabric.routing", {"adaptive", "ecmp"});
    choose("fabric.bandwidth", {"100G", "400G"});
    choose("job.placement", {"packed", "random"});
    set("job.algorithm", "nccl");
    set("workload.model",
        fmt::format("{{layers: {}, hidden: 2048, sequence: {}}}", 2 * stages, pick({2048, 8192})));
    set("workload.parallelism",
        fmt::format("{{tensor: {}, pipeline: {}, virtual_stages: {}, expert: {}}}", tensor, stages,
                    pick({1, stages}), experts));
    set("workload.batch", replicas * stages * pick({1, 2, 4}));
    set("workload.zero", zero);
    choose("workload.sequence_parallel", {"true", "false"});
    choose("workload.jitter", {"0", "1%"});
    if (zero == 1) choose("workload.parameter_overlap", {"true", "false"});
    if (experts > 1) choose("workload.expert_overlap", {"true", "false"});
  }

  void draw_operations() {
    set("workload.operations.0.name", "work");
    choose("workload.operations.0.compute", {"100us", "5ms"});
    for (int index = 1; index <= 2; ++index) {
      const auto key = [index](const char* name) {
        return fmt::format("workload.operations.{}.{}", index, name);
      };
      choose(key("collective"), {"allreduce", "allreduce", "allgather", "alltoall", "broadcast"});
      const std::int64_t size = size_up_to(27);
      set(key("size"), size);
      set(key("bucket"), size / pick({1, 3, 16}));
      if (chance(0.5)) set(key("during"), "work");
      if (per_host_ > 1 && chance(0.5)) choose(key("groups"), {"hosts", "rails"});
    }
    draw_compute();
  }

  void draw_compute() {
    choose("workload.jitter", {"0", "1%", "10%"});
    if (chance(0.2)) {
      set("workload.slow_ranks", "[1]");
      set("workload.slow_factor", 1.5);
    }
    choose("job.algorithm", has_gpus_ ? Texts{"nccl", "nccl", "auto"} : Texts{"auto", "ring"});
  }

  void draw_jobs() {
    choose("job.placement", {"packed", "scattered"});
    for (int index = 0; index < 2; ++index) {
      const auto key = [index](const char* name) { return fmt::format("jobs.{}.{}", index, name); };
      set(key("ranks"), hosts_ / 2 * per_host_);
      set(key("size"), size_up_to(26));
      set(key("iterations"), pick({1, 6}));
      choose(key("algorithm"), {"ring", "rabenseifner", has_gpus_ ? "nccl" : "direct"});
      choose(key("start"), {"0", "0", "300us"});
    }
  }

  void draw_fault() {
    const Fabric fabric = plan_fabric(make_scenario(overrides).point(0)).build();
    const Link& link = fabric.link(random.below(static_cast<int>(fabric.links().size())));
    set("faults.0.link", fabric.name(link.from) + "-" + fabric.name(link.to));
    set("faults.0.bandwidth", "25G");
    if (chance(0.5)) return;
    choose("faults.0.at", {"10us", "1ms"});
    if (chance(0.5)) set("faults.0.duration", "500us");
  }

  bool has_packets_ = false;
  bool has_gpus_ = false;
  int hosts_ = 0;
  int per_host_ = 0;
};

struct Agreement {
  int compared = 0;
  int shortened = 0;
  double worst = 0;
};

void compare_with_exact(const Row& quick, const Row& exact, Agreement& agreement) {
  ASSERT_EQ(quick.status, exact.status) << quick.reason << exact.reason;
  ASSERT_NE(quick.status, status::failed) << quick.reason;
  if (quick.status != status::ok) return;
  for (const auto field :
       {&Row::time_us, &Row::after_last_arrival_us, &Row::mean_rank_us, &Row::total_us}) {
    const double truth = (exact.*field).value_or(0);
    EXPECT_THAT((quick.*field).value_or(0), within(0.02, truth));
    if (truth > 0)
      agreement.worst =
          std::max(agreement.worst, std::abs(((quick.*field).value_or(0) / truth) - 1));
  }
  EXPECT_EQ(quick.messages, exact.messages);
  EXPECT_EQ(quick.bytes_sent, exact.bytes_sent);
  ++agreement.compared;
  if (2 * quick.simulated_messages.value_or(0) < exact.simulated_messages) ++agreement.shortened;
}

TEST(Shortcuts, AgreeWithTheExactRunOnRandomScenarios) {
  const std::uint64_t first = from_environment("COLLSIM_RANDOM_FIRST", 0);
  const std::uint64_t count = from_environment("COLLSIM_SHORTCUT_SCENARIOS", 300);
  Agreement agreement;
  for (std::uint64_t number = first; number < first + count; ++number) {
    const Overrides scenario = RepetitiveScenario(number).overrides;
    SCOPED_TRACE("collsim run /dev/null '" + join(scenario, "' '") + "' exact=false,true");
    const std::vector<Row> quick = simulate_all(scenario);
    const std::vector<Row> exact = simulate_all(scenario + Overrides{"exact=true"});
    ASSERT_EQ(quick.size(), exact.size());
    for (std::size_t row = 0; row < quick.size(); ++row)
      compare_with_exact(quick[row], exact[row], agreement);
  }
  fmt::print("{} rows compared, {} of them with under half the messages simulated; worst {:.2f}%\n",
             agreement.compared, agreement.shortened, 100 * agreement.worst);
  EXPECT_GT(agreement.compared, count / 2);
  EXPECT_GT(agreement.shortened, agreement.compared / 5);
}

}  // namespace
}  // namespace collsim
