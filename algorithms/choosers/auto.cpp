// auto: the candidate whose cost formula is lowest. In a simulation the formulas also count the
// fabric's crowded links, and the simulator tries the candidates that may be best.

#include "algorithms/choosers/simulation_effort.hpp"
#include "algorithms/selection.hpp"

namespace collsim::auto_algorithm {
namespace {

const Parameter<bool> native{
    {.key = "native",
     .kind = Kind::flag,
     .help = "Pick as the native libraries do: without NCCL, by formulas that know only the hosts.",
     .fallback = "false"}};

/// What a formula may be off by, so that a smaller gain is no reason for a wider or longer run.
constexpr double formula_error = 1.1;
/// A candidate that takes this long to simulate, some tens of seconds, is left out.
constexpr double most_effort = 1 << 24;
/// Tried times this close are equal.
constexpr double tie = 1.01;

bool suits(const Algorithm& algorithm, const Problem& problem) {
  const bool two_levels = problem.group->node_count() > 1 && problem.per_node() > 1;
  return two_levels || algorithm.parts.empty();
}

bool is_blind_pick(const Algorithm& algorithm, const Problem& problem) {
  return algorithm.blind_pick && !algorithm.methods.empty() && suits(algorithm, problem);
}

std::vector<Choice> variants_of(const Algorithm& algorithm) {
  std::vector<Choice> variants;
  variants.reserve(algorithm.variants.size());
  for (const std::string& text : algorithm.variants) {
    variants.push_back(part_named(algorithm.name + "/" + text));
  }
  return variants;
}

Choice by_formulas(const Problem& problem) {
  const Choice plain = cheapest_algorithm(
      problem, [&](const Algorithm& algorithm) { return suits(algorithm, problem); });
  Cheapest other(problem);
  other.offer(plain);
  for (const Algorithm* algorithm : Registry<Algorithm>::all()) {
    if (!is_blind_pick(*algorithm, problem)) continue;
    for (const Choice& variant : variants_of(*algorithm)) {
      if (!variant.refusal(problem)) other.offer(variant.resolve(problem));
    }
  }
  return other.choice().cost(problem) * formula_error < plain.cost(problem) ? other.choice()
                                                                            : plain;
}

struct Candidate {
  Choice choice;
  double seconds;     ///< by the formula that counts the fabric, until it has been tried
  double at_best;     ///< if the fabric holds nothing up
  double effort = 0;  ///< of simulating it
  bool tried = false;
};

/// Cheapest first. Open choices are made both with the fabric in mind and without.
std::vector<Candidate> candidates_for(const Problem& problem) {
  Problem crowded = problem;
  crowded.counts_fabric = true;
  // Formulas charge for every block, but the empty ones of a very short vector are never sent.
  const Job& job = problem.job;
  const bool has_empty_blocks =
      has_size(job.collective) && !is_elementwise(job.collective) && job.count < problem.ranks();
  std::vector<Candidate> candidates;
  const auto add = [&](const Choice& asked) {
    if (asked.refusal(problem)) return;
    for (const Choice& choice : {asked.resolve(problem), asked.resolve(crowded)}) {
      const auto is_same = [text = choice.text()](const Candidate& other) {
        return other.choice.text() == text;
      };
      if (std::ranges::any_of(candidates, is_same)) continue;
      const double seconds = choice.cost(crowded);
      candidates.push_back(
          {choice, seconds, has_empty_blocks ? 0 : std::min(seconds, choice.cost(problem))});
    }
  };
  const bool on_gpus = problem.machine->host.has_gpus() && !problem.on_cpu;
  for (const Algorithm* algorithm : Registry<Algorithm>::all()) {
    const bool is_nccl = algorithm->gpu_only && !algorithm->methods.empty();
    if (!is_blind_pick(*algorithm, problem) && !(is_nccl && on_gpus)) continue;
    add({algorithm});
    for (const Choice& variant : variants_of(*algorithm)) add(variant);
  }
  add(Choice::of("mpi"));
  // Of equal prices, which differ only by rounding, the one that is shorter to write comes first.
  std::ranges::stable_sort(candidates, {}, [](const Candidate& each) {
    return std::pair(static_cast<float>(each.seconds), each.choice.text().size());
  });
  return candidates;
}

/// Of two that are as fast, the one with far fewer messages and partners suffers less from incast,
/// and is quicker to simulate.
bool replaces(const Candidate& rival, const Candidate& best, double lowest_price) {
  constexpr double far_less = 0.25;
  const bool is_simpler = rival.effort < best.effort * far_less;
  if (!rival.tried && !best.tried)
    return is_simpler && rival.seconds <= lowest_price * formula_error;
  return is_simpler ? rival.seconds <= best.seconds * tie : rival.seconds * tie < best.seconds;
}

Choice at_site(const Problem& problem) {
  std::vector<Candidate> candidates = candidates_for(problem);
  if (candidates.size() == 1) return candidates[0].choice;
  const Candidate* best = nullptr;
  double lowest_price = 0;
  for (Candidate& each : candidates) {
    const double to_beat = best == nullptr ? INFINITY : best->seconds;
    if (each.at_best > to_beat * formula_error) continue;
    each.effort = simulation_effort(each.choice, problem, most_effort);
    if (each.effort > most_effort && !each.choice.algorithm->logarithmic) continue;
    if (best == nullptr) lowest_price = each.seconds;
    if (const auto seconds =
            problem.site->trial(each.choice, problem, each.effort, to_beat * tie)) {
      each.seconds = *seconds;
      each.tried = true;
    }
    if (best == nullptr || replaces(each, *best, lowest_price)) best = &each;
  }
  return best == nullptr ? candidates[0].choice : best->choice;
}

Choice choose(const Problem& problem, const Settings& parameters) {
  const bool knows_site = problem.site != nullptr && !parameters[native] && problem.ranks() > 1;
  return knows_site ? at_site(problem) : by_formulas(problem);
}

const Registered<Algorithm> automatic{
    {.name = "auto",
     .help = "The fastest algorithm on the idle fabric, by cost formulas and short trials. It "
             "knows nothing of other tenants, faults, loss or lateness.",
     .source = "collsim",
     .parameters = {&native},
     .choose = choose}};

}  // namespace
}  // namespace collsim::auto_algorithm
