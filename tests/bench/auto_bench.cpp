// How often `auto` is within 30% of the best named algorithm, on a seeded sample. Exits 1 below
// 95%.
//
//   bench-auto [SEED [COUNT [FEWEST_RANKS MOST_RANKS [OTHER_COLLSIM]]]]
//
// OTHER_COLLSIM is another build's program, whose `auto` is held against the same rivals.

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "tests/bench/measure.hpp"
#include "tests/support/auto_sample.hpp"

namespace collsim {
namespace {

constexpr double allowed = 1.3;

double time_of_other(const std::string& program, const Overrides& scenario) {
  const Finished run =
      run_process(Overrides{program, "run", "/dev/null", "--format=json"} + scenario);
  if (run.status != 0) throw std::runtime_error(program + " failed: " + run.err);
  return nlohmann::json::parse(run.out).at("results").at(0).at("time_us");
}

double per_cent_within(const std::vector<double>& ratios) {
  const auto close = std::ranges::count_if(ratios, [](double ratio) { return ratio <= allowed; });
  return 100.0 * static_cast<double>(close) / static_cast<double>(ratios.size());
}

int compare_auto(const std::vector<std::string>& arguments) {
  const auto number = [&arguments](std::size_t index, int otherwise) {
    return index < arguments.size() ? std::stoi(arguments[index]) : otherwise;
  };
  std::vector<double> own;
  std::vector<double> other;
  for (int index = 0; index < std::max(1, number(1, 200)); ++index) {
    const Overrides scenario = draw_auto_case(number(0, 1), index, number(2, 3), number(3, 256));
    const Overrides with_auto = scenario + Overrides{"job.algorithm=auto"};
    const Row best = best_named_row(scenario);
    const Row picked = simulate(with_auto);
    const auto over_best = [least = best.time_us.value_or(0)](double time) {
      return time == least ? 1 : time / least;
    };
    own.push_back(over_best(picked.time_us.value_or(INFINITY)));
    if (arguments.size() > 4) other.push_back(over_best(time_of_other(arguments[4], with_auto)));
    if (own.back() <= allowed) continue;
    fmt::print("{:.2f} times {}: {}{}\n  {}\n", own.back(), best.selected, picked.selected,
               picked.reason, fmt::join(scenario, " "));
  }
  if (!other.empty()) {
    fmt::print("the other program: {:.1f}% within 30%, at worst {:.2f} times the best\n",
               per_cent_within(other), std::ranges::max(other));
  }
  fmt::print("auto: at worst {:.2f} times the best\n", std::ranges::max(own));
  Targets targets;
  targets.at_least("auto: % of cases within 30% of the best named algorithm", per_cent_within(own),
                   95);
  return targets.status();
}

}  // namespace
}  // namespace collsim

int main(int count, char** words) try {
  return collsim::compare_auto({words + 1, words + count});
} catch (const std::exception& error) {
  fmt::print(stderr, "error: {}\n", error.what());
  return 1;
}
