#include "study/store/stored_sweep.hpp"

#include <fmt/format.h>

#include <ranges>
#include <set>

#include "common/results/algorithm_labels.hpp"
#include "common/results/csv.hpp"
#include "study/store/files.hpp"

namespace collsim {
namespace {

constexpr const char* csv_name = "results.csv";

/// Throws an InputError for a row whose point does not have the scenario's swept keys.
Result stored_result(ResultFolder& folder, std::size_t row) {
  Result result = folder.get(row);
  const Manifest& manifest = folder.manifest();
  if (!std::ranges::equal(result.row.point | std::views::keys, manifest.scenario.axes(), {}, {},
                          &Axis::key)) {
    throw InputError(manifest.folder.string(),
                     fmt::format("row {} is of another scenario; move its file out of rows/", row));
  }
  return result;
}

void write_csv(ResultFolder& folder) {
  const Manifest& manifest = folder.manifest();
  const AlgorithmLabels labels(manifest.scenario);
  write_whole_file(manifest.folder / csv_name, [&](std::FILE* out) {
    fmt::print(out, "{}\n", csv_header(manifest.scenario, cells_of(Row{})));
    for (std::size_t index = 0; index < manifest.rows; ++index) {
      const Row row = labels.in(stored_result(folder, index).row);
      fmt::print(out, "{}\n", csv_line(row, cells_of(row)));
    }
  });
}

/// For a folder of format version 1, which does not say what its table shows.
std::vector<std::string> fields_worth_showing(ResultFolder& folder) {
  std::map<int, std::vector<std::string>> groups;
  for (std::size_t index = 0; index < folder.manifest().rows; ++index) {
    const Row row = folder.get(index).row;
    if (row.after_last_arrival_us != row.time_us) groups[0] = {"after_last_arrival_us"};
    if (row.compute_us) groups[1] = {"compute_us", "exposed_us", "waiting_us"};
    if (row.total_us) groups[2] = {"total_us", "alone_us", "slowdown"};
    if (row.background_load > 0) groups[3] = {"background_load"};
    if (row.drops) groups[4] = {"drops", "timeouts", "pauses"};
  }
  std::vector<std::string> fields;
  for (const auto& [order, group] : groups) fields.insert(fields.end(), group.begin(), group.end());
  return fields;
}

}  // namespace

std::unique_ptr<ResultFolder> open_folder_for(const Sweep& sweep, const std::filesystem::path& path,
                                              const Warn& warn, Shard shard,
                                              const std::vector<std::filesystem::path>& plugins) {
  auto folder = std::make_unique<ResultFolder>(Manifest::claim(path, sweep, plugins), warn, shard);
  const Manifest& manifest = folder->manifest();
  if (manifest.is_of_this_collsim()) return folder;
  if (folder->stored_rows() < manifest.rows) {
    throw FolderInUse(
        path, fmt::format("collsim {} began them, and only it can finish them", manifest.collsim));
  }
  if (warn) warn(fmt::format("these are the rows that collsim {} stored", manifest.collsim));
  return folder;
}

void run_and_store(const Sweep& sweep, ResultFolder* folder, RunOptions options,
                   const std::function<void(const Result&)>& report) {
  options.store = folder;
  // A report needs the explanations, and may be asked for at any later time.
  options.explain = options.explain || folder != nullptr;
  sweep.run(options, report);
  if (folder == nullptr) return;
  folder->sync();
  folder->scan();
  if (folder->stored_rows() == sweep.row_count()) write_csv(*folder);
}

void read_stored(ResultFolder& folder, const std::function<void(const Result&)>& report) {
  const Manifest& manifest = folder.manifest();
  for (std::size_t row = 0; row < manifest.rows; ++row) report(stored_result(folder, row));
}

void write_missing_csv(ResultFolder& folder) {
  if (!std::filesystem::exists(folder.manifest().folder / csv_name)) write_csv(folder);
}

std::vector<int> missing_shards(const Sweep& sweep, const ResultFolder& folder, int count) {
  const std::vector<int> shard_of = sweep.shards_of_rows(count);
  std::set<int> missing;
  for (std::size_t row = 0; row < sweep.row_count(); ++row) {
    if (!folder.has(row)) missing.insert(shard_of[row]);
  }
  return {missing.begin(), missing.end()};
}

std::vector<std::string> overview_fields(ResultFolder& folder) {
  const std::optional<std::vector<std::string>>& stated = folder.manifest().fields;
  return stated ? *stated : fields_worth_showing(folder);
}

}  // namespace collsim
