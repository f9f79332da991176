#include "study/layouts/layout_ranking.hpp"

#include <cmath>

#include "common/job/job.hpp"
#include "common/job/training_keys.hpp"
#include "sim/shortcuts/limits.hpp"

namespace collsim {
namespace {

/// A smaller gain is within the shortcuts' own error.
constexpr double least_gain = 0.01;
/// An estimated delay can be wrong by twice its doubt.
constexpr double reach_of_doubt = 2;
constexpr int most_rounds = 4;
/// Unsettled layouts are simulated again with a higher limit: a few at once, and then whichever
/// that leaves first.
constexpr std::size_t layouts_in_second_look = 4;
constexpr int most_second_looks = 3;
constexpr std::int64_t messages_in_second_look = 20'000'000;
/// The first layout and its rivals get further draws, a few at once.
constexpr std::size_t layouts_drawn_at_once = 3;
constexpr std::size_t most_layouts_drawn = 6;
/// An unlucky draw seldom adds more than this share to a good layout's time.
constexpr double reach_of_draw = 0.2;
/// A few more get many draws, where the first ones leave open a loss of this share.
constexpr double worrying_loss = 0.05;
constexpr std::size_t rivals_drawn_often = 3;

using Points = std::vector<SweptValues>;

bool contains(const Points& points, const SweptValues& point) {
  return std::ranges::count(points, point) > 0;
}

/// What a rival may gain on the first: its mean gain, and two standard errors. Their repeats have
/// the same placements, so they are compared in pairs.
double possible_gain_us(const RankedLayout& rival, const RankedLayout& first) {
  const std::size_t draws = std::max(rival.repeats.size(), first.repeats.size());
  const double mean = first.time_us() - rival.time_us();
  if (draws == 1) return mean;
  double squares = 0;
  for (std::size_t draw = 0; draw < draws; ++draw) {
    const auto time_of = [draw](const RankedLayout& layout) {
      return layout.repeats[draw % layout.repeats.size()].row.time_us.value_or(0);
    };
    squares += std::pow(time_of(first) - time_of(rival) - mean, 2);
  }
  return mean + (2 * std::sqrt(squares / static_cast<double>(draws * (draws - 1))));
}

class Ranker {
 public:
  Ranker(const LayoutSearch& search, const SweepRun& run)
      : search_(&search),
        run_(&run),
        ranking_{.scenario = search.scenario, .excluded = search.candidates} {}

  /// An estimate leaves out only what makes a step slower. Returns whether any was worth it.
  bool simulate_next(std::size_t most) {
    std::vector<CandidateLayout>& waiting = ranking_.excluded;
    Points points;
    for (const CandidateLayout& each :
         std::span(waiting).first(std::min(most, ranking_.promising()))) {
      points.push_back(each.point);
    }
    if (points.empty()) return false;
    waiting.erase(waiting.begin(), waiting.begin() + std::ssize(points));
    std::ranges::copy(points, std::back_inserter(simulated_));
    Layouts layouts = simulate(points, {affordable_messages});
    std::ranges::copy_if(
        layouts, std::back_inserter(ranking_.ranked),
        [](const RankedLayout& each) { return row_without_time(each) == nullptr; });
    for (const SweptValues& point : points) {
      const auto point_of = [](const RankedLayout& each) { return each.first_row().point; };
      if (std::ranges::count(ranking_.ranked, point, point_of) > 0) continue;
      const Row& row = *row_without_time(*std::ranges::find(layouts, point, point_of));
      waiting.push_back(
          {.point = point, .reason = row.status + ": " + row.reason, .was_simulated = true});
    }
    sort();
    return true;
  }

  /// Returns whether any layout that may be the first needed more draws.
  bool draw_again() {
    Points points;
    for (const RankedLayout& layout : ranking_.ranked) {
      const SweptValues& point = layout.first_row().point;
      const bool is_first = &layout == ranking_.ranked.data();
      const bool has_room =
          points.size() < layouts_drawn_at_once && drawn_again_.size() < most_layouts_drawn;
      if (layout.repeats.size() > 1 || contains(drawn_again_, point) ||
          !(is_first ? needs_draws(layout) : has_room && may_be_unlucky(layout))) {
        continue;
      }
      points.push_back(point);
      drawn_again_.push_back(point);
    }
    if (points.empty()) return false;
    replace(simulate(points, {affordable_messages, draws_of_layout}));
    return true;
  }

  /// Returns whether any layout has lost its doubt.
  bool look_again() {
    if (states_its_limit()) return false;
    const bool takes_rivals = seen_again_.empty();
    std::vector<const RankedLayout*> unsettled = ranking_.unsettled();
    std::ranges::stable_sort(unsettled, {}, [this](const RankedLayout* each) {
      return each == ranking_.ranked.data() ? 0 : each->time_us() - each->mean(&Row::doubt_us);
    });
    // By the number of repeats, which share the messages.
    std::map<std::int64_t, Points> chosen;
    std::size_t room = layouts_in_second_look;
    for (const RankedLayout* layout : unsettled) {
      const SweptValues& point = layout->first_row().point;
      const std::int64_t repeats = needs_draws(*layout) ? draws_of_layout : 1;
      if ((takes_rivals || layout == ranking_.ranked.data()) && room > 0 &&
          !contains(seen_again_, point) &&
          layout->messages_to_settle() <= messages_in_second_look / repeats) {
        chosen[repeats].push_back(point);
        seen_again_.push_back(point);
        --room;
      }
    }
    bool has_settled = false;
    for (const auto& [repeats, points] : chosen) {
      const Layouts layouts = simulate(points, {messages_in_second_look / repeats, repeats});
      replace(layouts);
      has_settled = has_settled || std::ranges::any_of(layouts, [](const RankedLayout& each) {
                      return row_without_time(each) == nullptr && !each.is_doubtful();
                    });
    }
    return has_settled;
  }

  /// For times that move so much that their first draws cannot order them. A layout that needed a
  /// second look is too costly for this.
  void draw_often() {
    if (ranking_.ranked.empty()) return;
    const RankedLayout& first = ranking_.ranked.front();
    Points points;
    const auto add = [&](const RankedLayout& layout) {
      const SweptValues& point = layout.first_row().point;
      if (needs_draws(layout) && !contains(seen_again_, point) && !contains(points, point))
        points.push_back(point);
    };
    std::size_t rivals = 0;
    for (const RankedLayout& rival : ranking_.ranked) {
      if (possible_gain_us(rival, first) <= worrying_loss * first.time_us()) continue;
      add(first);
      add(rival);
      if (++rivals == rivals_drawn_often) break;
    }
    // A new first may owe its place to having missed the bad draws that the others have had.
    for (std::size_t round = 0; !points.empty() && round <= rivals_drawn_often; ++round) {
      replace(simulate(std::exchange(points, {}), {affordable_messages, most_draws_of_layout}));
      const RankedLayout& new_first = ranking_.ranked.front();
      if (std::ssize(new_first.repeats) < most_draws_of_layout && new_first.setback.empty())
        add(new_first);
    }
  }

  LayoutRanking finish() && {
    if (!simulated_.empty()) ranking_.scenario = scenario_of(simulated_, highest_effort_);
    return std::move(ranking_);
  }

 private:
  using Layouts = std::vector<RankedLayout>;
  /// Each holds unless the scenario has its own.
  struct Effort {
    std::int64_t most_messages;
    std::int64_t repeats = 1;
  };

  static Layouts::iterator find(Layouts& layouts, const Row& row) {
    return std::ranges::find_if(layouts, [&](const RankedLayout& each) {
      return each.first_row().point == row.point && each.first_row().algorithm == row.algorithm;
    });
  }

  static const Row* row_without_time(const RankedLayout& layout) {
    for (const Result& result : layout.repeats) {
      if (result.row.status != status::ok) return &result.row;
    }
    return nullptr;
  }

  bool states_its_limit() const {
    return search_->scenario.fixed().given(keys::workload::most_doubt) ||
           search_->scenario.fixed().given(keys::workload::most_messages);
  }

  const CandidateLayout& candidate_of(const RankedLayout& layout) const {
    return *std::ranges::find(search_->candidates, layout.first_row().point,
                              &CandidateLayout::point);
  }

  bool needs_draws(const RankedLayout& layout) const {
    return !search_->scenario.fixed().given(keys::repeats) &&
           (layout.first_row().ecmp_draw || candidate_of(layout).rests_on_placement);
  }

  bool may_be_unlucky(const RankedLayout& layout) const {
    const double least = std::max(layout.time_us() / (1 + reach_of_draw),
                                  candidate_of(layout).estimated_seconds.value_or(0) * 1e6);
    return needs_draws(layout) && least < ranking_.ranked.front().time_us() * (1 - least_gain);
  }

  Scenario scenario_of(const Points& points, Effort effort) const {
    Scenario scenario = search_->scenario;
    std::vector<Axis> axes;
    for (const auto& [key, value] : points.front()) axes.push_back({key, {}});
    for (const SweptValues& point : points) {
      for (std::size_t place = 0; place < axes.size(); ++place)
        axes[place].values.push_back({point[place].second, scenario.source()});
    }
    scenario.sweep_together(std::move(axes));
    if (!states_its_limit())
      scenario.assign(keys::workload::most_messages.key, {effort.most_messages, scenario.source()});
    if (effort.repeats > 1) scenario.assign(keys::repeats.key, {effort.repeats, scenario.source()});
    return scenario;
  }

  Layouts simulate(const Points& points, Effort effort) {
    highest_effort_ = {std::max(highest_effort_.most_messages, effort.most_messages),
                       std::max(highest_effort_.repeats, effort.repeats)};
    Layouts layouts;
    for (Result& result : (*run_)(Sweep(scenario_of(points, effort)))) {
      auto layout = find(layouts, result.row);
      if (layout == layouts.end()) layout = layouts.emplace(layouts.end());
      layout->repeats.push_back(std::move(result));
    }
    return layouts;
  }

  void replace(const Layouts& layouts) {
    for (const RankedLayout& layout : layouts) {
      const auto known = find(ranking_.ranked, layout.first_row());
      if (known == ranking_.ranked.end()) continue;
      if (const Row* row = row_without_time(layout)) {
        known->setback = row->status + ": " + row->reason;
      } else {
        *known = layout;
      }
    }
    sort();
  }

  void sort() { std::ranges::stable_sort(ranking_.ranked, {}, &RankedLayout::time_us); }

  const LayoutSearch* search_;
  const SweepRun* run_;
  LayoutRanking ranking_;
  Effort highest_effort_{0};
  Points simulated_;
  Points drawn_again_;
  Points seen_again_;
};

}  // namespace

double RankedLayout::mean(Row::Real Row::* field) const {
  double sum = 0;
  for (const Result& result : repeats) sum += (result.row.*field).value_or(0);
  return sum / static_cast<double>(repeats.size());
}

std::int64_t RankedLayout::messages_to_settle() const {
  std::int64_t least = INT64_MAX;
  for (const Result& result : repeats)
    least = std::min(least, result.row.messages_to_settle.value_or(least));
  return least;
}

std::pair<double, double> RankedLayout::range_us() const {
  const auto [least, most] =
      std::ranges::minmax_element(repeats, {}, [](const Result& each) { return each.row.time_us; });
  return {least->row.time_us.value_or(0), most->row.time_us.value_or(0)};
}

const Row& RankedLayout::typical_row() const {
  const auto distance = [mean = time_us()](const Result& result) {
    return std::abs(result.row.time_us.value_or(0) - mean);
  };
  return std::ranges::min_element(repeats, {}, distance)->row;
}

bool RankedLayout::is_doubtful() const {
  return mean(&Row::doubt_us) > time_us() / parts_for_doubts;
}

std::vector<const RankedLayout*> LayoutRanking::unsettled() const {
  std::vector<const RankedLayout*> found;
  for (const RankedLayout& each : ranked) {
    const double least = each.time_us() - (reach_of_doubt * each.mean(&Row::doubt_us));
    if (each.is_doubtful() && least < ranked.front().time_us() * (1 - least_gain))
      found.push_back(&each);
  }
  return found;
}

std::size_t LayoutRanking::promising() const {
  return std::ranges::count_if(excluded, [this](const CandidateLayout& each) {
    return each.estimated_seconds &&
           (ranked.empty() ||
            *each.estimated_seconds * 1e6 < ranked.front().time_us() * (1 - least_gain));
  });
}

LayoutRanking rank_layouts(const LayoutSearch& search, std::size_t top, const SweepRun& run) {
  Ranker ranker(search, run);
  int rounds = 0;
  const auto simulate_contenders = [&] {
    for (bool has_drawn = true; has_drawn; has_drawn = ranker.draw_again()) {
      while (rounds < most_rounds && ranker.simulate_next(top)) ++rounds;
    }
  };
  simulate_contenders();
  for (int look = 0; look < most_second_looks; ++look) {
    const bool has_settled = ranker.look_again();
    simulate_contenders();
    if (!has_settled) break;
  }
  ranker.draw_often();
  simulate_contenders();
  return std::move(ranker).finish();
}

}  // namespace collsim
