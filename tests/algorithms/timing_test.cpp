// What the algorithms cost in the simulator: against their own formulas, and against the textbook.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "algorithms/algorithm.hpp"
#include "common/scenario.hpp"
#include "models/hosts/host_keys.hpp"
#include "tests/algorithms/test_names.hpp"
#include "tests/support/algorithm_names.hpp"
#include "tests/support/simulate.hpp"

namespace collsim {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

/// Between two hosts: 2 us, and 50,000 bytes in each further one.
const Overrides one_switch{"fabric.topology=star", "fabric.bandwidth=50GB/s", "fabric.latency=1us",
                           "network.header=0"};
constexpr double hop_us = 2;
constexpr double bytes_per_us = 50e3;

/// Round figures, so that expected values can be worked out by hand.
const Overrides gpus{"host.gpu=hopper",
                     "host.nvls=true",
                     "fabric.sharp=true",
                     "host.post=300ns",
                     "host.nic_latency=1us",
                     "host.message_rate=1e8",
                     "host.rendezvous=8KiB",
                     "host.link_latency=1us",
                     "host.link_bandwidth=400GB/s",
                     "host.pcie_bandwidth=55GB/s",
                     "host.gpu_bandwidth=2000GB/s",
                     "host.kernel_launch=4us",
                     "host.kernel_sync=3us",
                     "host.copy_latency=5us",
                     "host.core_bandwidth=20GB/s",
                     "host.kernel_hop=600ns",
                     "host.proxy_hop=2us"};
const Overrides cores{
    "host.post=100ns",         "host.nic_latency=500ns",     "host.rendezvous=8KiB",
    "host.link_latency=300ns", "host.link_bandwidth=10GB/s", "host.core_bandwidth=20GB/s"};

struct Cluster {
  std::string name;
  Overrides host;
  int hosts;
  int ranks_per_host = 1;
  int nics = 1;

  Overrides overrides() const {
    return one_switch + host +
           Overrides{fmt::format("fabric.hosts={}", hosts),
                     fmt::format("host.ranks={}", ranks_per_host),
                     fmt::format("host.nics={}", nics)};
  }
  Machine machine() const {
    const HostSpec spec(make_scenario(overrides() + Overrides{"job.size=0"}).point(0));
    return {Time::from_us(2), Rate{50e9}, nics, ranks_per_host, spec.costs};
  }
  Row run(const std::string& algorithm, Count bytes, const Overrides& more = {}) const {
    return simulate(overrides() + more +
                    Overrides{"job.algorithm=" + algorithm, fmt::format("job.size={}", bytes)});
  }
  double time(const std::string& algorithm, Count bytes, const Overrides& more = {}) const {
    return run(algorithm, bytes, more).time_us.value_or(-1);
  }
};

const Cluster ideal{"ideal hosts", {}, 16};
const Cluster gpu_hosts{"a GPU a host", gpus, 16};
const Cluster gpu_node{"one GPU node", gpus, 1, 8, 8};
const Cluster gpu_nodes{"GPU nodes", gpus, 4, 4, 4};
const Cluster cpu_node{"one CPU node", cores, 1, 16};

/// Blocks of these sizes are equal at 16, 15, 8 and 7 ranks. The first goes without a rendezvous.
const std::vector<Count> sizes{6720, 860160, 55050240};
/// NCCL's formulas take a pipeline to be all latency, or all steady state.
const std::vector<Count> nccl_sizes{448, Count{7} << 30};

/// Formulas take the ranks to keep in step, and these cases do not.
bool is_out_of_step(const Cluster& cluster, const Row& row) {
  const auto runs = [&](std::string_view text) {
    return row.selected.find(text) != std::string::npos;
  };
  // Without a rendezvous, the first chunks all set off for the straggler at once.
  if (runs("stragglar")) return cluster.host.empty() || row.size_bytes == sizes[0];
  // The owners get their shares one after another.
  if (runs("scheme=rails")) return runs("segments=") || row.collective == "gather";
  // The root joins the allgather at another time than those that waited for its scatter.
  const bool broadcasts = row.collective == "broadcast" || runs("arrival");
  return broadcasts && runs("multiradix") && cluster.hosts == 1;
}

/// Returns the number of cases that were held to 2%.
int compare_with_formula(const std::string& algorithm, Collective collective,
                         const Cluster& cluster) {
  const Machine machine = cluster.machine();
  const Group world = Group::world(cluster.hosts * cluster.ranks_per_host, cluster.ranks_per_host);
  int exact_cases = 0;
  for (const Count size : algorithm.starts_with("nccl") ? nccl_sizes : sizes) {
    const Problem problem{{collective, has_size(collective) ? size / 4 : 0}, &world, &machine};
    if (Choice::parse(algorithm).refusal(problem)) continue;
    const Row row =
        cluster.run(algorithm, size, {fmt::format("job.collective={}", name_of(collective))});
    SCOPED_TRACE(fmt::format("{} of {} B on {}: {}{}", row.collective, size, cluster.name,
                             row.selected, row.reason));
    const Choice selected = Choice::parse(row.selected).resolve(problem);
    EXPECT_EQ(selected.text(), row.selected) << "the row leaves a choice open";
    const bool exact = !is_out_of_step(cluster, row);
    EXPECT_NEAR(selected.cost(problem) * 1e6 / row.time_us.value_or(0), 1, exact ? 0.02 : 0.15);
    exact_cases += exact ? 1 : 0;
    if (!has_size(collective)) break;
  }
  return exact_cases;
}

class Formula : public testing::TestWithParam<std::string> {};

TEST_P(Formula, AgreesWithTheSimulator) {
  for (const Method& method : Choice::parse(GetParam()).algorithm->methods) {
    int exact_cases = 0;
    for (const Cluster& cluster : {ideal, gpu_hosts, gpu_node, gpu_nodes, cpu_node}) {
      exact_cases += compare_with_formula(GetParam(), method.collective, cluster);
    }
    EXPECT_GE(exact_cases, 3) << name_of(method.collective);
  }
}

/// The other names only choose among these.
std::vector<std::string> algorithms_with_formulas() {
  std::vector<std::string> names;
  for (const std::string& name : self_contained_algorithms()) {
    if (!Choice::of(name).algorithm->methods.empty()) names.push_back(name);
  }
  return names;
}

INSTANTIATE_TEST_SUITE_P(Registry, Formula, testing::ValuesIn(algorithms_with_formulas()),
                         name_of_text);

TEST(FormulaWithParameters, AgreesWithTheSimulator) {
  for (const char* algorithm :
       {"direct:throttle=0:overlap=false:staging=false",
        "direct:throttle=0:fusion=false:staging=true", "direct:throttle=1:staging=false",
        "direct:fusion=false:staging=false", "multiradix:radices=2x8",
        "multiradix:radices=4x2x2:omit=2", "multiradix:radices=4x4:granule=1GiB",
        "multiradix:inside=2x2:between=4x4", "tree:shape=flat:segments=1", "tree:shape=chain",
        "hierarchical:scheme=leader:inside=ring:between=rabenseifner:back=tree"}) {
    EXPECT_EQ(compare_with_formula(algorithm, Collective::allreduce, gpu_hosts) +
                  compare_with_formula(algorithm, Collective::allreduce, gpu_nodes),
              6);
  }
}

TEST(Auto, IsWithinFivePerCentOfTheBestSimulatedRival) {
  const Cluster short_of_memory{"", cores + Overrides{"host.memory_bandwidth=200GB/s"}, 4, 4};
  for (const Cluster& cluster : {ideal, gpu_hosts, gpu_node, gpu_nodes, short_of_memory}) {
    for (const Count size : sizes) {
      const Row picked = cluster.run("auto", size);
      for (const Algorithm* entry : Registry<Algorithm>::all()) {
        if (!entry->blind_pick || entry->method(Collective::allreduce) == nullptr) continue;
        const std::string& rival = entry->name;
        EXPECT_LE(picked.time_us.value_or(1e9), 1.05 * cluster.time(rival, size))
            << picked.selected << " against " << rival << " at " << size;
      }
    }
  }
}

TEST(Direct, EqualsRingForLargeSizesOnOneSwitch) {
  constexpr int bytes = 1 << 30;
  const double at_link_rate = 2.0 * bytes * 15 / 16 / bytes_per_us;
  for (const char* algorithm :
       {"ring", "direct", "direct:throttle=0", "direct:throttle=1", "direct:window=sliding"}) {
    EXPECT_GE(ideal.time(algorithm, bytes), at_link_rate) << algorithm;
    EXPECT_LE(ideal.time(algorithm, bytes), at_link_rate * 1.01) << algorithm;
  }
}

TEST(Direct, PaysOneLatencyForEachBatch) {
  const double moving = 2 * 15 * 1000 / bytes_per_us;
  EXPECT_NEAR(ideal.time("direct:throttle=0", 16000), (2 * hop_us) + moving, 1e-3);
  EXPECT_NEAR(ideal.time("direct:throttle=5", 16000), (2 * 3 * hop_us) + moving, 1e-3);
  EXPECT_NEAR(ideal.time("direct:throttle=1", 16000), (2 * 15 * hop_us) + moving, 1e-3);
}

TEST(Direct, OverlapAndFusionEachSaveTheirKernels) {
  const Cluster cluster{"", {"host.gpu=hopper", "host.kernel_launch=4us"}, 16};
  const auto time = [&](const std::string& switches) {
    return cluster.time("direct:staging=false:throttle=5" + switches, Count{16} * 200'000);
  };
  const double batches = 2 * 3 * (hop_us + (5 * 200e3 / bytes_per_us));
  EXPECT_NEAR(time(""), batches + 4, 1e-3);
  EXPECT_NEAR(time(":overlap=false"), batches + (3 * 4), 1e-3);
  EXPECT_NEAR(time(":fusion=false"), batches + (5 * 4), 1e-3);
  EXPECT_NEAR(time(":fusion=false:overlap=false"), batches + (15 * 4), 1e-3);
}

TEST(Direct, ASlidingWindowHidesThePostingOfABatch) {
  const Cluster cluster{"", {"host.post=100ns"}, 17};
  const auto time = [&](const std::string& algorithm) {
    return cluster.time(algorithm, 0, {"job.collective=barrier"});
  };
  EXPECT_NEAR(time("direct"), 4 * ((4 * 0.1) + hop_us), 1e-3);
  EXPECT_NEAR(time("direct:window=sliding"), (4 * (0.1 + hop_us)) + (3 * 0.1), 1e-3);
}

TEST(Direct, UnthrottledStaysWithinOnePerCentOfTheExactFlowModel) {
  for (const char* routing : {"fabric.routing=ecmp", "fabric.routing=spray"}) {
    const Overrides cluster =
        gpus + Overrides{"fabric.topology=fat-tree",        "fabric.hosts=48", routing,
                         "job.algorithm=direct:throttle=0", "job.size=3MiB",   "exact=true"};
    EXPECT_NEAR(time_us(cluster) / time_us(cluster + Overrides{"network.tolerance=0"}), 1, 0.01);
  }
}

TEST(Direct, StagesSmallVectorsOnly) {
  EXPECT_EQ(gpu_hosts.run("direct:fusion=false", 1024).selected,
            "direct:fusion=false:staging=true");
  EXPECT_EQ(gpu_hosts.run("direct", 1 << 26).selected, "direct:staging=false");
  EXPECT_LT(gpu_hosts.time("direct:fusion=false", 1024),
            gpu_hosts.time("direct:fusion=false:staging=false", 1024));
}

TEST(ArrivalAware, LeavesOnlyTheLastArrivalsWorkWhoeverThatIs) {
  const Cluster node{
      "",
      {"host.link_latency=1us", "host.link_bandwidth=1GB/s", "host.core_bandwidth=3GB/s"},
      1,
      4};
  for (const std::string pattern : {"ascending", "descending", "first-late", "last-late"}) {
    const auto after_last = [&](const std::string& algorithm) {
      const Overrides late{"job.arrival.skew=10ms", "job.arrival.pattern=" + pattern};
      return node.run(algorithm, 100'000, late).after_last_arrival_us.value_or(0);
    };
    // Moving a vector takes 100 us, and so does adding it.
    EXPECT_NEAR(after_last("arrival-leader:back=direct"), 101 + 100 + 301, 1e-3) << pattern;
    // The last rank's core copies and adds every segment. The last of them then goes three hops.
    EXPECT_NEAR(after_last("arrival-chain:segments=100"), 100 + 100 + (3 * 2), 1e-3) << pattern;
  }
}

TEST(ArrivalBenchmark, DelaysTheLastRankByMultiplesOfOneMessage) {
  for (const Cluster& pair :
       {Cluster{"", gpus, 2}, Cluster{"", gpus, 1, 2}, Cluster{"", cores, 1, 2}}) {
    for (const Count size : sizes) {
      const double message =
          pair.time("direct:staging=false", size, {"job.collective=permutation"});
      const Row row = pair.run("ring", size, {"job.arrival={pattern: random, imbalance: 6}"});
      EXPECT_NEAR(row.time_us.value_or(0) - row.after_last_arrival_us.value_or(0), 6 * message,
                  1e-3);
    }
  }
}

TEST(ArrivalBenchmark, AveragesOverCallsAndRanks) {
  // Of three ranks, the middle one waits half the skew on average, and so does the mean rank.
  const Overrides benchmark{"job.collective=barrier", "job.arrival={pattern: random, skew: 1ms}"};
  const auto mean_rank = [&](int calls, const std::string& average) {
    const Overrides more{fmt::format("job.iterations={}", calls), "job.average=" + average};
    return Cluster{"", {}, 1, 3}.run("direct", 0, benchmark + more).mean_rank_us.value_or(0);
  };
  EXPECT_NEAR(mean_rank(2000, "mean"), 500, 10);
  EXPECT_NEAR(mean_rank(2, "mean"), mean_rank(2, "median"), 1e-3);
  EXPECT_GT(std::abs(mean_rank(3, "mean") - mean_rank(3, "median")), 1e-3);
}

TEST(Stragglar, LeavesAboutHalfOfRingsBytesAfterTheLateRank) {
  const Cluster cluster{"", {"host.rendezvous=0"}, 16};
  const auto after_last = [&](const std::string& algorithm, const std::string& pattern) {
    const Overrides late{"job.arrival.skew=100ms", "job.arrival.pattern=" + pattern};
    return cluster.run(algorithm, 240'000'000, late).after_last_arrival_us.value_or(0);
  };
  const double rounds = (16 + 4 - 2) * ((3 * hop_us) + (240e6 / 15 / bytes_per_us));
  EXPECT_NEAR(after_last("stragglar", "last-late") / rounds, 1, 0.001);
  EXPECT_NEAR(after_last("stragglar:straggler=0", "first-late") / rounds, 1, 0.001);
  EXPECT_GT(after_last("stragglar", "first-late"), after_last("ring", "first-late"));
}

TEST(Stragglar, SaysWhyItDoesNotApply) {
  const Row row = Cluster{"", {}, 12}.run("stragglar", 1024);
  EXPECT_EQ(row.status, status::inapplicable);
  EXPECT_THAT(row.reason, HasSubstr("power of two"));
}

TEST(Multiradix, SpansTheClassicAlgorithms) {
  for (const auto& [radices, classic] : {std::pair{"2x2x2x2", "rabenseifner"},
                                         {"2x2x2x2:omit=4", "recursive-doubling"},
                                         {"16", "direct:throttle=0"},
                                         {"4x4:granule=1MiB", "tree:shape=4-nomial:segments=1"}}) {
    const Row row = ideal.run(std::string("multiradix:radices=") + radices, 1 << 20);
    const Row expected = ideal.run(classic, 1 << 20);
    EXPECT_EQ(row.messages, expected.messages) << classic;
    EXPECT_EQ(row.bytes_sent, expected.bytes_sent) << classic;
    EXPECT_NEAR(row.time_us.value_or(0), expected.time_us.value_or(1), 1e-3) << classic;
  }
}

TEST(Multiradix, ShiftsRingsBytesInFewStepsAtAPrimeRankCount) {
  const Cluster cluster{"", {}, 127};
  const Row row = cluster.run("multiradix:radices=16x4x2", Count{127} * 4);
  EXPECT_EQ(row.bytes_sent, 127 * 2 * 126 * 4);
  EXPECT_NEAR(row.time_us.value_or(0), 6 * hop_us, 0.1);
  EXPECT_NEAR(cluster.time("multiradix:radices=16x4x2:omit=1", Count{127} * 4), 5 * hop_us, 0.1);
  EXPECT_NEAR(cluster.time("multiradix:radices=16x4x2:omit=3", 4), 3 * hop_us, 0.1);
}

TEST(Multiradix, SaysWhyRadicesDoNotFit) {
  EXPECT_THAT(ideal.run("multiradix:radices=3x5", 64).reason, HasSubstr("15, less than 16"));
  EXPECT_THAT(ideal.run("multiradix:radices=3x6:pattern=exchange", 64).reason,
              HasSubstr("exactly 16"));
  EXPECT_THROW(Choice::parse("multiradix:radices=4x1"), InputError);
}

TEST(Hierarchical, UsesEveryNic) {
  constexpr int bytes = 1 << 30;
  const Cluster cluster{"", {}, 4, 8, 8};
  const double lap = bytes / 8.0 * 3 / 4 / bytes_per_us;
  const double regrouping = bytes / 32.0 / bytes_per_us;
  const auto time = [&](const std::string& collective) {
    return cluster.time("hierarchical", bytes, {"job.collective=" + collective});
  };
  EXPECT_NEAR(time("allreduce") / (2 * lap), 1, 0.01);
  EXPECT_NEAR(cluster.time("hierarchical:scheme=leader", bytes) / (8 * 2 * lap), 1, 0.01);
  // The ranks whose piece is on their own node start early, and compete with the others.
  for (const char* collective : {"allgather", "reduce-scatter", "gather"}) {
    EXPECT_THAT(time(collective),
                testing::AllOf(testing::Ge(lap), testing::Le(lap + (2 * regrouping))));
  }
}

std::string resolved(const std::string& algorithm, const Group& world, const Machine& machine,
                     Count bytes) {
  const Job job{.count = bytes, .element_size = {1}};
  return Choice::parse(algorithm).resolve({job, &world, &machine}).text();
}

TEST(Hierarchical, KeepsToLogarithmicStepsBeyond1024Nodes) {
  // Slow kernels favour direct, which hides all but its last.
  Machine machine = gpu_nodes.machine();
  machine.host.device.rate = Rate{100e9};
  const auto choice_at = [&](int nodes) {
    return resolved("hierarchical", Group::world(4 * nodes, 4), machine, Count{1} << 36);
  };
  EXPECT_THAT(choice_at(1024), HasSubstr("between=direct"));
  EXPECT_THAT(choice_at(1025), HasSubstr("between=multiradix"));
}

TEST(Mpi, FollowsOpenMpisBuiltInChoice) {
  const auto choice = [](int ranks, Count bytes) {
    return resolved("mpi", Group::world(ranks, 1), {}, bytes);
  };
  EXPECT_EQ(choice(2, 4095), "recursive-doubling");
  EXPECT_EQ(choice(2, 4096), "ring");
  EXPECT_EQ(choice(2, 256 << 10), "rabenseifner");
  EXPECT_EQ(choice(8, 8191), "recursive-doubling");
  EXPECT_EQ(choice(8, 8192), "rabenseifner");
  EXPECT_EQ(choice(32, 64), "ring");
  EXPECT_EQ(choice(32, 31), "recursive-doubling");
  EXPECT_EQ(choice(127, 128 << 10), "recursive-doubling");
  EXPECT_EQ(choice(128, 1024), "tree:shape=binomial:down=binary:segments=1");
  EXPECT_EQ(choice(128, 128 << 10), "recursive-doubling");
  EXPECT_EQ(choice(128, 256 << 10), "rabenseifner");
  EXPECT_EQ(choice(4096, 8192), "ring");
  EXPECT_THAT(choice(4096, 8), StartsWith("tree"));
}

TEST(Mpi, FollowsTheRulesOfItsVersionAndOfItsCall) {
  const auto choice = [](int ranks, const std::string& collective, const std::string& size,
                         const std::string& more = "job.algorithm=mpi") {
    return simulate({fmt::format("fabric.hosts={}", ranks), "job.collective=" + collective,
                     "job.size=" + size, "job.algorithm=mpi", more})
        .selected;
  };
  EXPECT_EQ(choice(32, "allgather", "1MiB"), "neighbour-exchange");
  EXPECT_EQ(choice(33, "allgather", "1MiB"), "ring");
  EXPECT_EQ(choice(32, "reduce-scatter", "512KiB"), "rabenseifner");
  EXPECT_EQ(choice(32, "reduce-scatter", "512KiB", "job.algorithm=mpi-counts"), "ring");
  const std::string old = "host.mpi=tuned-4.0";
  EXPECT_EQ(choice(16, "allreduce", "9996B", old), "recursive-doubling");
  EXPECT_EQ(choice(16, "allreduce", "10000B", old), "ring");
  EXPECT_EQ(choice(16, "broadcast", "16KiB", old), "tree:shape=binary:segments=16");
  EXPECT_EQ(choice(16, "broadcast", "16MiB", old), "tree:shape=chain:segments=128");
}

TEST(CpuRanks, CopyAndReduceInTurn) {
  // The root copies 1 MB at 10 GB/s, and reduces it with 3 MB of traffic at 20 GB/s. On one core,
  // segments cannot make the two overlap.
  const Cluster pair{
      "two cores", {"host.link_bandwidth=10GB/s", "host.core_bandwidth=20GB/s"}, 1, 2};
  EXPECT_NEAR(pair.time("ring:segments=16", 1'000'000, {"job.collective=reduce"}), 100 + 150, 0.01);
}

}  // namespace
}  // namespace collsim
