// Random valid scenarios, across every topology, model, transport, algorithm and kind of fault.
// COLLSIM_RANDOM_SCENARIOS=N runs N of them, and COLLSIM_RANDOM_FIRST=I starts at number I.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "models/packet/transport.hpp"
#include "study/sweeps/sweep.hpp"
#include "tests/support/process.hpp"
#include "tests/support/random_overrides.hpp"

namespace collsim {
namespace {

class RandomScenario : public RandomOverrides {
 public:
  explicit RandomScenario(std::uint64_t number) : RandomOverrides(number, "scenario") {
    draw_fabric();
    draw_network();
    draw_job();
    if (model_ != "simgrid" && chance(0.35)) draw_fault();
  }

  std::string fabric_file;
  bool may_lose = false;
  bool is_lossless = false;

 private:
  void draw_fabric() {
    const std::string topology = choose_any("fabric.topology");
    hosts_ = 2 + random.below(9);
    set("fabric.hosts", hosts_);
    if (topology == "leaf-spine" || topology == "rail") choose("fabric.hosts_per_leaf", {"2", "4"});
    if (topology != "star") choose("fabric.oversubscription", {"1", "1", "2", "3"});
    choose("fabric.bandwidth", {"10G", "100G", "400G"});
    choose("fabric.latency", {"0", "300ns", "1us", "10us"});
    choose_any("host.preset");
    ranks_per_host_ = std::stoi(choose("host.ranks", {"1", "1", "2", "3", "4"}));
    const std::string nics = choose("host.nics", {"1", "1", "2", "4"});
    if (topology == "file") draw_graph(nics);
  }

  /// A random tree of switches with further cables, of mixed rates. Each host is on any switch.
  void draw_graph(const std::string& nics) {
    const int switches = 1 + random.below(5);
    std::string text =
        fmt::format("hosts: h[0-{}]\nswitches: s[0-{}]\nlinks:\n", hosts_ - 1, switches - 1);
    for (int host = 0; host < hosts_; ++host) {
      text +=
          fmt::format("- {{from: h{}, to: s{}, cables: {}}}\n", host, random.below(switches), nics);
    }
    for (int from = 1; from < switches; ++from) {
      for (int cable = random.below(3); cable >= 0; --cable) {
        text += fmt::format("- {{from: s{}, to: s{}, bandwidth: {}G}}\n", from, random.below(from),
                            25 << random.below(5));
      }
    }
    set("fabric.file", folder_.emplace().write("fabric.yaml", text));
    fabric_file = text;
  }

  void draw_network() {
    model_ = choose("network.model", {"flow", "flow", "packet", "packet", "packet", "simgrid"});
    const std::string transport = choose_any("network.transport");
    const std::string routing = model_ == "simgrid" ? choose("fabric.routing", {"static", "ecmp"})
                                                    : choose_any("fabric.routing");
    if (chance(0.2)) set("network.queue_pairs", 3);
    if (chance(0.2)) {
      choose("background.load", {"0.05", "0.3"});
      choose("background.pattern", {"uniform", "permutation"});
      set("background.flow_size", "32KiB");
    }
    if (model_ != "packet") return;
    choose("network.buffer", {"16KiB", "64KiB", "1MiB"});
    // With other tenants, every simulated millisecond of a timeout costs real time.
    set("network.timeout", "500us");
    is_lossless =
        Registry<packet::Transport>::find(transport).overflow == packet::Overflow::credits;
    if (transport == "roce") {
      is_lossless = choose("network.pfc", {"true", "false"}) == "true";
      choose("network.congestion_control", {"dcqcn", "none"});
      if (routing == "spray" || routing == "adaptive" || chance(0.5)) {
        set("network.recovery", "selective");
      }
    }
    may_lose = chance(0.3);
    if (may_lose) choose("network.loss", {"1e-4", "0.01"});
  }

  void draw_job() {
    choose_any("job.collective");
    // Most algorithms serve only the reductions.
    if (chance(0.5)) set("job.collective", "allreduce");
    choose_any("job.algorithm");
    const int largest = 1 << (3 + random.below(17));
    set("job.size", random.below(largest));
    choose_any("job.type");
    if (chance(0.4)) set("job.ranks", 2 + random.below((hosts_ * ranks_per_host_) - 1));
    choose("job.placement", {"packed", "scattered", "random"});
    if (chance(0.4)) {
      choose_any("job.arrival.pattern");
      set("job.arrival.skew", "30us");
    }
    if (chance(0.2)) set("job.iterations", 2);
    if (chance(0.2)) set("job.warmup", 1);
  }

  void draw_fault() {
    const Fabric fabric = plan_fabric(make_scenario(overrides).point(0)).build();
    const Link& link = fabric.link(random.below(static_cast<int>(fabric.links().size())));
    set("faults.0.link", fabric.name(link.from) + "-" + fabric.name(link.to));
    choose("fabric.reroute_delay", {"0", "20us", "1ms"});
    if (chance(0.3)) {
      set("faults.0.bandwidth", "1G");
    } else {
      may_lose = true;
    }
    if (chance(0.2)) return;
    set("faults.0.at", fmt::format("{}us", random.below(40)));
    if (chance(0.2)) return;
    set("faults.0.duration", "25us");
    if (chance(0.5)) return;
    set("faults.0.period", "60us");
    set("faults.0.count", 5);
  }

  std::optional<TemporaryFolder> folder_;
  std::string model_;
  int hosts_ = 0;
  int ranks_per_host_ = 0;
};

void expect_lawful(const RandomScenario& scenario, const Result& result) {
  const Row& row = result.row;
  ASSERT_NE(row.status, status::failed) << row.reason;
  if (row.status != status::ok) {
    EXPECT_NE(row.reason, "");
    // Without loss or a dead link, only a transport's short timeout can end a job.
    if (row.status == status::aborted && !scenario.may_lose) {
      EXPECT_THAT(row.reason, testing::ContainsRegex("out of retries|deadlock"));
    }
    return;
  }
  const double time = row.time_us.value_or(NAN);
  const Explanation why = result.explanation.value_or(Explanation{});
  EXPECT_NEAR(std::reduce(why.parts_us.begin(), why.parts_us.end()), time, 1e-5 + (time * 1e-9));
  EXPECT_LE(why.lower_bound_us, time + 1e-3) << why.bound_by;
  EXPECT_LE(row.after_last_arrival_us, time + 1e-6);
  EXPECT_LE(row.mean_rank_us, time + 1e-6);
  for (const LinkUse& link : why.links) EXPECT_LE(link.load, 1.001) << link.name;
  if (scenario.is_lossless && !scenario.may_lose) {
    EXPECT_EQ(row.drops, 0);
  }
}

/// Returns whether its job finished.
bool try_scenario(std::uint64_t number) {
  const RandomScenario scenario(number);
  SCOPED_TRACE("collsim run /dev/null " + join(scenario.overrides, " ") + "\n" +
               scenario.fabric_file);
  // The limit is there to end a hang. Tenants that pile up behind a slow cable take about 20 s.
  const RunOptions options{.limits = {Time::from_us(is_sanitized ? 600e6 : 60e6), {}},
                           .explain = true};
  bool finished = false;
  EXPECT_NO_THROW(Sweep(make_scenario(scenario.overrides)).run(options, [&](const Result& result) {
    expect_lawful(scenario, result);
    finished = result.row.status == status::ok;
  }));
  return finished;
}

TEST(RandomScenarios, FinishAndKeepTheLaws) {
  const std::uint64_t first = from_environment("COLLSIM_RANDOM_FIRST", 0);
  const std::uint64_t count = from_environment("COLLSIM_RANDOM_SCENARIOS", 400);
  std::uint64_t finished = 0;
  for (std::uint64_t number = first; number < first + count; ++number) {
    finished += try_scenario(number) ? 1 : 0;
  }
  EXPECT_GT(finished, count / 2);
}

}  // namespace
}  // namespace collsim
