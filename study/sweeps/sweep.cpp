#include "study/sweeps/sweep.hpp"

#include <fmt/format.h>

#include <numeric>
#include <ranges>

#include "common/base/spool.hpp"
#include "common/job/keys.hpp"
#include "sim/run/job_mix.hpp"
#include "study/sweeps/runtime_estimate.hpp"
#include "study/sweeps/scenario_warnings.hpp"

namespace collsim {
namespace {

class TemporaryStore final : public RowStore {
 public:
  explicit TemporaryStore(std::size_t rows) : places_(rows) {}

  bool is_settled(std::size_t /*row*/, const Limits& /*limits*/) override { return false; }
  void put(std::size_t row, SweptValues /*point*/, const std::string& encoded) override {
    places_[row] = spool_.put(encoded);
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

/// The row of a point whose settings conflict. There is no Experiment to describe it.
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

/// The row's `total_us` without the other jobs. That needs an engine, and so a process, of its own.
Row::Real total_alone(const Experiment& experiment, const Trial& trial) {
  Row::Real total;
  WorkerPool{1,
             [&](std::size_t /*task*/) { return encode_result(simulate_alone(experiment, trial)); },
             [&total](std::size_t /*task*/, const WorkerResult& result) {
               if (!result.succeeded) throw RunError("running alone, " + result.text);
               total = decode_result(result.text).row.total_us;
             }}
      .run(1, limits_left_to_this_worker());
  return total;
}

Result simulate_with_slowdown(const Experiment& experiment, const Trial& trial,
                              const Recording& recording) {
  const Row::Real alone =
      experiment.jobs->is_list() ? total_alone(experiment, trial) : std::nullopt;
  Result result = simulate(experiment, trial, recording);
  Row& row = result.row;
  if (alone && row.total_us) {
    row.alone_us = alone;
    row.slowdown = *alone > 0 ? *row.total_us / *alone : 1;
  }
  return result;
}

}  // namespace

Sweep::Sweep(Scenario scenario) : scenario_(std::move(scenario)) {
  const Experiment first = a_possible_point(scenario_);
  warnings_ = shape_rows(scenario_, *first.jobs);
  const std::size_t points = scenario_.point_count();
  check_row_count(scenario_);
  std::ranges::move(scenario_warnings(scenario_), std::back_inserter(warnings_));
  for (std::size_t point = 0; point < points; ++point) {
    const std::size_t like = with_first_seed(scenario_, point);
    if (like == point) {
      add_point(point);
    } else {
      for (std::size_t row = first_rows_[like]; row < first_rows_[like + 1]; ++row) {
        estimates_us_.push_back(estimates_us_[row]);
      }
      first_rows_.push_back(estimates_us_.size());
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
    estimates_us_.insert(estimates_us_.end(), rows, 1);
  }
  if (experiment) add_rows_of(*experiment);
  first_rows_.push_back(estimates_us_.size());
}

void Sweep::add_rows_of(const Experiment& experiment) {
  const Settings& settings = experiment.settings;
  for (const JobSpec& job : experiment.jobs->jobs) {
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
  const RuntimeEstimate estimate(experiment);
  for (const Assignment& name : algorithms) {
    const Choice algorithm = choice_in(name);
    for (const Assignment& size : sizes) {
      estimates_us_.insert(estimates_us_.end(), repeats,
                           estimate.of({algorithm, std::get<Bytes>(size.value)}));
    }
  }
  overview_.merge(Overview(experiment));
  for (std::string& warning : experiment.warnings()) {
    if (std::ranges::count(warnings_, warning) == 0) warnings_.push_back(std::move(warning));
  }
}

double Sweep::estimated_hours(int workers) const {
  const double all = std::accumulate(estimates_us_.begin(), estimates_us_.end(), 0.0);
  return std::max<double>(all / workers, std::ranges::max(estimates_us_)) / 3.6e9;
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
  std::ranges::sort(rows, {},
                    [this](std::uint32_t row) { return std::pair(-estimates_us_[row], row); });
}

std::vector<int> Sweep::shards_of_rows(int count) const {
  RowNumbers rows(row_count());
  std::iota(rows.begin(), rows.end(), 0);
  sort_longest_first(rows);
  std::vector<int> shards(row_count());
  // Dealt in alternating directions, so that no shard always gets the longest of a round.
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
    return encode_result({impossible_row(point, trial, conflict)});
  }
  const Recording recording{options.explain,
                            row == options.timeline_row ? options.timeline_file : ""};
  return encode_result(simulate_with_slowdown(*experiment, trial, recording));
}

Row Sweep::failed_row(std::size_t row, const std::string& reason) const {
  const Settings point = scenario_.point(point_of(row));
  try {
    Row failed = describe_trial(Experiment(point), trial_of(row, point));
    failed.status = status::failed;
    failed.reason = reason;
    return failed;
  } catch (const Conflict& conflict) {
    return impossible_row(point, trial_of(row, point), conflict);
  }
}

void Sweep::run(const RunOptions& options, const std::function<void(const Result&)>& report) const {
  TemporaryStore temporary(options.store == nullptr ? row_count() : 0);
  RowStore& store = options.store == nullptr ? temporary : *options.store;
  const RowNumbers rows = rows_of(options.shard);
  RowNumbers queue;
  std::vector<bool> open(row_count());
  double all_us = 0;
  for (const std::uint32_t row : rows) {
    const bool has_timeline = !options.timeline_file.empty() && row == options.timeline_row;
    if (!has_timeline && store.is_settled(row, options.limits)) continue;
    open[row] = true;
    queue.push_back(row);
    all_us += estimates_us_[row];
  }
  // A single worker gains nothing from the order, and can show each row as it comes.
  if (options.workers > 1) sort_longest_first(queue);

  std::size_t reported = 0;
  const auto report_ready = [&] {
    while (reported < rows.size() && !open[rows[reported]]) report(fetch(store, rows[reported++]));
  };
  Progress progress{rows.size() - queue.size(), rows.size()};
  double done_us = 0;
  WorkerPool pool{queue.size(),
                  [&](std::size_t task) { return simulate_row(queue[task], options); },
                  [&](std::size_t task, const WorkerResult& outcome) {
                    const std::size_t row = queue[task];
                    store.put(row, scenario_.swept_values(point_of(row)),
                              outcome.succeeded ? outcome.text
                                                : encode_result({failed_row(row, outcome.text)}));
                    open[row] = false;
                    done_us += estimates_us_[row];
                    ++progress.rows_done;
                    report_ready();
                  }};
  if (options.progress) {
    pool.watch = [&](const std::vector<RunningTask>& running) {
      double us = done_us;
      for (const RunningTask& each : running)
        us += estimates_us_[queue[each.task]] * each.share_done;
      progress.share_done = us / all_us;
      progress.simulated.reset();
      if (running.size() == 1 && running[0].simulated > Time{})
        progress.simulated = running[0].simulated;
      options.progress(progress);
    };
  }
  report_ready();
  pool.run(options.workers, options.limits);
}

}  // namespace collsim
