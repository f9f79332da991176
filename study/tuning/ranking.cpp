#include "study/tuning/ranking.hpp"

#include <fmt/format.h>

#include <cmath>

namespace collsim {
namespace {

std::vector<Collective> collectives_in(const Scenario& scenario) {
  std::vector<Collective> collectives;
  const auto axis = std::ranges::find(scenario.axes(), keys::collective.key, &Axis::key);
  if (axis == scenario.axes().end()) return {collective_named(scenario.fixed()[keys::collective])};
  for (const Assignment& each : axis->values)
    collectives.push_back(collective_named(to_text(each.value)));
  return collectives;
}

/// Sweeps every collective that the target's file must cover.
void cover(const TuningTarget& target, Scenario& scenario, const Origin& origin) {
  if (target.must_cover.empty()) return;
  for (const Collective collective : collectives_in(scenario)) {
    if (std::ranges::count(target.must_cover, collective) > 0) continue;
    throw InputError(fmt::format("{} takes no rules for {}; tune another job.collective",
                                 target.name, name_of(collective)));
  }
  Axis axis{keys::collective.key, {}};
  for (const Collective collective : target.must_cover) {
    axis.values.push_back({std::string(name_of(collective)), origin});
  }
  scenario.sweep(std::move(axis));
}

bool narrows_to(const Choice& listed, const Choice& offer) {
  return listed.algorithm == offer.algorithm &&
         std::ranges::all_of(listed.parameters.assignments(), [&offer](const auto& parameter) {
           const auto found = offer.parameters.assignments().find(parameter.first);
           return found != offer.parameters.assignments().end() &&
                  found->second.value == parameter.second.value;
         });
}

double geometric_mean(const std::vector<double>& values) {
  if (values.size() == 1) return values[0];
  double logarithms = 0;
  for (const double value : values) logarithms += std::log(value);
  return std::exp(logarithms / static_cast<double>(values.size()));
}

double ratio(double slower, double faster) {
  return slower == faster ? 1 : slower / faster;
}

Bytes start_of(const Ladder& ladder, Bytes size) {
  if (ladder.winners.empty()) return {size.count / 2};
  return {static_cast<std::int64_t>(std::sqrt(ladder.winners.back().size.real() * size.real())) +
          1};
}

}  // namespace

Ranking::Ranking(const TuningTarget& target, bool robust, Assumptions assumed, Scenario& scenario,
                 const Origin& origin, Warn warn)
    : target_(&target),
      robust_(robust),
      assumed_(std::move(assumed)),
      warn_(std::move(warn)),
      fixed_(scenario.fixed()),
      candidates_{target.untuned} {
  std::vector<Choice> listed;
  for (const Assignment& name : scenario.list(keys::algorithm)) {
    // A name that only chooses, such as `auto`, narrows nothing.
    const Choice choice = Choice::parse(to_text(name.value));
    if (!choice.algorithm->methods.empty()) listed.push_back(choice);
  }
  cover(target, scenario, origin);
  std::set<std::string> used;
  for (const Collective collective : collectives_in(scenario))
    add_candidates(collective, listed, used);
  if (candidates_.size() == 1 || (!listed.empty() && used.empty())) {
    throw InputError(
        fmt::format("{} has none of job.algorithm for this job.collective; with "
                    "job.algorithm=auto, all that it has compete",
                    target.name));
  }
  for (const Choice& choice : listed) {
    if (!used.contains(choice.text()) && warn_)
      warn_(fmt::format("{} has no {}, so it is left out", target.name, choice.text()));
  }
  Axis axis{keys::algorithm.key, {}};
  for (const std::string& text : candidates_) axis.values.push_back({text, origin});
  scenario.sweep(std::move(axis));
}

void Ranking::add_candidates(Collective collective, const std::vector<Choice>& listed,
                             std::set<std::string>& used) {
  std::vector<Choice> offers;
  for (const std::string& text : target_->offers(collective)) offers.push_back(Choice::parse(text));
  std::vector<Choice> chosen;
  for (const Choice& choice : listed) {
    const std::size_t before = chosen.size();
    const bool is_exact = target_->runs_anything && !choice.parameters.assignments().empty();
    if (!is_exact)
      std::ranges::copy_if(offers, std::back_inserter(chosen), std::bind_front(narrows_to, choice));
    if (chosen.size() == before && target_->runs_anything) chosen.push_back(choice);
    if (chosen.size() > before) used.insert(choice.text());
  }
  // A collective that is tuned only because the file needs it may have none of those listed.
  if (listed.empty() || (chosen.empty() && !target_->must_cover.empty())) chosen = offers;
  for (const Choice& choice : chosen) {
    const std::size_t candidate = number_of(choice.text());
    if (std::ranges::count(offered_[collective], candidate) == 0)
      offered_[collective].push_back(candidate);
  }
  offered_.try_emplace(collective);
  // The untuned library comes last, so it wins only where every rule would be slower than none.
  if (target_->can_defer && listed.empty() && !offers.empty()) offered_[collective].push_back(0);
}

std::size_t Ranking::number_of(const std::string& text) {
  const std::size_t number = std::ranges::find(candidates_, text) - candidates_.begin();
  if (number == candidates_.size()) candidates_.push_back(text);
  return number;
}

void Ranking::warn_once(const std::string& message) {
  if (warn_ && warned_.insert(message).second) warn_(message);
}

void Ranking::add(const Scenario& scenario, const Result& result) {
  const Row& row = result.row;
  if (row.status == status::inapplicable && !row.nodes) {
    warn_once("a point is left out, as " + row.reason);
    return;
  }
  if (row.ecmp_draw && !has_repeats(scenario)) {
    warn_once(
        "this ranking rests on one draw of ECMP's hashes, and may change with the seed; add "
        "repeats=20");
  }
  repeats_.add(result);
  if (is_last_repeat(scenario, result.row)) add(repeats_.take());
}

void Ranking::add(const Summary& summary) {
  const Row& row = summary.typical.row;
  const auto ranks = static_cast<int>(row.ranks.value_or(0));
  const Bytes size{row.size_bytes.value_or(0)};
  std::vector<Entry>& entries = cases_[{collective_named(row.collective), ranks,
                                        static_cast<int>(row.nodes.value_or(0)), size}];
  entries.resize(candidates_.size());
  Entry& entry = entries[number_of(row.algorithm)];
  // No gain in speed makes up for jobs that abort.
  const Row::Real time = robust_ ? summary.p99_us : summary.median_us;
  entry.times_us.push_back(summary.aborted > 0 ? INFINITY : time.value_or(INFINITY));
  entry.selections.insert(row.selected);
  if (target_->honours == nullptr) return;
  Settings point = fixed_;
  for (const auto& [key, value] : row.point) point.set(key, {value, {}});
  entry.is_honoured = entry.is_honoured && target_->honours(Choice::parse(row.algorithm), point,
                                                            make_job(point, size), ranks);
}

std::vector<Ranking::Score> Ranking::scores(const std::vector<std::size_t>& eligible,
                                            const std::vector<Entry>& entries) const {
  std::vector<Score> scores;
  std::vector<double> best(entries[0].times_us.size(), INFINITY);
  for (const std::size_t candidate : eligible) {
    const Entry& entry = entries[candidate];
    if (!entry.is_honoured || entry.times_us.size() != best.size() ||
        std::ranges::max(entry.times_us) == INFINITY)
      continue;
    scores.push_back({candidate, geometric_mean(entry.times_us)});
    std::ranges::transform(best, entry.times_us, best.begin(), std::ranges::min);
  }
  for (Score& score : scores) {
    for (std::size_t condition = 0; condition < best.size(); ++condition) {
      score.worst_slowdown =
          std::max(score.worst_slowdown,
                   ratio(entries[score.candidate].times_us[condition], best[condition]));
    }
  }
  // As floats, times that differ only by the rounding of the clock are a tie.
  std::ranges::stable_sort(scores, {}, [this](const Score& score) {
    return std::pair(robust_ ? static_cast<float>(score.worst_slowdown) : 0,
                     static_cast<float>(score.time_us));
  });
  return scores;
}

Assumptions Ranking::unmet(std::size_t candidate, Collective collective) const {
  if (target_->needs == nullptr) return {};
  Assumptions needed = target_->needs(Choice::parse(candidates_[candidate]), collective);
  std::erase_if(needed, [this](const std::string& name) { return assumed_.contains(name); });
  return needed;
}

std::vector<Ranking::Score> Ranking::exportable(Collective collective,
                                                const std::vector<Entry>& entries) const {
  std::vector<std::size_t> eligible = offered_.at(collective);
  const bool some_are_out = std::erase_if(eligible, [&](std::size_t candidate) {
                              return !unmet(candidate, collective).empty();
                            }) > 0;
  std::vector<Score> order = scores(eligible, entries);
  if (order.empty() && some_are_out) order = scores({0}, entries);
  return order;
}

std::vector<ForgoneGain> Ranking::forgone() const {
  std::map<Collective, std::pair<Assumptions, double>> gains;
  for (const auto& [tuned, entries] : cases_) {
    const Collective collective = std::get<Collective>(tuned);
    const std::vector<Score> all = scores(offered_.at(collective), entries);
    const std::vector<Score> allowed = exportable(collective, entries);
    if (all.empty() || allowed.empty()) continue;
    const Assumptions missing = unmet(all[0].candidate, collective);
    const double gain = ratio(allowed[0].time_us, all[0].time_us);
    if (missing.empty() || gain < 1.01) continue;
    auto& [names, most] = gains[collective];
    names.insert(missing.begin(), missing.end());
    most = std::max(most, gain);
  }
  std::vector<ForgoneGain> forgone;
  forgone.reserve(gains.size());
  for (const auto& [collective, gain] : gains) {
    forgone.push_back(
        {std::string(name_of(collective)), {gain.first.begin(), gain.first.end()}, gain.second});
  }
  return forgone;
}

Ranking::Outcome Ranking::outcome() const {
  Outcome outcome;
  if (target_->needs != nullptr) outcome.forgone = forgone();
  for (const auto& [tuned, entries] : cases_) {
    const auto& [collective, ranks, nodes, size] = tuned;
    const std::vector<Score> order = exportable(collective, entries);
    if (order.empty()) {
      if (warn_)
        warn_(fmt::format(
            "no algorithm of {} finishes every {} of {} bytes on {} ranks, so that size "
            "gets no rule of its own",
            target_->name, name_of(collective), size.count, ranks));
      continue;
    }
    std::vector<Ladder>& ladders = outcome.ladders;
    if (ladders.empty() ||
        std::tuple(ladders.back().collective, ladders.back().ranks, ladders.back().nodes) !=
            std::tuple(collective, ranks, nodes)) {
      ladders.push_back({collective, ranks, nodes});
    }
    const Score& first = order.front();
    const Choice offer = Choice::parse(candidates_[first.candidate]);
    const std::set<std::string>& selections = entries[first.candidate].selections;
    const Choice selected = selections.size() == 1 && target_->runs_anything
                                ? Choice::parse(*selections.begin())
                                : offer;
    ladders.back().winners.push_back({size, start_of(ladders.back(), size), offer, selected});

    const double untuned = geometric_mean(entries[0].times_us);
    outcome.sizes.push_back({.collective = std::string(name_of(collective)),
                             .nodes = nodes,
                             .ranks = ranks,
                             .size_bytes = size.count,
                             .algorithm = selected.text(),
                             .time_us = first.time_us,
                             .untuned_us = untuned,
                             .speedup = ratio(untuned, first.time_us),
                             .worst_slowdown = first.worst_slowdown});
  }
  if (outcome.sizes.empty())
    throw RunError("no algorithm finished; `collsim run` gives the reasons");
  return outcome;
}

}  // namespace collsim
