#include "study/sweeps/sweep.hpp"

#include <fmt/format.h>

#include <numeric>
#include <ranges>

#include "common/job/keys.hpp"
#include "models/hosts/job_costs.hpp"
#include "models/network.hpp"
#include "sim/run/algorithm_files.hpp"
#include "sim/run/job_mix.hpp"
#include "study/sweeps/runtime_estimate.hpp"
#include "study/sweeps/scenario_warnings.hpp"
#include "study/sweeps/slowdowns.hpp"
#include "study/sweeps/temporary_store.hpp"

namespace collsim {
namespace {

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

/// Null unless the last axis is `job.name`, by itself.
const Axis* axis_of_jobs(const Scenario& scenario) {
  if (scenario.axes().empty()) return nullptr;
  const Axis& last = scenario.axes().back();
  return last.key == keys::job_name.key && !last.follows ? &last : nullptr;
}

void note_running(Progress& progress, const std::vector<RunningTask>& running) {
  progress.simulated.reset();
  if (running.size() == 1 && running[0].simulated > Time{})
    progress.simulated = running[0].simulated;
  for (const RunningTask& each : running) {
    if (!progress.first_estimate) progress.first_estimate = each.first_estimate;
  }
}

}  // namespace

Sweep::Sweep(Scenario scenario) : scenario_(std::move(scenario)) {
  const Experiment first = a_possible_point(scenario_);
  warnings_ = shape_rows(scenario_, *first.jobs);
  const std::size_t points = scenario_.point_count();
  check_row_count(scenario_);
  std::ranges::move(scenario_warnings(scenario_), std::back_inserter(warnings_));
  for (std::size_t point = 0; point < points;) {
    const std::size_t like = with_first_seed(scenario_, point);
    if (like == point) {
      point += add_points(point);
      continue;
    }
    for (std::size_t row = first_rows_[like]; row < first_rows_[like + 1]; ++row) {
      estimates_us_.push_back(estimates_us_[row]);
      if (!companies_.empty()) companies_.push_back(companies_[row]);
    }
    first_rows_.push_back(estimates_us_.size());
    ++point;
  }
}

std::size_t Sweep::add_points(std::size_t first) {
  const Settings settings = scenario_.point(first);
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
  const Axis* names = axis_of_jobs(scenario_);
  if (names == nullptr) return 1;
  if (experiment && first % names->values.size() == 0 && add_other_jobs(*experiment, *names))
    return names->values.size();
  companies_.resize(estimates_us_.size());
  return 1;
}

bool Sweep::add_other_jobs(const Experiment& experiment, const Axis& names) {
  const std::vector<JobSpec>& jobs = experiment.jobs->jobs;
  std::map<std::string, std::uint16_t> places;
  for (const JobSpec& job : jobs) places[job.name] = static_cast<std::uint16_t>(job.place);
  const auto is_known = [&](const Assignment& name) {
    return places.contains(to_text(name.value));
  };
  if (!experiment.jobs->is_list() || !std::ranges::all_of(names.values, is_known)) return false;

  first_rows_.pop_back();
  std::vector<float> estimates_us(estimates_us_.begin() + first_rows_.back(), estimates_us_.end());
  estimates_us_.resize(first_rows_.back());
  for (float& us : estimates_us) us /= static_cast<float>(names.values.size());
  const bool has_packets = experiment.settings[keys::network_model] == "packet";
  // A row's NICs go at the pace of its own job, so only jobs of one pace can share a simulation.
  std::map<double, std::uint32_t> first_at_pace;
  for (const Assignment& name : names.values) {
    const std::uint16_t place = places[to_text(name.value)];
    const double pace = pace_of_slowest(experiment.settings, jobs[place].placement.nodes());
    const std::uint32_t row = first_rows_.back();
    const std::uint32_t first = first_at_pace.try_emplace(pace, row).first->second;
    estimates_us_.insert(estimates_us_.end(), estimates_us.begin(), estimates_us.end());
    companies_.resize(estimates_us_.size(), {row - first, place, has_packets});
    first_rows_.push_back(estimates_us_.size());
    overview_.merge(jobs[place]);
  }
  return true;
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
    read_file_of(algorithm);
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

auto Sweep::simulations_for(const RowNumbers& rows, const RunOptions& options) const
    -> std::vector<RowNumbers> {
  std::vector<RowNumbers> simulations;
  std::map<std::uint32_t, std::size_t> by_first_row;
  for (const std::uint32_t row : rows) {
    // The packet model watches its links for one job at a time.
    if (companies_.empty() || (options.explain && companies_[row].has_packets) ||
        (!options.timeline_file.empty() && row == options.timeline_row)) {
      simulations.push_back({row});
      continue;
    }
    const auto [known, is_new] =
        by_first_row.try_emplace(row - companies_[row].after_first, simulations.size());
    if (is_new) simulations.emplace_back();
    simulations[known->second].push_back(row);
  }
  return simulations;
}

std::string Sweep::simulate_rows(const RowNumbers& rows, const RunOptions& options) const {
  const Settings point = scenario_.point(point_of(rows.front()));
  const Trial trial = trial_of(rows.front(), point);
  std::optional<Experiment> experiment;
  try {
    experiment.emplace(point);
  } catch (const Conflict& conflict) {
    return encode_result({impossible_row(point, trial, conflict)}) + '\0';
  }
  const Recording recording{options.explain,
                            rows.front() == options.timeline_row ? options.timeline_file : ""};
  if (!experiment->jobs->is_list())
    return encode_result(simulate(*experiment, trial, recording)) + '\0';
  std::vector<std::size_t> jobs{experiment->jobs->own_index};
  for (const std::uint32_t row : std::span(rows).subspan(1)) jobs.push_back(companies_[row].job);
  std::string text;
  for (const Result& result : simulate_with_slowdowns(*experiment, trial, jobs, recording)) {
    text += encode_result(result) + '\0';
  }
  return text;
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

double Sweep::estimate_us_of(const RowNumbers& rows) const {
  double us = 0;
  for (const std::uint32_t row : rows) us += estimates_us_[row];
  return us;
}

Sweep::RowNumbers Sweep::left_to_do(RowNumbers rows, RowStore& store, const RunOptions& options) {
  std::erase_if(rows, [&](std::uint32_t row) {
    const bool has_timeline = !options.timeline_file.empty() && row == options.timeline_row;
    return !has_timeline && store.is_settled(row, options.limits);
  });
  return rows;
}

void Sweep::run(const RunOptions& options, const std::function<void(const Result&)>& report) const {
  TemporaryStore temporary(options.store == nullptr ? row_count() : 0);
  RowStore& store = options.store == nullptr ? temporary : *options.store;
  const RowNumbers rows = rows_of(options.shard);
  RowNumbers queue = left_to_do(rows, store, options);
  std::vector<bool> open(row_count());
  for (const std::uint32_t row : queue) open[row] = true;
  const double all_us = estimate_us_of(queue);
  // A single worker gains nothing from the order, and can show each row as it comes.
  if (options.workers > 1) sort_longest_first(queue);

  std::size_t reported = 0;
  const auto report_ready = [&] {
    while (reported < rows.size() && !open[rows[reported]]) report(fetch(store, rows[reported++]));
  };
  Progress progress{rows.size() - queue.size(), rows.size()};
  double done_us = 0;
  const auto finish = [&](std::uint32_t row, const std::string& encoded) {
    store.put(row, scenario_.swept_values(point_of(row)), encoded);
    open[row] = false;
    done_us += estimates_us_[row];
    ++progress.rows_done;
    report_ready();
  };
  std::vector<RowNumbers> simulations = simulations_for(queue, options);
  // What made a shared simulation fail may lie after the end of some of its jobs.
  std::vector<RowNumbers> one_by_one;
  WorkerPool pool{0, [&](std::size_t task) { return simulate_rows(simulations[task], options); },
                  [&](std::size_t task, const WorkerResult& outcome) {
                    std::size_t at = 0;
                    for (const std::uint32_t row : simulations[task]) {
                      if (outcome.succeeded) {
                        const std::size_t end = outcome.text.find('\0', at);
                        finish(row, outcome.text.substr(at, end - at));
                        at = end + 1;
                      } else if (simulations[task].size() == 1) {
                        finish(row, encode_result({failed_row(row, outcome.text)}));
                      } else {
                        one_by_one.push_back({row});
                      }
                    }
                  }};
  if (options.progress) {
    pool.watch = [&](const std::vector<RunningTask>& running) {
      double us = done_us;
      for (const RunningTask& each : running)
        us += estimate_us_of(simulations[each.task]) * each.share_done;
      progress.share_done = us / all_us;
      note_running(progress, running);
      options.progress(progress);
    };
  }
  report_ready();
  do {
    pool.count = simulations.size();
    pool.run(options.workers, options.limits);
    simulations = std::exchange(one_by_one, {});
  } while (!simulations.empty());
}

}  // namespace collsim
