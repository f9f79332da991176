#include <algorithm>
#include <cmath>

#include "tests/bench/validation/data_sets.hpp"
#include "validate/fit/least_squares.hpp"

namespace collsim {
namespace {

/// The textbook's steps and volume, at a latency and a time per byte given as logarithms. An
/// alltoall has a step for each peer, or else Bruck's.
double textbook_us(const Measurement& run, const fit::Vector& logarithms, bool by_peers) {
  const double doublings = std::ceil(std::log2(run.ranks));
  const bool is_linear =
      run.algorithm.ends_with("ring") || (run.collective == Collective::alltoall && by_peers);
  double steps = is_linear ? run.ranks - 1 : doublings;
  if (has_partners(run.collective)) steps = 1;
  double volume = bus_factor(run.collective, run.ranks);
  if (run.algorithm == "recursive-doubling" && reduces(run.collective)) volume = doublings;
  if (run.algorithm.ends_with("tree")) volume = 2;
  return (steps * std::exp(logarithms[0])) + (volume * run.size.real() * std::exp(logarithms[1]));
}

struct Textbook {
  fit::Vector logarithms;
  bool by_peers = false;
  double loss = 0;
};

Textbook fit_textbook(const Measurements& runs, bool by_peers) {
  const auto log_ratios = [&](const fit::Vector& logarithms) {
    fit::Vector ratios;
    for (const Measurement& run : runs)
      ratios.push_back(std::log(textbook_us(run, logarithms, by_peers) / run.time_us));
    return ratios;
  };
  const fit::Vector start{std::log(5), std::log(1e-4)};
  const fit::Objective objective{log_ratios, start, {10, 10}, {-30, -30}, {30, 30}};
  const fit::Vector best = fit::minimise(objective, start, 200);
  return {best, by_peers, objective.loss(best, log_ratios(best))};
}

}  // namespace

std::vector<Point> baseline(const Measurements& fitted, const Measurements& held_out) {
  std::map<std::string, Measurements> by_job;
  for (const Measurement& run : fitted) by_job[run.job()].push_back(run);
  std::map<std::string, Textbook> parameters;
  for (auto& [job, runs] : by_job) {
    // Runs on one node say nothing of the network.
    if (std::ranges::max(runs, {}, &Measurement::nodes).nodes > 1) {
      std::erase_if(runs, [](const Measurement& run) { return run.nodes == 1; });
    }
    parameters[job] =
        std::ranges::min(fit_textbook(runs, false), fit_textbook(runs, true), {}, &Textbook::loss);
  }
  std::vector<Point> points;
  for (const Measurement& run : held_out) {
    if (!parameters.contains(run.job())) return {};
    const Textbook& best = parameters.at(run.job());
    points.push_back({run, textbook_us(run, best.logarithms, best.by_peers)});
  }
  return points;
}

}  // namespace collsim
