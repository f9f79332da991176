#include "study/layouts/layout_ranking.hpp"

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

using Points = std::vector<SweptValues>;

class Ranker {
 public:
  Ranker(const LayoutSearch& search, const SweepRun& run)
      : base_(&search.scenario),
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
    Layouts layouts = simulate(points, affordable_messages);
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

  /// Returns whether any layout has lost its doubt.
  bool look_again() {
    if (states_its_care()) return false;
    const bool takes_rivals = seen_again_.empty();
    std::vector<const RankedLayout*> unsettled = ranking_.unsettled();
    std::ranges::stable_sort(unsettled, {}, [this](const RankedLayout* each) {
      return each == ranking_.ranked.data() ? 0 : each->time_us() - each->mean(&Row::doubt_us);
    });
    Points points;
    for (const RankedLayout* layout : unsettled) {
      const SweptValues& point = layout->first_row().point;
      if ((takes_rivals || layout == ranking_.ranked.data()) &&
          points.size() < layouts_in_second_look && std::ranges::count(seen_again_, point) == 0) {
        points.push_back(point);
        seen_again_.push_back(point);
      }
    }
    if (points.empty()) return false;
    bool has_settled = false;
    for (RankedLayout& layout : simulate(points, messages_in_second_look)) {
      const auto known = find(ranking_.ranked, layout.first_row());
      if (row_without_time(layout) != nullptr || known == ranking_.ranked.end()) continue;
      has_settled = has_settled || !layout.is_doubtful();
      *known = std::move(layout);
    }
    sort();
    return has_settled;
  }

  LayoutRanking finish() && {
    if (!simulated_.empty()) {
      ranking_.scenario = scenario_of(
          simulated_, seen_again_.empty() ? affordable_messages : messages_in_second_look);
    }
    return std::move(ranking_);
  }

 private:
  using Layouts = std::vector<RankedLayout>;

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

  bool states_its_care() const {
    return base_->fixed().given(keys::workload::most_doubt) ||
           base_->fixed().given(keys::workload::most_messages);
  }

  Scenario scenario_of(const Points& points, std::int64_t most_messages) const {
    Scenario scenario = *base_;
    std::vector<Axis> axes;
    for (const auto& [key, value] : points.front()) axes.push_back({key, {}});
    for (const SweptValues& point : points) {
      for (std::size_t place = 0; place < axes.size(); ++place)
        axes[place].values.push_back({point[place].second, scenario.source()});
    }
    scenario.sweep_together(std::move(axes));
    if (!states_its_care())
      scenario.assign(keys::workload::most_messages.key, {most_messages, scenario.source()});
    return scenario;
  }

  Layouts simulate(const Points& points, std::int64_t most_messages) const {
    Layouts layouts;
    for (Result& result : (*run_)(Sweep(scenario_of(points, most_messages)))) {
      auto layout = find(layouts, result.row);
      if (layout == layouts.end()) layout = layouts.emplace(layouts.end());
      layout->repeats.push_back(std::move(result));
    }
    return layouts;
  }

  void sort() { std::ranges::stable_sort(ranking_.ranked, {}, &RankedLayout::time_us); }

  const Scenario* base_;
  const SweepRun* run_;
  LayoutRanking ranking_;
  Points simulated_;
  Points seen_again_;
};

}  // namespace

double RankedLayout::mean(Row::Real Row::* field) const {
  double sum = 0;
  for (const Result& result : repeats) sum += (result.row.*field).value_or(0);
  return sum / static_cast<double>(repeats.size());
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
  for (int looks = 0;; ++looks) {
    while (rounds < most_rounds && ranker.simulate_next(top)) ++rounds;
    if (looks == most_second_looks || !ranker.look_again()) return std::move(ranker).finish();
  }
}

}  // namespace collsim
