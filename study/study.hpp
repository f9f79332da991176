#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "common/row.hpp"
#include "common/scenario.hpp"
#include "study/report/report.hpp"
#include "study/tuning/tuning.hpp"

// Sweeps, stored results, tuning and reports for C++ programs; see docs/library.md. Bad input
// throws an InputError, and a run that cannot finish a RunError. Each row runs in a forked process,
// so call `run_sweep` and `tune` before starting threads.
namespace collsim {

struct StudyOptions {
  /// If set, each finished row is stored there, and rows that are there already do not run again.
  std::filesystem::path folder{};
  /// How many rows run at once.
  int workers = 1;
  /// A row that needs more processor time or memory gets the status `failed`.
  std::optional<Time> time_limit{};
  std::optional<Bytes> memory_limit{};
  /// Without it, warnings are dropped.
  std::function<void(const std::string& warning)> warn{};
  /// Called a few times a second, and once at the end.
  std::function<void(std::size_t rows_done, std::size_t rows)> progress{};
};

/// The rows that `collsim run` prints.
std::vector<Row> run_sweep(Scenario scenario, const StudyOptions& options = {});

/// The rows that `collsim gather` prints. In their points, values that have a unit are text. Throws
/// a RunError if some are missing.
std::vector<Row> read_results(const std::filesystem::path& folder,
                              const std::function<void(const std::string&)>& warn = {});

/// What `collsim tune` finds. With a folder, the rules are written there too.
Tuning tune(Scenario scenario, const TuningGoal& goal = {}, const StudyOptions& options = {});

}  // namespace collsim
