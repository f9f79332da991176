#include "cli/sweeps/sweep_runner.hpp"

#include <fmt/format.h>

#include <csignal>

#include "cli/program/command.hpp"
#include "cli/program/plugins.hpp"
#include "cli/sweeps/progress_meter.hpp"
#include "common/job/index_list.hpp"
#include "models/network.hpp"
#include "study/store/files.hpp"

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

}  // namespace

const Parameter<std::int64_t> sweep_flags::workers{{.key = "-j,--jobs",
                                                    .kind = Kind::integer,
                                                    .help = "Worker processes.",
                                                    .when_absent = "one for each core",
                                                    .min = "1",
                                                    .max = "1000"}};
const Parameter<std::string> sweep_flags::output{
    {.key = "--output",
     .help = "A folder that keeps each finished row. The same command resumes.",
     .canonical = [](std::string_view text) {
       if (text.empty()) throw InputError("is empty; name a folder");
       return std::string(text);
     }}};
const Parameter<std::string> sweep_flags::shard{
    {.key = "--shard",
     .help = "I/N: runs only part I of N, counting from 0.",
     .canonical = [](std::string_view text) {
       parse_shard(text);
       return std::string(text);
     }}};
const Parameter<Time> sweep_flags::time_limit{
    {.key = "--time-limit",
     .kind = Kind::time,
     .help = "A row fails after this much processor time, such as 10min.",
     .min = "1ms"}};
const Parameter<Bytes> sweep_flags::memory_limit{
    {.key = "--memory-limit",
     .kind = Kind::size,
     .help = "A row fails if it needs more memory than this.",
     .min = "16MiB"}};

RunOptions run_options(const Settings& flags) {
  return {
      .workers = static_cast<int>(flags.find(sweep_flags::workers).value_or(usable_core_count())),
      .limits = {flags.find(sweep_flags::time_limit), flags.find(sweep_flags::memory_limit)},
      .shard = parse_shard(flags.find(sweep_flags::shard).value_or("0/1")),
      .explain = flags[explain_flag]};
}

void claim_output_folder(const std::function<void()>& claim) {
  try {
    claim();
  } catch (const FolderInUse& error) {
    throw InputError(error.cause() + "; give --output another folder, or remove this one");
  } catch (const CannotMakeFolder& error) {
    throw InputError("--output", error.what());
  }
}

SweepRunner::SweepRunner(const Sweep& sweep, const Settings& flags) : sweep_(&sweep) {
  for (const std::string& warning : sweep.warnings()) warn(warning);
  if (!flags.given(sweep_flags::output)) return;
  claim_output_folder([&] {
    folder_ = open_folder_for(sweep, flags[sweep_flags::output], warn, run_options(flags).shard,
                              loaded_plugins());
  });
}

int SweepRunner::run(RunOptions options, const std::function<void(const Result&)>& report) const {
  if (folder_ && folder_->stored_rows() > 0) {
    fmt::print(stderr, "{} of {} rows are stored already\n", folder_->stored_rows(),
               sweep_->row_count());
  }
  bool has_warned =
      warn_if_long(*sweep_, sweep_->estimated_hours(options.workers * options.shard.count));
  ProgressMeter meter;
  Failures failures;
  options.progress = [&](const Progress& progress) {
    if (progress.rows_done == progress.rows) return;
    // The estimate at the start can be far too low, so it is renewed once there is a pace to go by.
    if (const double spent = meter.seconds();
        !has_warned && spent > 10 && progress.share_done > 0) {
      meter.clear();
      has_warned = warn_if_long(*sweep_, spent / progress.share_done / 3600);
    }
    meter.show(progress);
  };
  try {
    run_and_store(*sweep_, folder_.get(), options, [&](const Result& result) {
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
  return failures.exit_status();
}

int gather(const Sweep& sweep, ResultFolder& folder, const Settings& flags, int shards,
           const std::string& advice) {
  const std::vector<int> missing = missing_shards(sweep, folder, shards);
  if (!missing.empty()) {
    throw RunError(fmt::format("{} of {} rows are missing, in shard{} {} of {}; {}",
                               sweep.row_count() - folder.stored_rows(), sweep.row_count(),
                               missing.size() > 1 ? "s" : "", ranges_text(missing), shards,
                               advice));
  }
  return print_stored(folder, flags);
}

int print_stored(ResultFolder& folder, const Settings& flags) {
  const Manifest& manifest = folder.manifest();
  const auto printer =
      make_printer(flags, manifest.scenario, {manifest.overview, overview_fields(folder)});
  Failures failures;
  read_stored(folder, [&](const Result& result) {
    printer->print(result);
    failures.note(result.row);
  });
  printer->finish();
  write_missing_csv(folder);
  return failures.exit_status();
}

}  // namespace collsim
