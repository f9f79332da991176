#include "cli/study/study.hpp"

#include <fmt/format.h>

#include <csignal>
#include <ranges>
#include <set>

#include "cli/program/command.hpp"
#include "cli/study/files.hpp"
#include "cli/study/progress_meter.hpp"
#include "common/input/index_list.hpp"
#include "models/network.hpp"

namespace collsim {
namespace {

Shard parse_shard(std::string_view text) {
  const std::vector<std::string> parts = split(text, '/');
  const auto is_number = [](const std::string& part) {
    return !part.empty() && part.size() < 8 &&
           part.find_first_not_of("0123456789") == std::string::npos;
  };
  if (parts.size() != 2 || !std::ranges::all_of(parts, is_number) ||
      std::stoi(parts[0]) >= std::stoi(parts[1])) {
    throw InputError(
        fmt::format("'{}' is no shard; write I/N with I from 0 to N - 1, such as 0/4", text));
  }
  return {std::stoi(parts[0]), std::stoi(parts[1])};
}

/// Names the first few failed rows, and counts all.
class Failures {
 public:
  void note(const Row& row) {
    if (row.status != status::failed || ++count_ > most_named) return;
    std::string place = fmt::format("{} of {} bytes", row.algorithm, row.size_bytes.value_or(0));
    for (const auto& [key, value] : row.point) place += fmt::format(", {}={}", key, to_text(value));
    fmt::print(stderr, "error: {} failed: {}\n", place, row.reason);
  }
  int exit_status() const {
    if (count_ > most_named) fmt::print(stderr, "error: {} rows failed in all\n", count_);
    return count_ > 0 ? 1 : 0;
  }

 private:
  static constexpr int most_named = 10;
  int count_ = 0;
};

/// Returns whether it warned.
bool warn_if_long(const Sweep& sweep, double hours) {
  if (hours < 1) return false;
  const bool has_packets = sweep.scenario().point(0)[keys::network_model] == "packet";
  warn(fmt::format(
      "this may take {:.0f} h or so. {}; --output makes it resumable, and -j, --shard "
      "or `collsim slurm` spread a sweep",
      hours,
      has_packets ? "network.model=flow is far cheaper, since its cost does not grow with the size"
                  : "Algorithms with few steps, such as hierarchical, are far cheaper on many "
                    "ranks, and so are fewer other tenants"));
  return true;
}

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
  write_whole_file(folder.manifest().folder / "results.csv", [&](std::FILE* out) {
    const auto printer = make_csv_printer(folder.manifest().scenario, {}, out);
    for (std::size_t row = 0; row < folder.manifest().rows; ++row)
      printer->print(stored_result(folder, row));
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

const Parameter<std::int64_t> study_flags::workers{{.key = "-j,--jobs",
                                                    .kind = Kind::integer,
                                                    .help = "Worker processes.",
                                                    .when_absent = "one for each core",
                                                    .min = "1",
                                                    .max = "1000"}};
const Parameter<std::string> study_flags::output{
    {.key = "--output",
     .help = "A folder that keeps each finished row. The same command resumes.",
     .canonical = [](std::string_view text) {
       if (text.empty()) throw InputError("is empty; name a folder");
       return std::string(text);
     }}};
const Parameter<std::string> study_flags::shard{
    {.key = "--shard",
     .help = "I/N: runs only part I of N, counting from 0.",
     .canonical = [](std::string_view text) {
       parse_shard(text);
       return std::string(text);
     }}};
const Parameter<Time> study_flags::time_limit{
    {.key = "--time-limit",
     .kind = Kind::time,
     .help = "A row fails after this much processor time, such as 10min.",
     .min = "1ms"}};
const Parameter<Bytes> study_flags::memory_limit{
    {.key = "--memory-limit",
     .kind = Kind::size,
     .help = "A row fails if it needs more memory than this.",
     .min = "16MiB"}};

RunOptions run_options(const Settings& flags) {
  return {
      .workers = static_cast<int>(flags.find(study_flags::workers).value_or(usable_core_count())),
      .limits = {flags.find(study_flags::time_limit), flags.find(study_flags::memory_limit)},
      .shard = parse_shard(flags.find(study_flags::shard).value_or("0/1")),
      .explain = flags[explain_flag]};
}

Study::Study(const Sweep& sweep, const Settings& flags) : sweep_(&sweep) {
  for (const std::string& warning : sweep.warnings()) warn(warning);
  if (const std::optional<std::string> path = flags.find(study_flags::output)) {
    folder_ =
        std::make_unique<ResultFolder>(Manifest::claim(*path, sweep), run_options(flags).shard);
  }
  if (!folder_ || folder_->manifest().is_of_this_collsim()) return;
  const Manifest& manifest = folder_->manifest();
  if (folder_->stored_rows() < manifest.rows) {
    refuse_output_folder(
        manifest.folder,
        fmt::format("collsim {} began them, and only it can finish them", manifest.collsim));
  }
  warn(fmt::format("these are the rows that collsim {} stored", manifest.collsim));
}

int Study::run(RunOptions options, const std::function<void(const Result&)>& report) const {
  if (folder_ && folder_->stored_rows() > 0) {
    fmt::print(stderr, "{} of {} rows are stored already\n", folder_->stored_rows(),
               sweep_->row_count());
  }
  bool has_warned =
      warn_if_long(*sweep_, sweep_->estimated_hours(options.workers * options.shard.count));
  ProgressMeter meter;
  Failures failures;
  options.store = folder_.get();
  // A report needs them, and may be asked for at any time.
  options.explain = options.explain || folder_;
  options.progress = [&](const Progress& progress) {
    // The guess at the start can be far too low. The first seconds say little, too.
    if (const double spent = meter.seconds();
        !has_warned && spent > 10 && progress.share_done > 0) {
      meter.clear();
      has_warned = warn_if_long(*sweep_, spent / progress.share_done / 3600);
    }
    meter.show(progress);
  };
  try {
    sweep_->run(options, [&](const Result& result) {
      meter.clear();
      report(result);
      failures.note(result.row);
    });
  } catch (const Interrupted& stop) {
    meter.clear();
    if (folder_) {
      fmt::print(stderr, "interrupted: {} of {} rows are stored, and the same command resumes\n",
                 folder_->stored_rows(), sweep_->row_count());
    }
    // A shell stops its script only for a program that the signal has ended.
    std::raise(stop.signal);
    throw;
  }
  meter.clear();
  if (folder_) {
    folder_->sync();
    folder_->scan();
    if (folder_->stored_rows() == sweep_->row_count()) write_csv(*folder_);
  }
  return failures.exit_status();
}

int gather(const Sweep& sweep, ResultFolder& folder, const Settings& flags, int shards,
           const std::string& advice) {
  const std::vector<int> shard_of = sweep.shards_of_rows(shards);
  std::set<int> missing;
  for (std::size_t row = 0; row < sweep.row_count(); ++row) {
    if (!folder.has(row)) missing.insert(shard_of[row]);
  }
  if (!missing.empty()) {
    throw RunError(fmt::format(
        "{} of {} rows are missing, in shard{} {} of {}; {}",
        sweep.row_count() - folder.stored_rows(), sweep.row_count(), missing.size() > 1 ? "s" : "",
        ranges_text(std::vector(missing.begin(), missing.end())), shards, advice));
  }
  return print_stored(folder, flags);
}

int print_stored(ResultFolder& folder, const Settings& flags) {
  const Manifest& manifest = folder.manifest();
  const auto printer = make_printer(
      flags, manifest.scenario,
      {manifest.overview, manifest.fields ? *manifest.fields : fields_worth_showing(folder)});
  Failures failures;
  for (std::size_t row = 0; row < manifest.rows; ++row) {
    const Result result = stored_result(folder, row);
    printer->print(result);
    failures.note(result.row);
  }
  printer->finish();
  // Shards that end together on different machines may each have missed the other's last rows.
  if (!std::filesystem::exists(manifest.folder / "results.csv")) write_csv(folder);
  return failures.exit_status();
}

}  // namespace collsim
