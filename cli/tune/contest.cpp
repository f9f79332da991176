#include "cli/tune/contest.hpp"

#include <fmt/format.h>

#include <cmath>

#include "cli/program/command.hpp"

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

void cover(const TuningTarget& target, Scenario& scenario) {
  if (target.must_cover.empty()) return;
  for (const Collective collective : collectives_in(scenario)) {
    if (std::ranges::count(target.must_cover, collective) > 0) continue;
    throw InputError(fmt::format("{} takes no rules for {}; tune another job.collective",
                                 target.name, name_of(collective)));
  }
  Axis axis{keys::collective.key, {}};
  for (const Collective collective : target.must_cover) {
    axis.values.push_back({std::string(name_of(collective)), "--target"});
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

std::optional<Value> figure(double value) {
  return std::isfinite(value) ? std::optional<Value>(std::round(value * 1e6) / 1e6) : std::nullopt;
}

Bytes start_of(const Ladder& ladder, Bytes size) {
  if (ladder.winners.empty()) return {size.count / 2};
  return {static_cast<std::int64_t>(std::sqrt(ladder.winners.back().size.real() * size.real())) +
          1};
}

}  // namespace

Contest::Contest(const TuningTarget& target, bool robust, Assumptions assumed, Scenario& scenario)
    : target_(&target),
      robust_(robust),
      assumed_(std::move(assumed)),
      fixed_(scenario.fixed()),
      entrants_{target.untuned} {
  std::vector<Choice> listed;
  for (const Assignment& name : scenario.list(keys::algorithm)) {
    // A name that only chooses, such as `auto`, narrows nothing.
    const Choice choice = Choice::parse(to_text(name.value));
    if (!choice.algorithm->methods.empty()) listed.push_back(choice);
  }
  cover(target, scenario);
  std::set<std::string> used;
  for (const Collective collective : collectives_in(scenario)) enter(collective, listed, used);
  if (entrants_.size() == 1 || (!listed.empty() && used.empty())) {
    throw InputError(
        fmt::format("{} has none of job.algorithm for this job.collective; with "
                    "job.algorithm=auto, all that it has compete",
                    target.name));
  }
  for (const Choice& choice : listed) {
    if (!used.contains(choice.text()))
      warn(fmt::format("{} has no {}, so it is left out", target.name, choice.text()));
  }
  Axis axis{keys::algorithm.key, {}};
  for (const std::string& text : entrants_) axis.values.push_back({text, "--target"});
  scenario.sweep(std::move(axis));
}

void Contest::enter(Collective collective, const std::vector<Choice>& listed,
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
    const std::size_t entrant = number_of(choice.text());
    if (std::ranges::count(offered_[collective], entrant) == 0)
      offered_[collective].push_back(entrant);
  }
  offered_.try_emplace(collective);
  // It comes last, so it wins only where every rule would be slower than none.
  if (target_->can_defer && listed.empty() && !offers.empty()) offered_[collective].push_back(0);
}

std::size_t Contest::number_of(const std::string& text) {
  const std::size_t number = std::ranges::find(entrants_, text) - entrants_.begin();
  if (number == entrants_.size()) entrants_.push_back(text);
  return number;
}

void Contest::add(const Summary& summary) {
  const Row& row = summary.typical.row;
  const auto ranks = static_cast<int>(row.ranks.value_or(0));
  const Bytes size{row.size_bytes.value_or(0)};
  std::vector<Entry>& entries = events_[{collective_named(row.collective), ranks,
                                         static_cast<int>(row.nodes.value_or(0)), size}];
  entries.resize(entrants_.size());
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

std::vector<Contest::Standing> Contest::standings(const std::vector<std::size_t>& field,
                                                  const std::vector<Entry>& entries) const {
  std::vector<Standing> standings;
  std::vector<double> best(entries[0].times_us.size(), INFINITY);
  for (const std::size_t entrant : field) {
    const Entry& entry = entries[entrant];
    if (!entry.is_honoured || entry.times_us.size() != best.size() ||
        std::ranges::max(entry.times_us) == INFINITY)
      continue;
    standings.push_back({entrant, geometric_mean(entry.times_us)});
    std::ranges::transform(best, entry.times_us, best.begin(), std::ranges::min);
  }
  for (Standing& standing : standings) {
    for (std::size_t condition = 0; condition < best.size(); ++condition) {
      standing.worst_slowdown =
          std::max(standing.worst_slowdown,
                   ratio(entries[standing.entrant].times_us[condition], best[condition]));
    }
  }
  // As floats, times that differ only by the rounding of the clock are a tie.
  std::ranges::stable_sort(standings, {}, [this](const Standing& standing) {
    return std::pair(robust_ ? static_cast<float>(standing.worst_slowdown) : 0,
                     static_cast<float>(standing.time_us));
  });
  return standings;
}

Assumptions Contest::unmet(std::size_t entrant, Collective collective) const {
  if (target_->needs == nullptr) return {};
  Assumptions needed = target_->needs(Choice::parse(entrants_[entrant]), collective);
  std::erase_if(needed, [this](const std::string& name) { return assumed_.contains(name); });
  return needed;
}

std::vector<Contest::Standing> Contest::exportable(Collective collective,
                                                   const std::vector<Entry>& entries) const {
  std::vector<std::size_t> field = offered_.at(collective);
  const bool some_are_out = std::erase_if(field, [&](std::size_t entrant) {
                              return !unmet(entrant, collective).empty();
                            }) > 0;
  std::vector<Standing> order = standings(field, entries);
  if (order.empty() && some_are_out) order = standings({0}, entries);
  return order;
}

std::vector<std::string> Contest::forgone() const {
  std::map<Collective, std::pair<Assumptions, double>> gains;
  for (const auto& [event, entries] : events_) {
    const Collective collective = std::get<Collective>(event);
    const std::vector<Standing> all = standings(offered_.at(collective), entries);
    const std::vector<Standing> allowed = exportable(collective, entries);
    if (all.empty() || allowed.empty()) continue;
    const Assumptions missing = unmet(all[0].entrant, collective);
    const double gain = ratio(allowed[0].time_us, all[0].time_us);
    if (missing.empty() || gain < 1.01) continue;
    auto& [names, most] = gains[collective];
    names.insert(missing.begin(), missing.end());
    most = std::max(most, gain);
  }
  std::vector<std::string> texts;
  texts.reserve(gains.size());
  for (const auto& [collective, gain] : gains) {
    texts.push_back(fmt::format(
        "{} would be up to {:.2f} times as fast with --assume {}, if that holds for "
        "your program",
        name_of(collective), gain.second, join({gain.first.begin(), gain.first.end()}, ",")));
  }
  return texts;
}

Contest::Outcome Contest::outcome() const {
  Outcome outcome;
  if (target_->needs != nullptr) outcome.forgone = forgone();
  for (const auto& [event, entries] : events_) {
    const auto& [collective, ranks, nodes, size] = event;
    const std::vector<Standing> order = exportable(collective, entries);
    if (order.empty()) {
      warn(
          fmt::format("no algorithm of {} finishes every {} of {} bytes on {} ranks, so that size "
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
    const Standing& first = order.front();
    const Choice offer = Choice::parse(entrants_[first.entrant]);
    const std::set<std::string>& selections = entries[first.entrant].selections;
    const Choice selected = selections.size() == 1 && target_->runs_anything
                                ? Choice::parse(*selections.begin())
                                : offer;
    ladders.back().winners.push_back({size, start_of(ladders.back(), size), offer, selected});

    const double untuned = geometric_mean(entries[0].times_us);
    outcome.lines.push_back({{"collective", std::string(name_of(collective))},
                             {"nodes", std::int64_t{nodes}},
                             {"ranks", std::int64_t{ranks}},
                             {"size_bytes", size.count},
                             {"time_us", figure(first.time_us)},
                             {"untuned_us", figure(untuned)},
                             {"speedup", figure(ratio(untuned, first.time_us))},
                             {"worst_slowdown", figure(first.worst_slowdown)},
                             {"algorithm", selected.text()}});
  }
  return outcome;
}

}  // namespace collsim
