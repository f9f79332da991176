#include "validate/fit/fitter.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <sstream>

#include "study/workers/worker_pool.hpp"
#include "topologies/topology.hpp"
#include "validate/comparison/errors.hpp"

namespace collsim::fit {
namespace {

constexpr int exploring_rounds = 3;
constexpr int most_rounds = 6;
/// The share of the loss that the formulas must promise to get below.
constexpr double worth_a_run = 0.97;
constexpr int random_starts = 8;
/// What the last steps may cost, in simulated messages: about ten seconds of one core. It
/// is no time limit, so that the same input always gives the same profile.
constexpr double polishing_budget = 8e6;
constexpr double messages_for_a_worker = 3000;

/// A run that has no time counts as a very bad prediction.
double log_of(double time_us) {
  return std::log(std::max(time_us, 1e-6));
}

const Guess& best_of(const std::vector<Guess>& guesses) {
  return *std::ranges::min_element(guesses, {}, &Guess::loss);
}

/// Held to the algorithms that were chosen then, which keeps their times smooth in the parameters.
Measurements with_choices_of(const Tested& tested, Measurements measurements) {
  for (std::size_t i = 0; i < measurements.size(); ++i) {
    measurements[i].selected = tested.predictions[i].selected;
  }
  return measurements;
}

/// A profile is mostly asked about many nodes, so what the model misses inside one must not bend
/// it.
Vector weights_of(const Measurements& measurements) {
  const bool any_across = std::ranges::max(measurements, {}, &Measurement::nodes).nodes > 1;
  Vector weights;
  for (const Measurement& run : measurements)
    weights.push_back(any_across && run.nodes == 1 ? 1.0 / 3 : 1);
  return weights;
}

}  // namespace

Fitter::Fitter(Settings cluster, const Measurements& measurements,
               std::vector<FitParameter> parameters, int workers, Say say)
    : cluster_(std::move(cluster)),
      measurements_(&measurements),
      parameters_(std::move(parameters)),
      alternatives_(alternatives_for(cluster_, measurements)),
      workers_(workers),
      say_(std::move(say)),
      formulas_(cluster_, measurements),
      corrections_(measurements.size()) {}

Settings Fitter::cluster_for(const Vector& logarithms,
                             const std::vector<std::size_t>& taken) const {
  Settings cluster = cluster_;
  for (std::size_t i = 0; i < parameters_.size(); ++i)
    cluster.set(parameters_[i].key->key, {parameters_[i].value(logarithms[i]), {}});
  for (const std::size_t index : taken)
    cluster.set(alternatives_[index].key, {alternatives_[index].value, {}});
  return cluster;
}

std::vector<Alternative> Fitter::taken_by(const Guess& guess) const {
  std::vector<Alternative> taken;
  taken.reserve(guess.taken.size());
  for (const std::size_t index : guess.taken) taken.push_back(alternatives_[index]);
  return taken;
}

Objective Fitter::objective_of(std::function<Vector(const Vector&)> log_ratios) const {
  Objective objective{std::move(log_ratios), {}, {}, {}, {}, weights_of(*measurements_)};
  for (const FitParameter& parameter : parameters_) {
    objective.centre.push_back(parameter.centre);
    objective.spread.push_back(parameter.spread);
    objective.least.push_back(parameter.least);
    objective.most.push_back(parameter.most);
  }
  return objective;
}

Objective Fitter::objective_of_formulas(const std::vector<std::size_t>& taken) const {
  return objective_of([this, taken](const Vector& logarithms) {
    Vector ratios = formulas_.times_us(cluster_for(logarithms, taken));
    for (std::size_t i = 0; i < ratios.size(); ++i) {
      ratios[i] = log_of(ratios[i]) + corrections_[i] - log_of((*measurements_)[i].time_us);
    }
    return ratios;
  });
}

Vector Fitter::log_ratios(const std::vector<Prediction>& predictions) const {
  Vector ratios;
  for (std::size_t i = 0; i < predictions.size(); ++i) {
    ratios.push_back(log_of(predictions[i].time_us.value_or(0)) -
                     log_of((*measurements_)[i].time_us));
  }
  return ratios;
}

double Fitter::loss_of(const Guess& guess, const Vector& ratios) const {
  double loss = objective_of({}).loss(guess.logarithms, ratios);
  for (const std::size_t index : guess.taken) {
    loss += alternatives_[index].penalty + (loss * alternatives_[index].penalty_share);
  }
  return loss;
}

Tested Fitter::test(Guess guess, const std::string& stage) const {
  const auto predictions =
      Predictor{workers_}(cluster_for(guess.logarithms, guess.taken), *measurements_);
  Vector ratios = log_ratios(predictions);
  guess.loss = loss_of(guess, ratios);
  for (double& ratio : ratios) ratio = std::abs(std::expm1(ratio));
  say_(fmt::format("{}: median error {}, loss {:.1f}", stage, percent(percentile(ratios, 0.5)),
                   guess.loss));
  return {std::move(guess), predictions};
}

void Fitter::anchor(const Tested& tested) {
  const Settings cluster = cluster_for(tested.guess.logarithms, tested.guess.taken);
  formulas_.choose(cluster);
  const Vector times = formulas_.times_us(cluster);
  for (std::size_t i = 0; i < times.size(); ++i) {
    corrections_[i] = log_of(tested.predictions[i].time_us.value_or(times[i])) - log_of(times[i]);
  }
}

Guess Fitter::descend(Guess guess) {
  constexpr int passes = 3;
  constexpr int steps = 15;
  const Objective objective = objective_of_formulas(guess.taken);
  const auto judge = [&](Guess& each) {
    formulas_.choose(cluster_for(each.logarithms, each.taken));
    each.loss = loss_of(each, objective.log_ratios(each.logarithms));
  };
  guess.logarithms = objective.within_bounds(guess.logarithms);
  judge(guess);
  Guess best = guess;
  for (int pass = 0; pass < passes; ++pass) {
    const double before = guess.loss;
    guess.logarithms = minimise(objective, guess.logarithms, steps);
    judge(guess);
    if (guess.loss < best.loss) best = guess;
    if (std::abs(guess.loss - before) < 0.01 * before) break;
  }
  return best;
}

std::vector<Guess> Fitter::descend_from_each(const std::vector<Guess>& starts) {
  std::vector<Guess> ends = starts;
  run_in_workers(
      starts.size(), workers_,
      [&](std::size_t index) {
        const Guess end = descend(starts[index]);
        return fmt::format("{} {}", end.loss, fmt::join(end.logarithms, " "));
      },
      [&](std::size_t index, const WorkerResult& result) {
        // A start that is far out may overflow the clock.
        ends[index].loss = INFINITY;
        if (!result.succeeded || !std::isfinite(std::stod(result.text))) return;
        std::istringstream in(result.text);
        in >> ends[index].loss;
        for (double& logarithm : ends[index].logarithms) in >> logarithm;
      });
  return ends;
}

/// Takes the alternative in place of any other for its key, or gives it up if it is taken.
Guess Fitter::with_alternative(Guess guess, std::size_t index) const {
  const bool was_taken = std::ranges::count(guess.taken, index) > 0;
  std::erase_if(guess.taken, [&](std::size_t other) {
    return alternatives_[other].key == alternatives_[index].key;
  });
  if (!was_taken) guess.taken.push_back(index);
  return guess;
}

/// A cost is the largest of several limits, and one that does not bind has no slope. So the search
/// starts from several places.
Guess Fitter::explore(const Guess& from, int round) {
  Random random(Seed{}.child(round));
  std::vector<Guess> starts(1 + random_starts, from);
  for (std::size_t start = 1; start < starts.size(); ++start) {
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      const double middle = start % 2 == 0 ? parameters_[i].centre : from.logarithms[i];
      starts[start].logarithms[i] = middle + (parameters_[i].spread * 3 * (random.uniform() - 0.5));
    }
  }
  const Guess best = best_of(descend_from_each(starts));
  starts = {best};
  for (std::size_t index = 0; index < alternatives_.size(); ++index)
    starts.push_back(with_alternative(best, index));
  return best_of(descend_from_each(starts));
}

/// Runs the simulator with slower links, to learn how many of them each measurement waits for.
void Fitter::match_paths(const Tested& tested) {
  if (formulas_.longest_path() <= Formulas::links_within_a_leaf) return;
  const Settings cluster = cluster_for(tested.guess.logarithms, tested.guess.taken);
  Settings slower = cluster;
  slower.set(keys::latency.key, {cluster[keys::latency] + Time::from_ns(500), {}});
  const auto simulated = Predictor{workers_}(slower, with_choices_of(tested, *measurements_));
  formulas_.choose(cluster);
  const Vector before = formulas_.times_us(cluster);
  Vector shares = formulas_.times_us(slower);
  for (std::size_t i = 0; i < shares.size(); ++i) {
    const double expected = shares[i] - before[i];
    const double found =
        simulated[i].time_us.value_or(0) - tested.predictions[i].time_us.value_or(0);
    constexpr double least_share = 0.25;
    shares[i] = expected > 0 ? std::clamp(found / expected, least_share, 1.0) : 1;
  }
  formulas_.shorten_paths(shares);
}

Tested Fitter::improve(Tested best) {
  Tested last = best;
  for (int round = 2; round <= most_rounds; ++round) {
    anchor(last);
    const bool explores = round <= exploring_rounds;
    const Guess guess = explores ? explore(last.guess, round) : descend(last.guess);
    if (guess.loss < best.guess.loss * worth_a_run) {
      last = test(guess, fmt::format("round {} of at most {}", round, most_rounds));
      if (last.guess.loss < best.guess.loss) best = last;
    } else if (!explores) {
      break;
    }
    if (round == exploring_rounds) last = best;
  }
  return best;
}

Tested Fitter::search() {
  const Tested first = test(explore({objective_of({}).centre}, 1),
                            fmt::format("round 1 of at most {}", most_rounds));
  match_paths(first);
  return improve(first);
}

Tested Fitter::search_near(const Guess& start) {
  Tested first = test(start, "the same parameters");
  anchor(first);
  const Guess guess = descend(start);
  if (guess.loss >= start.loss * worth_a_run) return first;
  const Tested second = test(guess, "fitted again");
  return second.guess.loss < first.guess.loss ? second : first;
}

Tested Fitter::polish(const Tested& start) {
  constexpr int most_steps = 5;
  const Measurements held = with_choices_of(start, *measurements_);
  double messages = 0;
  for (const Prediction& prediction : start.predictions) {
    messages += static_cast<double>(prediction.messages) + messages_for_a_worker;
  }
  const double affordable =
      polishing_budget / messages / static_cast<double>(parameters_.size() + 2);
  const int steps = static_cast<int>(std::min<double>(most_steps, affordable));
  if (steps == 0) return start;
  say_(fmt::format("up to {} steps with slopes from the simulator", steps));
  Guess guess = start.guess;
  const Objective objective = objective_of([&](const Vector& logarithms) {
    return log_ratios(Predictor{workers_}(cluster_for(logarithms, guess.taken), held));
  });
  guess.logarithms = minimise(objective, guess.logarithms, steps);
  const Tested end = test(guess, "after them");
  return end.guess.loss < start.guess.loss ? end : start;
}

std::vector<Vector> Fitter::covariance_at(const Tested& tested) {
  anchor(tested);
  return covariance(objective_of_formulas(tested.guess.taken), tested.guess.logarithms);
}

}  // namespace collsim::fit
