// Training steps on random congested fabrics, against their exact runs. It prints the figures of
// docs/shortcuts.md and docs/validation-steps.md.
//
//     bench-contention steps|pipelines|experts|layouts COUNT [FIRST]

#include <nlohmann/json.hpp>

#include <numeric>
#include <ranges>

#include "tests/bench/measure.hpp"
#include "tests/support/random_overrides.hpp"
#include "tests/support/swept_keys.hpp"
#include "validate/comparison/errors.hpp"

namespace collsim {
namespace {

using nlohmann::json;

json results_of(const std::string& command, const Overrides& scenario) {
  const Finished run =
      run_collsim(Overrides{command, "/dev/null", "-j1", "--format=json"} + scenario);
  if (run.status != 0) throw std::runtime_error(run.err);
  return json::parse(run.out).at("results");
}

json row_of(const Overrides& scenario) {
  return results_of("run", scenario).at(0);
}

double exact_us(const Overrides& scenario) {
  return row_of(scenario + Overrides{"exact=true"}).at("time_us");
}

/// Returns its number of GPUs.
int draw_cluster(RandomOverrides& draw) {
  draw.choose("host.preset", {"dgx-h100", "dgx-a100"});
  draw.choose("fabric.topology", {"rail", "leaf-spine"});
  draw.set("fabric.hosts_per_leaf", 2);
  draw.choose("fabric.oversubscription", {"1", "2", "4", "8"});
  draw.choose("fabric.routing", {"adaptive", "ecmp"});
  draw.choose("fabric.bandwidth", {"100G", "200G", "400G"});
  draw.choose("job.placement", {"packed", "random"});
  draw.set("workload.model.hidden", 2048);
  draw.choose("workload.jitter", {"0", "1%"});
  if (draw.chance(0.25)) {
    draw.set("workload.slow_ranks", draw.random.below(32));
    draw.choose("workload.slow_factor", {"1.2", "2"});
  }
  return 8 * std::stoi(draw.choose("fabric.hosts", {"4", "4", "8"}));
}

Overrides random_step(std::uint64_t number) {
  RandomOverrides draw(number, "congested step");
  const int gpus = draw_cluster(draw);
  const int tensor = std::stoi(draw.choose("workload.parallelism.tensor", {"2", "4", "8"}));
  const int stages = std::stoi(draw.choose("workload.parallelism.pipeline", {"1", "2", "2"}));
  if (stages > 1) draw.choose("workload.parallelism.virtual_stages", {"1", "2"});
  if (draw.chance(0.3))
    draw.set("workload.parallelism.expert", std::min(4, gpus / tensor / stages));
  draw.set("workload.zero", draw.random.below(stages > 1 ? 2 : 4));
  draw.set("workload.model.layers", (2 * stages) << draw.random.below(2));
  draw.choose("workload.model.sequence", {"2048", "8192"});
  draw.set("workload.batch", (gpus / tensor) << draw.random.below(3));
  draw.choose("workload.sequence_parallel", {"true", "false"});
  return draw.overrides;
}

/// On 64 to 256 GPUs, most of them with tens of millions of messages.
Overrides random_pipeline(std::uint64_t number) {
  RandomOverrides draw(number, "large pipeline");
  draw_cluster(draw);
  draw.choose("fabric.hosts_per_leaf", {"2", "4"});
  draw.choose("fabric.oversubscription", {"2", "4", "8"});
  if (draw.chance(0.2)) draw.set("background.load", 0.05);
  const int gpus = 8 * std::stoi(draw.choose("fabric.hosts", {"8", "16", "32"}));
  const int tensor = std::stoi(draw.choose("workload.parallelism.tensor", {"4", "8"}));
  const int stages = std::stoi(draw.choose("workload.parallelism.pipeline", {"2", "4", "8"}));
  const int replicas = gpus / tensor / stages;
  draw.choose("workload.parallelism.virtual_stages", {"1", "2"});
  if (draw.chance(0.25)) draw.set("workload.parallelism.expert", std::min(8, replicas));
  draw.set("workload.zero", draw.random.below(2));
  draw.set("workload.model.layers", (2 * stages) << draw.random.below(3));
  draw.choose("workload.model.hidden", {"2048", "4096"});
  draw.choose("workload.model.sequence", {"4096", "8192"});
  draw.set("workload.batch", (8 * replicas) << draw.random.below(3));
  return draw.overrides;
}

/// Mixtures of experts whose all-to-alls cross the fabric.
Overrides random_experts(std::uint64_t number) {
  RandomOverrides draw(number, "experts");
  draw_cluster(draw);
  draw.choose("fabric.hosts_per_leaf", {"2", "4", "8"});
  draw.choose("fabric.oversubscription", {"1", "1", "2", "4"});
  draw.choose("fabric.bandwidth", {"200G", "400G"});
  const int gpus = 8 * std::stoi(draw.choose("fabric.hosts", {"8", "16", "32"}));
  const int stages = std::stoi(draw.choose("workload.parallelism.pipeline", {"2", "4", "8"}));
  const int replicas = gpus / stages;
  draw.set("workload.parallelism.expert", std::min(8 << draw.random.below(3), replicas));
  draw.choose("workload.expert_overlap", {"true", "false"});
  draw.set("workload.zero", 1);
  draw.set("workload.model.layers", (2 * stages) << draw.random.below(2));
  draw.set("workload.model.experts", 64);
  draw.set("workload.model.expert_hidden", 2048);
  draw.choose("workload.model.hidden", {"2048", "4096"});
  draw.choose("workload.model.active_experts", {"2", "4"});
  draw.set("workload.batch", (16 * replicas) << draw.random.below(3));
  return draw.overrides;
}

void print_errors(std::string_view what, const std::vector<double>& errors) {
  if (errors.empty()) return;
  fmt::print("{}: {} cases, median {:.2f}%, 90th percentile {:.2f}%, worst {:.2f}%; {} above 2%\n",
             what, errors.size(), 100 * percentile(errors, 0.5), 100 * percentile(errors, 0.9),
             100 * std::ranges::max(errors),
             std::ranges::count_if(errors, [](double error) { return error > 0.02; }));
}

void measure_steps(std::uint64_t first, std::uint64_t count) {
  std::vector<double> by_default;
  std::vector<double> kept;
  std::vector<double> kept_if_costly;
  int beyond_twice_the_doubt = 0;
  for (std::uint64_t number = first; number < first + count; ++number) {
    const Overrides step = random_step(number);
    const double exact = exact_us(step);
    const auto error_of = [exact](const json& row) {
      return std::abs((row.at("time_us").get<double>() / exact) - 1);
    };
    by_default.push_back(error_of(row_of(step)));
    if (by_default.back() > 0.02)
      fmt::print("{:.1f}% off: {}\n", 100 * by_default.back(), fmt::join(step, " "));
    const json rough = row_of(step + Overrides{"workload.most_messages=0"});
    const double doubt = rough.at("doubt_us").get<double>() / exact;
    if (doubt <= 0.014) continue;
    kept.push_back(error_of(rough));
    if (doubt <= 0.025) kept_if_costly.push_back(kept.back());
    if (kept.back() > 0.08)
      fmt::print("estimate {:.1f}% off: {}\n", 100 * kept.back(), fmt::join(step, " "));
    if (kept.back() > 2 * doubt) ++beyond_twice_the_doubt;
  }
  print_errors("by default", by_default);
  print_errors("estimates with a doubt above 1.4%", kept);
  print_errors("those of at most 2.5%", kept_if_costly);
  fmt::print("{} estimates are off by more than twice their doubt\n", beyond_twice_the_doubt);
}

/// Where the default is off, it also shows how far the exact run itself moves when the links'
/// latency or the interference with compute changes by 1%.
template <Overrides (*StepOf)(std::uint64_t), int LeastMillions, int MostMillions>
void measure_large_steps(std::uint64_t first, std::uint64_t count) {
  std::vector<double> by_default;
  std::vector<double> at_first;
  for (std::uint64_t number = first; by_default.size() < count; ++number) {
    const Overrides step = StepOf(number);
    const json rough = row_of(step + Overrides{"workload.most_messages=0"});
    if (rough.at("status") != "ok" || rough.at("messages") < LeastMillions * 1e6 ||
        rough.at("messages") > MostMillions * 1e6) {
      continue;
    }
    const double exact = exact_us(step);
    const auto error_of = [exact](double time) { return std::abs((time / exact) - 1); };
    at_first.push_back(error_of(rough.at("time_us")));
    by_default.push_back(error_of(row_of(step).at("time_us")));
    if (by_default.back() <= 0.01) continue;
    double moved = 0;
    for (const char* change :
         {"fabric.latency=990ns", "fabric.latency=1010ns", "host.training.interference=0.1485",
          "host.training.interference=0.1515"}) {
      moved = std::max(moved, error_of(exact_us(step + Overrides{change})));
    }
    fmt::print("{:.1f}% off, and the exact run moves by {:.1f}%: {}\n", 100 * by_default.back(),
               100 * moved, fmt::join(step, " "));
    std::fflush(stdout);
  }
  print_errors("by default", by_default);
  print_errors("their first attempts", at_first);
}

/// The mean time of each layout, the fastest first.
std::vector<std::pair<double, Overrides>> means_of(const json& rows) {
  std::map<Overrides, std::vector<double>> times;
  for (const json& row : rows) times[keys_of(row)].push_back(row.at("time_us"));
  std::vector<std::pair<double, Overrides>> means;
  means.reserve(times.size());
  for (const auto& [keys, each] : times)
    means.emplace_back(std::reduce(each.begin(), each.end()) / static_cast<double>(each.size()),
                       keys);
  std::ranges::sort(means);
  return means;
}

/// How much slower than the best each layout is, by exact runs. The best is among the first of all
/// splits, when those keep their doubts. Hashes and placements are drawn anew, eight times.
std::vector<double> losses_of(const Overrides& job, const std::vector<Overrides>& layouts) {
  const bool is_random = std::ranges::count(job, "fabric.routing=ecmp") > 0 ||
                         std::ranges::count(job, "job.placement=random") > 0;
  const Overrides fresh = job + Overrides{is_random ? "repeats=8" : "repeats=1"};
  std::map<Overrides, double> known;
  const auto time_of = [&](const Overrides& keys) {
    const auto [time, is_new] = known.try_emplace(keys);
    if (is_new) {
      const Overrides exactly{"exact=true", "seed=3", "--rows=each"};
      time->second = means_of(results_of("run", fresh + keys + exactly)).front().first;
    }
    return time->second;
  };
  const auto all = means_of(
      results_of("layouts", fresh + Overrides{"--top=1000", "workload.most_messages=0", "seed=2"}));
  double best = std::ranges::min(layouts | std::views::transform(time_of));
  for (const auto& [rough, keys] : all | std::views::take(is_random ? 3 : all.size())) {
    if (rough < 1.25 * all.front().first) best = std::min(best, time_of(keys));
  }
  std::vector<double> losses;
  losses.reserve(layouts.size());
  for (const Overrides& keys : layouts) losses.push_back((time_of(keys) / best) - 1);
  return losses;
}

void measure_layouts(std::uint64_t first, std::uint64_t count) {
  std::vector<double> losses;
  std::vector<double> by_one_draw;
  for (std::uint64_t number = first; number < first + count; ++number) {
    RandomOverrides draw(number, "congested layouts");
    const int gpus = draw_cluster(draw);
    draw.choose("workload.model.layers", {"4", "8"});
    if (draw.chance(0.25)) draw.set("workload.model.experts", 4);
    draw.set("workload.batch", (gpus / 4) << draw.random.below(3));
    const Overrides& job = draw.overrides;
    const std::vector<double> both =
        losses_of(job, {keys_of(results_of("layouts", job).at(0)),
                        keys_of(results_of("layouts", job + Overrides{"repeats=1"}).at(0))});
    losses.push_back(both[0]);
    by_one_draw.push_back(both[1]);
    if (losses.back() > 0.02)
      fmt::print("{:.1f}% slower: {}\n", 100 * losses.back(), fmt::join(job, " "));
    std::fflush(stdout);
  }
  print_errors("the first layout is slower than the best", losses);
  print_errors("the same with repeats=1", by_one_draw);
}

}  // namespace
}  // namespace collsim

int main(int count, char** arguments) try {
  const std::map<std::string, void (*)(std::uint64_t, std::uint64_t)> parts{
      {"steps", collsim::measure_steps},
      {"pipelines", collsim::measure_large_steps<collsim::random_pipeline, 10, 50>},
      {"experts", collsim::measure_large_steps<collsim::random_experts, 2, 8>},
      {"layouts", collsim::measure_layouts}};
  const auto part = parts.find(count > 2 ? arguments[1] : "");
  if (part == parts.end()) {
    std::puts("usage: bench-contention steps|pipelines|experts|layouts COUNT [FIRST]");
    return 2;
  }
  part->second(count > 3 ? std::stoull(arguments[3]) : 1, std::stoull(arguments[2]));
  return 0;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
