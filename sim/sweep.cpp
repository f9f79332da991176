#include "sim/sweep.hpp"

#include <fmt/format.h>

#include <numeric>
#include <ranges>

#include "common/jobs/keys.hpp"
#include "common/spool.hpp"
#include "sim/effort.hpp"
#include "sim/jobs/job_mix.hpp"
#include "sim/pitfalls.hpp"
#include "sim/result_text.hpp"

namespace collsim {
namespace {

class PassingStore final : public RowStore {
 public:
  explicit PassingStore(std::size_t rows) : places_(rows) {}

  bool is_settled(std::size_t /*row*/, const Limits& /*limits*/) override { return false; }
  void put(std::size_t row, const Result& result) override {
    places_[row] = spool_.put(encode(result));
  }
  Result get(std::size_t row) override { return decode_result(spool_.get(places_[row])); }

 private:
  Spool spool_;
  std::vector<Spool::Place> places_;
};

/// A job without a size, such as a barrier, still has one row.
std::vector<Assignment> sizes_at(const Scenario& scenario, const Settings& point) {
  std::vector<Assignment> sizes = scenario.list(keys::size, point);
  if (sizes.empty()) sizes.push_back({Bytes{}, {}});
  return sizes;
}

Choice choice_in(const Assignment& name) {
  return Choice::parse(std::get<std::string>(name.value));
}

void check_row_count(const Scenario& scenario) {
  const Settings first = scenario.point(0);
  auto repeats = static_cast<double>(first[keys::repeats]);
  for (const Axis& axis : scenario.axes()) {
    if (axis.key != keys::repeats.key) continue;
    repeats = 0;
    for (const Assignment& each : axis.values) {
      repeats += static_cast<double>(std::get<std::int64_t>(each.value));
    }
    repeats /= static_cast<double>(axis.values.size());
  }
  const std::size_t cases = scenario.point_count() * scenario.list(keys::algorithm, first).size() *
                            sizes_at(scenario, first).size();
  if (repeats * static_cast<double>(cases) < Scenario::max_rows + 0.5) return;
  first.refuse(
      keys::repeats,
      fmt::format("the scenario has more than {} rows; use fewer repeats, sizes or swept values",
                  Scenario::max_rows));
}

/// The point that differs only in having the first seed. A seed changes nothing that is checked.
std::size_t with_first_seed(const Scenario& scenario, std::size_t point) {
  std::size_t stride = 1;
  bool is_followed = false;
  for (const Axis& axis : scenario.axes() | std::views::reverse) {
    if (axis.key == "seed" && !axis.follows && !is_followed) {
      return point - (point / stride % axis.values.size() * stride);
    }
    is_followed = axis.follows;
    if (!axis.follows) stride *= axis.values.size();
  }
  return point;
}

/// Throws the first point's Conflict if every point has one. Of a large sweep it tries a sample, so
/// that a mistake which all points share is refused quickly.
Experiment a_possible_point(const Scenario& scenario) {
  constexpr std::size_t most_tries = 1000;
  // A prime above the limit on points, so that its multiples reach each point once.
  constexpr std::size_t stride = 1'618'033;
  const std::size_t points = scenario.point_count();
  std::exception_ptr first;
  for (std::size_t tried = 0; tried < std::min(points, most_tries); ++tried) {
    try {
      return Experiment(scenario.point(tried * stride % points));
    } catch (const Conflict&) {
      if (!first) first = std::current_exception();
    }
  }
  std::rethrow_exception(first);
}

/// The row of a point that cannot be, with what its settings say.
Row impossible_row(const Settings& point, const Trial& trial, const Conflict& conflict) {
  Row row;
  row.collective = point[keys::collective];
  if (point.given(keys::trace)) row.collective = "trace";
  if (has_section(point, "workload")) row.collective = "workload";
  row.algorithm = trial.algorithm.text();
  row.ranks = point.find(keys::ranks);
  row.size_bytes = trial.size.count;
  row.repeat = trial.repeat;
  row.status = status::inapplicable;
  row.reason = conflict.cause();
  return row;
}

}  // namespace

Sweep::Sweep(Scenario scenario) : scenario_(std::move(scenario)) {
  const Experiment first = a_possible_point(scenario_);
  warnings_ = shape_rows(scenario_, *first.jobs);
  const std::size_t points = scenario_.point_count();
  check_row_count(scenario_);
  std::ranges::move(pitfalls_of(scenario_), std::back_inserter(warnings_));
  for (std::size_t point = 0; point < points; ++point) {
    const std::size_t like = with_first_seed(scenario_, point);
    if (like == point) {
      add_point(point);
    } else {
      for (std::size_t row = first_rows_[like]; row < first_rows_[like + 1]; ++row) {
        efforts_.push_back(efforts_[row]);
      }
      first_rows_.push_back(efforts_.size());
    }
  }
}

void Sweep::add_point(std::size_t point) {
  const Settings settings = scenario_.point(point);
  std::optional<Experiment> experiment;
  try {
    experiment.emplace(settings);
  } catch (const Conflict&) {
    const std::size_t rows = scenario_.list(keys::algorithm, settings).size() *
                             sizes_at(scenario_, settings).size() * settings[keys::repeats];
    efforts_.insert(efforts_.end(), rows, 1);
  }
  if (experiment) add_rows_of(*experiment);
  first_rows_.push_back(efforts_.size());
}

void Sweep::add_rows_of(const Experiment& experiment) {
  const Settings& settings = experiment.settings;
  for (const JobPlan& job : experiment.jobs->jobs) {
    for (const auto& file : std::array<std::shared_ptr<const void>, 2>{job.trace, job.measured}) {
      if (file && std::ranges::count(files_, file) == 0) files_.push_back(file);
    }
    if (job.is_collective() && has_size(collective_named(job.kind())) && !job.size &&
        scenario_.list(keys::size, settings).empty()) {
      settings.refuse(keys::size,
                      fmt::format("missing, and it has no default; add for example {}.size=64MiB",
                                  job.name.empty() ? "job" : "jobs." + job.name));
    }
  }
  const std::vector<Assignment> algorithms = scenario_.list(keys::algorithm, settings);
  const std::vector<Assignment> sizes = sizes_at(scenario_, settings);
  const std::size_t repeats = settings[keys::repeats];
  const EffortModel effort(experiment);
  for (const Assignment& name : algorithms) {
    const Choice algorithm = choice_in(name);
    for (const Assignment& size : sizes) {
      efforts_.insert(efforts_.end(), repeats, effort.of({algorithm, std::get<Bytes>(size.value)}));
    }
  }
  overview_.merge(Overview(experiment));
  for (std::string& warning : experiment.warnings()) {
    if (std::ranges::count(warnings_, warning) == 0) warnings_.push_back(std::move(warning));
  }
}

double Sweep::estimated_hours(int workers) const {
  const double all = std::accumulate(efforts_.begin(), efforts_.end(), 0.0);
  return std::max<double>(all / workers, std::ranges::max(efforts_)) / 3.6e9;
}

std::size_t Sweep::point_of(std::size_t row) const {
  return std::ranges::upper_bound(first_rows_, row) - first_rows_.begin() - 1;
}

Trial Sweep::trial_of(std::size_t row, const Settings& point) const {
  const std::vector<Assignment> sizes = sizes_at(scenario_, point);
  const std::size_t repeats = point[keys::repeats];
  const std::size_t index = row - first_rows_[point_of(row)];
  return {choice_in(scenario_.list(keys::algorithm, point)[index / repeats / sizes.size()]),
          std::get<Bytes>(sizes[index / repeats % sizes.size()].value),
          static_cast<int>(index % repeats)};
}

void Sweep::sort_longest_first(RowNumbers& rows) const {
  std::ranges::sort(rows, {}, [this](std::uint32_t row) { return std::pair(-efforts_[row], row); });
}

std::vector<int> Sweep::shards_of_rows(int count) const {
  RowNumbers rows(row_count());
  std::iota(rows.begin(), rows.end(), 0);
  sort_longest_first(rows);
  std::vector<int> shards(row_count());
  // Dealt forth and back, so that no shard always gets the longest of a round.
  for (int dealt = 0; dealt < std::ssize(rows); ++dealt) {
    shards[rows[dealt]] = dealt / count % 2 == 0 ? dealt % count : count - 1 - (dealt % count);
  }
  return shards;
}

Sweep::RowNumbers Sweep::rows_of(Shard shard) const {
  const std::vector<int> shards = shards_of_rows(shard.count);
  RowNumbers rows;
  for (std::uint32_t row = 0; row < row_count(); ++row) {
    if (shards[row] == shard.index) rows.push_back(row);
  }
  return rows;
}

Result Sweep::fetch(RowStore& store, std::size_t row) const {
  Result result = store.get(row);
  result.row.point = scenario_.swept_values(point_of(row));
  return result;
}

std::string Sweep::simulate_row(std::size_t row, const RunOptions& options) const {
  const Settings point = scenario_.point(point_of(row));
  const Trial trial = trial_of(row, point);
  std::optional<Experiment> experiment;
  try {
    experiment.emplace(point);
  } catch (const Conflict& conflict) {
    return encode({impossible_row(point, trial, conflict)});
  }
  return encode(
      simulate(*experiment, trial,
               {options.explain, row == options.timeline_row ? options.timeline_file : ""}));
}

Result Sweep::result_of(std::size_t row, const WorkerResult& outcome) const {
  Result result;
  if (outcome.succeeded) {
    result = decode_result(outcome.text);
  } else {
    const Settings point = scenario_.point(point_of(row));
    try {
      result.row = describe_trial(Experiment(point), trial_of(row, point));
      result.row.status = status::failed;
      result.row.reason = outcome.text;
    } catch (const Conflict& conflict) {
      result.row = impossible_row(point, trial_of(row, point), conflict);
    }
  }
  result.row.point = scenario_.swept_values(point_of(row));
  return result;
}

void Sweep::run(const RunOptions& options, const std::function<void(const Result&)>& report) const {
  PassingStore passing(options.store == nullptr ? row_count() : 0);
  RowStore& store = options.store == nullptr ? passing : *options.store;
  const RowNumbers rows = rows_of(options.shard);
  RowNumbers queue;
  std::vector<bool> open(row_count());
  double all_effort = 0;
  for (const std::uint32_t row : rows) {
    const bool has_timeline = !options.timeline_file.empty() && row == options.timeline_row;
    if (!has_timeline && store.is_settled(row, options.limits)) continue;
    open[row] = true;
    queue.push_back(row);
    all_effort += efforts_[row];
  }
  // A single worker gains nothing from the order, and can show each row as it comes.
  if (options.workers > 1) sort_longest_first(queue);

  std::size_t reported = 0;
  const auto report_ready = [&] {
    while (reported < rows.size() && !open[rows[reported]]) report(fetch(store, rows[reported++]));
  };
  Progress progress{rows.size() - queue.size(), rows.size()};
  double effort_done = 0;
  Workload workload{queue.size(),
                    [&](std::size_t task) { return simulate_row(queue[task], options); },
                    [&](std::size_t task, const WorkerResult& outcome) {
                      const std::size_t row = queue[task];
                      store.put(row, result_of(row, outcome));
                      open[row] = false;
                      effort_done += efforts_[row];
                      ++progress.rows_done;
                      report_ready();
                    }};
  if (options.progress) {
    workload.watch = [&](const std::vector<RunningTask>& running) {
      double effort = effort_done;
      for (const RunningTask& each : running)
        effort += efforts_[queue[each.task]] * each.share_done;
      progress.share_done = effort / all_effort;
      progress.simulated.reset();
      if (running.size() == 1 && running[0].simulated > Time{})
        progress.simulated = running[0].simulated;
      options.progress(progress);
    };
  }
  report_ready();
  workload.run(options.workers, options.limits);
}

void Sweep::run(int workers, const std::function<void(const Row&)>& report) const {
  run({.workers = workers}, [&report](const Result& result) { report(result.row); });
}

}  // namespace collsim
