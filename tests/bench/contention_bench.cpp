// Training steps on random congested fabrics, against their exact runs. It prints the figures of
// docs/shortcuts.md and docs/validation-steps.md.
//
//     bench-contention steps|layouts COUNT [FIRST]

#include <nlohmann/json.hpp>

#include "tests/bench/measure.hpp"
#include "tests/support/random_overrides.hpp"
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
    if (kept.back() > 0.08)
      fmt::print("estimate {:.1f}% off: {}\n", 100 * kept.back(), fmt::join(step, " "));
    if (kept.back() > 2 * doubt) ++beyond_twice_the_doubt;
  }
  print_errors("by default", by_default);
  print_errors("estimates with a doubt above 1.4%", kept);
  fmt::print("{} of those are off by more than twice their doubt\n", beyond_twice_the_doubt);
}

Overrides keys_of(const json& row) {
  Overrides keys;
  for (const auto& [key, value] : row.at("point").items())
    keys.push_back(key + "=" + (value.is_string() ? value.get<std::string>() : value.dump()));
  return keys;
}

/// Every split is simulated with its doubt, and those within a quarter of the best exactly.
void measure_layouts(std::uint64_t first, std::uint64_t count) {
  std::vector<double> losses;
  for (std::uint64_t number = first; number < first + count; ++number) {
    RandomOverrides draw(number, "congested layouts");
    const int gpus = draw_cluster(draw);
    draw.choose("workload.model.layers", {"4", "8"});
    if (draw.chance(0.25)) draw.set("workload.model.experts", 4);
    draw.set("workload.batch", (gpus / 4) << draw.random.below(3));
    const Overrides& job = draw.overrides;
    const double chosen = exact_us(job + keys_of(results_of("layouts", job).at(0)));
    const json all =
        results_of("layouts", job + Overrides{"--top=1000", "workload.most_messages=0"});
    double best = chosen;
    for (const json& row : all) {
      if (row.at("time_us") < 1.25 * all.at(0).at("time_us").get<double>())
        best = std::min(best, exact_us(job + keys_of(row)));
    }
    losses.push_back((chosen / best) - 1);
    if (losses.back() > 0.02)
      fmt::print("{:.1f}% slower: {}\n", 100 * losses.back(), fmt::join(job, " "));
  }
  print_errors("the first layout is slower than the best", losses);
}

}  // namespace
}  // namespace collsim

int main(int count, char** arguments) try {
  const std::string part = count > 2 ? arguments[1] : "";
  if (part != "steps" && part != "layouts") {
    std::puts("usage: bench-contention steps|layouts COUNT [FIRST]");
    return 2;
  }
  (part == "steps" ? collsim::measure_steps : collsim::measure_layouts)(
      count > 3 ? std::stoull(arguments[3]) : 1, std::stoull(arguments[2]));
  return 0;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
