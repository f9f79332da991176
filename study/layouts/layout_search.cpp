#include "study/layouts/layout_search.hpp"

#include <fmt/format.h>

#include <cmath>

#include "common/job/training_keys.hpp"
#include "models/links/faults.hpp"
#include "models/traffic/tenants.hpp"
#include "sim/importers/training/estimate.hpp"
#include "sim/importers/training/memory.hpp"
#include "sim/importers/training/step.hpp"
#include "sim/importers/workloads/workload.hpp"
#include "sim/run/job_mix.hpp"

namespace collsim::layouts {
namespace {

namespace key = keys::workload;

using Values = std::vector<Value>;

/// The first five make a split.
enum Place : std::uint8_t {
  tensor,
  context,
  pipeline,
  expert,
  data,
  virtual_stages,
  micro_batch,
  zero,
  sequence_parallel,
  recompute,
  places
};
using Choices = std::array<Value, places>;
const std::array<const Declaration*, places> searched_keys{
    &key::tensor,      &key::context, &key::pipeline,
    &key::expert,      &key::data,    &key::virtual_stages,
    &key::micro_batch, &key::zero,    &key::sequence_parallel,
    &key::recompute};

std::int64_t whole(const Value& value) {
  return std::get<std::int64_t>(value);
}

Values divisors(std::int64_t number, double most) {
  Values found;
  for (std::int64_t each = 1; each <= number && static_cast<double>(each) <= most; ++each) {
    if (number % each == 0) found.emplace_back(each);
  }
  return found;
}

Values values_in(const Scenario& scenario, const Declaration& declaration) {
  if (scenario.fixed().given(declaration))
    return {scenario.fixed().assignments().at(declaration.key).value};
  Values values;
  const auto axis = std::ranges::find(scenario.axes(), declaration.key, &Axis::key);
  if (axis == scenario.axes().end()) return values;
  for (const Assignment& each : axis->values) values.push_back(each.value);
  return values;
}

struct Outcome {
  /// Whatever fits comes first.
  auto rank() const { return std::pair(seconds, memory); }

  Choices choices;
  double seconds = INFINITY;
  double memory = INFINITY;
  std::string reason{};
};

class Search {
 public:
  /// The point has no parallelism.
  Search(Settings point, const HostSpec& host, const std::vector<Assignment>& algorithms,
         training::FabricLoad load, std::array<Values, places> held)
      : point_(std::move(point)),
        host_(&host),
        ranks_(point_.count(keys::ranks)),
        shape_(point_),
        slowness_(slowness_of(point_, ranks_)),
        held_(std::move(held)),
        load_(std::move(load)) {
    for (const Assignment& each : algorithms)
      estimators_.emplace_back(point_, host, ranks_, Choice::parse(to_text(each.value)), &load_);
  }

  /// Every split is improved, since the usual choices can be several times too slow for one.
  std::vector<Outcome> run() {
    std::vector<Outcome> outcomes;
    for (const Choices& split : splits()) outcomes.push_back(improve(evaluate(split)));
    std::ranges::stable_sort(outcomes, {}, &Outcome::rank);
    return outcomes;
  }

  double seconds_of(const Choices& choices) { return estimate(choices).seconds; }
  int tried() const { return static_cast<int>(known_.size()); }

 private:
  Values held_or(Place place, const Values& usual) const {
    return held_[place].empty() ? usual : held_[place];
  }

  std::vector<Choices> splits() const {
    // Shorter pieces of a sequence leave attention's kernels too little to do.
    constexpr double fewest_tokens = 1024;
    std::vector<Choices> all;
    for (const Value& tensors : held_or(tensor, divisors(ranks_, shape_.heads))) {
      for (const Value& contexts :
           held_or(context, divisors(ranks_, std::max(1.0, shape_.sequence / fewest_tokens)))) {
        for (const Value& stages : held_or(pipeline, divisors(ranks_, shape_.layers))) {
          const std::int64_t replica = whole(tensors) * whole(contexts) * whole(stages);
          const Value replicas = ranks_ / replica;
          if (ranks_ % replica != 0 || std::ranges::count(held_or(data, {replicas}), replicas) == 0)
            continue;
          const std::int64_t copies = whole(replicas) * whole(contexts);
          for (const Value& experts :
               held_or(expert, divisors(std::gcd(copies, shape_.experts), INFINITY))) {
            all.push_back(first_guess({tensors, contexts, stages, experts, replicas}));
          }
        }
      }
    }
    return all;
  }

  Choices first_guess(Choices split) const {
    for (const Place place : {micro_batch, zero, sequence_parallel, recompute})
      split[place] = options(split, place).front();
    const Values chunks = options(split, virtual_stages);
    split[virtual_stages] = chunks[chunks.size() / 2];
    return split;
  }

  /// The usual one first.
  Values options(const Choices& choices, Place place) const {
    if (!held_[place].empty()) return held_[place];
    const std::int64_t stages = whole(choices[pipeline]);
    switch (place) {
      case virtual_stages: {
        constexpr std::int64_t most = 8;
        Values even{std::int64_t{1}};
        for (std::int64_t number = 2; stages > 1 && number <= most; ++number) {
          // The first and the last chunk may be a layer short.
          const std::int64_t chunks = number * stages;
          const std::int64_t missing = (chunks - (shape_.layers % chunks)) % chunks;
          if (missing <= (shape_.vocabulary > 0 ? 2 : 0)) even.emplace_back(number);
        }
        return even;
      }
      case micro_batch:
        return divisors(std::max<std::int64_t>(1, point_[key::batch] / whole(choices[data])), 64);
      case zero:
        if (whole(choices[data]) * whole(choices[context]) == 1) return {std::int64_t{0}};
        return {std::int64_t{1}, std::int64_t{0}, std::int64_t{2}, std::int64_t{3}};
      case sequence_parallel:
        return whole(choices[tensor]) > 1 ? Values{true, false} : Values{false};
      default:
        return {std::string("none"), std::string("selective"), std::string("full")};
    }
  }

  /// With the least recomputation that fits, since more only takes time.
  Outcome evaluate(Choices choices) {
    const Outcome* outcome = nullptr;
    for (const Value& value : options(choices, recompute)) {
      choices[recompute] = value;
      const auto [known, is_new] = known_.try_emplace(choices);
      if (is_new) known->second = estimate(choices);
      if (outcome == nullptr || known->second.rank() < outcome->rank()) outcome = &known->second;
      if (std::isfinite(outcome->seconds) && held_[recompute].empty()) break;
    }
    return *outcome;
  }

  /// Under the best of the algorithms.
  double seconds_with(training::Setup setup, int micro_batches) {
    setup.layout.micro_batches = micro_batches;
    JobGraph step = training::build_step(setup, {});
    step.slowness = slowness_;
    double least = INFINITY;
    for (training::Estimator& estimator : estimators_)
      least = std::min(least, estimator.seconds(step));
    return least;
  }

  /// Once a pipeline is full, each further round of micro-batches adds the same time.
  double seconds_of(const training::Setup& setup) {
    constexpr int rounds_to_fill = 3;
    constexpr int many_rounds = 16;
    const int stages = setup.layout.stages;
    const int all = setup.layout.micro_batches;
    if (stages == 1 || all < many_rounds * stages) return seconds_with(setup, all);
    const int few = (rounds_to_fill * stages) + (all % stages);
    const double full = seconds_with(setup, few);
    return full + ((seconds_with(setup, few + stages) - full) * (all - few) / stages);
  }

  Outcome estimate(const Choices& choices) {
    for (std::size_t place = 0; place < places; ++place)
      point_.set(searched_keys[place]->key, {choices[place], "layouts"});
    Outcome outcome{choices};
    try {
      training::Setup setup(point_, ranks_, *host_);
      const training::Fitting fitting = training::fit_into_memory(point_, setup);
      outcome.reason = fitting.refusal.value_or("");
      if (!fitting.refusal) outcome.seconds = seconds_of(setup);
      outcome.memory = fitting.memory.total();
    } catch (const Conflict& conflict) {
      outcome.reason = conflict.cause();
    }
    return outcome;
  }

  /// Changes one key at a time while that helps.
  Outcome improve(Outcome best) {
    for (bool has_changed = true; std::exchange(has_changed, false);) {
      for (const Place place : {virtual_stages, micro_batch, zero, sequence_parallel}) {
        Choices choices = best.choices;
        for (const Value& value : options(choices, place)) {
          choices[place] = value;
          if (Outcome other = evaluate(choices); other.rank() < best.rank()) {
            best = std::move(other);
            has_changed = true;
          }
        }
      }
    }
    return best;
  }

  Settings point_;
  const HostSpec* host_;
  int ranks_;
  training::Shape shape_;
  std::vector<double> slowness_;
  std::array<Values, places> held_;
  training::FabricLoad load_;
  /// One for each algorithm.
  std::deque<training::Estimator> estimators_;
  std::map<Choices, Outcome> known_;
};

void require_one_model(const Scenario& scenario) {
  const Settings first = scenario.point(0);
  if (!has_section(first, "workload.model") || has_section(first, "jobs") ||
      has_section(first, "workload.operations")) {
    throw InputError(scenario.source(),
                     "layouts takes one job with a workload.model, such as {config: config.json} "
                     "or {parameters: 7B}");
  }
  for (const Axis& axis : scenario.axes()) {
    if (std::ranges::count(searched_keys, axis.key, &Declaration::key) > 0) continue;
    throw InputError(
        axis.values.front().origin,
        fmt::format(
            "{0} is swept, but layouts compares layouts alone; give one value, as in {0}={1}",
            axis.key, to_text(axis.values.front().value)));
  }
}

std::array<Values, places> held_values(const Scenario& scenario, const Scenario& held) {
  std::array<Values, places> values;
  for (std::size_t place = 0; place < places; ++place) {
    values[place] = values_in(place <= virtual_stages ? held : scenario, *searched_keys[place]);
  }
  if (const auto is_sharded = scenario.fixed().find(key::sharded_optimizer);
      is_sharded && values[zero].empty()) {
    values[zero] = {std::int64_t{*is_sharded ? 1 : 0}};
  }
  return values;
}

/// The hosts of the job, and of its neighbour if it has one.
using Seats = std::vector<std::vector<int>>;

/// Those of the first repeats, or one if they are all alike.
std::vector<Seats> seats_of(const Experiment& cluster, const Fabric& fabric) {
  const std::int64_t repeats = cluster.settings.given(keys::repeats)
                                   ? std::min(cluster.settings[keys::repeats], most_draws_of_layout)
                                   : draws_of_layout;
  std::vector<Seats> all;
  all.reserve(repeats);
  for (int repeat = 0; repeat < repeats; ++repeat)
    all.push_back(cluster.jobs->hosts(fabric, seed_of(cluster.settings, repeat)));
  if (std::ranges::count(all, all.front()) == repeats) all.resize(1);
  return all;
}

bool differs_between(std::deque<Search>& draws, const Outcome& outcome) {
  constexpr double much = 1.03;
  if (draws.size() < 2 || !std::isfinite(outcome.seconds)) return false;
  std::vector<double> seconds;
  seconds.reserve(draws.size());
  for (Search& draw : draws) seconds.push_back(draw.seconds_of(outcome.choices));
  return std::ranges::max(seconds) > much * std::ranges::min(seconds);
}

CandidateLayout candidate_of(const Outcome& outcome) {
  CandidateLayout candidate{.point = {}, .reason = outcome.reason};
  for (std::size_t place = 0; place < places; ++place)
    candidate.point.emplace_back(searched_keys[place]->key, outcome.choices[place]);
  if (std::isfinite(outcome.memory))
    candidate.peak_memory_bytes = std::llround(std::min(outcome.memory, 1e18));
  if (std::isfinite(outcome.seconds)) {
    candidate.estimated_seconds = outcome.seconds;
    candidate.reason = "only estimated";
  }
  return candidate;
}

}  // namespace
}  // namespace collsim::layouts

namespace collsim {

LayoutSearch search_layouts(Scenario scenario, const Scenario& held) {
  using namespace layouts;
  require_one_model(scenario);
  const std::array<Values, places> values = held_values(scenario, held);

  // The ranks and the model's shape may follow from the parallelism that is about to go.
  Settings bare = scenario.point(0);
  const training::Shape shape(bare);
  const bool holds_data = !values[data].empty();
  if (const auto ranks = ranks_of_model(bare); ranks && !holds_data && !bare.given(keys::ranks)) {
    bare.set(keys::ranks.key,
             {keys::ranks.parse(std::to_string(*ranks)), bare.origin_of(key::data)});
  }
  bare.erase_all("workload.");
  const Experiment cluster(bare);
  const std::int64_t ranks = cluster.placement.ranks();
  const Origin origin = scenario.source();
  scenario.clear("workload.parallelism");
  scenario.assign(keys::ranks.key, {ranks, origin});
  scenario.assign(key::experts.key, {std::int64_t{shape.experts}, origin});
  scenario.assign(key::layers.key, {std::int64_t{shape.layers}, origin});
  Settings point = scenario.point(0);
  const bool chooses_batch = !point.given(key::batch);
  if (chooses_batch) point.set(key::batch.key, {ranks, origin});

  const Fabric fabric = cluster.build_fabric();
  LiveFabric live(fabric, routing_of(bare), seed_of(bare, 0));
  Faults(bare, fabric, cluster.host.costs.nic_share).apply_standing(live);
  const std::vector<Assignment> algorithms = scenario.list(keys::algorithm, point);
  std::vector<std::vector<int>> placements;
  std::deque<Search> draws;
  for (const Seats& seats : seats_of(cluster, fabric)) {
    placements.push_back(seats.front());
    draws.emplace_back(point, cluster.host, algorithms,
                       training::FabricLoad(bare, live, cluster.host, {seats.front()}), values);
  }
  // No estimate says whose traffic a placement meets, or which outage.
  const bool meets_others = draws.size() > 1 && (cluster.jobs->neighbour || Tenants::any(bare) ||
                                                 has_section(bare, "faults"));
  Search search(point, cluster.host, algorithms, {bare, live, cluster.host, placements}, values);
  const std::vector<Outcome> outcomes = search.run();
  if (outcomes.empty()) {
    throw InputError(fmt::format(
        "the parallelism that is held does not divide the {} ranks; change it, or job.ranks",
        ranks));
  }
  LayoutSearch found{.scenario = std::move(scenario), .tried = search.tried()};
  for (const Outcome& outcome : outcomes) {
    found.candidates.push_back(candidate_of(outcome));
    found.candidates.back().rests_on_placement = meets_others || differs_between(draws, outcome);
    if (chooses_batch) found.candidates.back().point.emplace_back(key::batch.key, ranks);
  }
  return found;
}

}  // namespace collsim
