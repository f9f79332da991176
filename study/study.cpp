#include "study/study.hpp"

#include <fmt/format.h>

#include "common/job/keys.hpp"
#include "sim/simulator.hpp"
#include "study/store/files.hpp"
#include "study/store/stored_sweep.hpp"
#include "study/tuning/ranking.hpp"

namespace collsim {
namespace {

RunOptions checked(const StudyOptions& options) {
  if (options.workers < 1) throw InputError("workers must be at least 1");
  if (options.time_limit && *options.time_limit <= Time{})
    throw InputError("time_limit must be above 0");
  if (options.memory_limit && *options.memory_limit <= Bytes{})
    throw InputError("memory_limit must be above 0");
  return {.workers = options.workers, .limits = {options.time_limit, options.memory_limit}};
}

void run_study(const Sweep& sweep, const StudyOptions& options,
               const std::function<void(const Result&)>& report) {
  RunOptions run = checked(options);
  if (options.warn) std::ranges::for_each(sweep.warnings(), options.warn);
  if (options.progress) {
    run.progress = [&options](const Progress& now) { options.progress(now.rows_done, now.rows); };
  }
  const std::unique_ptr<ResultFolder> folder =
      options.folder.empty() ? nullptr : open_folder_for(sweep, options.folder, options.warn);
  run_and_store(sweep, folder.get(), run, report);
  if (options.progress) options.progress(sweep.row_count(), sweep.row_count());
}

}  // namespace

std::vector<Row> run_sweep(Scenario scenario, const StudyOptions& options) {
  std::vector<Row> rows;
  run_study(Sweep(std::move(scenario)), options,
            [&rows](const Result& result) { rows.push_back(result.row); });
  return rows;
}

std::vector<Row> simulate_scenario(Scenario scenario, int workers) {
  return run_sweep(std::move(scenario), {.workers = workers});
}

std::vector<Row> read_results(const std::filesystem::path& folder, const Warn& warn) {
  ResultFolder stored(Manifest::read(folder), warn);
  if (const std::size_t all = stored.manifest().rows; stored.stored_rows() < all) {
    throw RunError(fmt::format("{} of {} rows are missing in '{}'; run its sweep again",
                               all - stored.stored_rows(), all, folder.string()));
  }
  std::vector<Row> rows;
  read_stored(stored, [&rows](const Result& result) { rows.push_back(result.row); });
  return rows;
}

Tuning tune(Scenario scenario, const TuningGoal& goal, const StudyOptions& options) {
  const TuningTarget& target = Registry<TuningTarget>::find(goal.target, "target");
  require_one_collective(scenario.point(0), "tune");
  Ranking ranking(target, goal.robust,
                  assumptions_named(target, goal.assumptions, "TuningGoal::assumptions"), scenario,
                  "TuningGoal::target", options.warn);
  const Sweep sweep(std::move(scenario));
  run_study(sweep, options, [&](const Result& result) { ranking.add(sweep.scenario(), result); });
  const Ranking::Outcome outcome = ranking.outcome();
  Tuning tuning{outcome.sizes, outcome.forgone, target.write(outcome.ladders)};
  if (!options.folder.empty()) write_whole_file(options.folder / target.file_name, tuning.rules);
  return tuning;
}

}  // namespace collsim
