// From files and folders to their runs and measurements, or to the reason why they have none.

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "common/base/shipped_files.hpp"
#include "common/base/text.hpp"
#include "common/input/file_kinds.hpp"
#include "common/input/text_file.hpp"
#include "topologies/hostlist.hpp"
#include "validate/logs/signs.hpp"

namespace collsim {
namespace {

using logs::Line;

constexpr std::string_view expected_logs =
    "expected the output of nccl-tests, rccl-tests, OSU or Intel MPI Benchmarks, or CSV with the "
    "columns collective,algorithm,nodes,ranks,size_bytes,time_us";

/// A file that is neither a benchmark's log nor what is left of one.
class NoLog : public InputError {
 public:
  explicit NoLog(const std::string& message, bool is_known = false)
      : InputError(message), is_of_known_kind(is_known) {}

  bool is_of_known_kind;
};

bool has_ending(const std::string& file, std::initializer_list<std::string_view> endings) {
  return std::ranges::count(endings, lower_case(std::filesystem::path(file).extension().string())) >
         0;
}

bool is_named_as_log(const std::string& file) {
  return has_ending(file, {".log", ".out"});
}

std::vector<std::string> files_in(const std::filesystem::path& folder) {
  std::vector<std::string> files;
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator entry(folder, error);
       !error && entry != end(entry); entry.increment(error)) {
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (std::error_code unknown; entry->is_regular_file(unknown)) {
      files.push_back(entry->path());
    }
  }
  if (error) throw InputError(folder, "cannot read all of this folder: " + error.message());
  std::ranges::sort(files, in_natural_order);
  return files;
}

/// For a text without a row, and without a run of nccl-tests.
BenchmarkRun failed_launch(const std::string& file, const std::string& text,
                           const std::vector<Line>& lines, bool was_named) {
  logs::Symptoms symptoms;
  for (const Line& line : lines) symptoms.read(line);
  const bool has_started = std::ranges::any_of(
      lines, [](const Line& line) { return line.has("# OSU") || line.has("MPI Benchmarks"); });
  const std::string kind = kind_of_text(text);
  // A job may print nvidia-smi or the like before it fails. NCCL warns in good runs too.
  const bool has_failed = symptoms.is_specific() && is_named_as_log(file) &&
                          text.find("NCCL INFO") == std::string::npos;
  if (!has_started && !has_failed && !kind.empty()) {
    throw NoLog(fmt::format("{}: this is {}; {}", file, kind, expected_logs), true);
  }
  // A job's file of errors is empty, or has mere warnings, when all went well.
  const bool should_have_rows =
      has_started || is_named_as_log(file) || (was_named && !has_ending(file, {".err"}));
  BenchmarkRun run{.file = file};
  if (symptoms.is_specific() && (should_have_rows || has_ending(file, {".txt"}))) {
    run.failure = symptoms.failure();
  } else if (has_started) {
    run.failure = {"the benchmark started but printed no row, so it probably hung or was killed"};
  } else if (trim(text).empty() && (should_have_rows || has_ending(file, {".txt", ".json"}))) {
    run.failure = {"the file is empty, so the job probably never started or wrote elsewhere"};
  } else if (is_named_as_log(file)) {
    run.failure = symptoms.any() ? symptoms.failure()
                                 : Failure{"no benchmark started; " + std::string(expected_logs)};
  } else {
    throw NoLog(fmt::format("{}: no table of results: {}", file, expected_logs));
  }
  run.add_hosts(symptoms.hosts());
  return run;
}

logs::Log read_log(const std::string& file, const LogHints& hints, bool was_named) {
  std::string text;
  try {
    text = InputFile{.path = file, .most_mib = 256}.text();
  } catch (const InputError& error) {
    if (was_named || is_named_as_log(file) || has_ending(file, {".gz", ".txt", ".csv"})) throw;
    throw NoLog(error.what());
  }
  logs::Log log(file, hints);
  if (read_nccl_json(text, log)) return log;
  if (read_table(text, log)) {
    if (log.measurements().empty() && log.warnings().empty()) {
      log.warn(1, "the table has a header but no row with a size and a time");
    }
    return log;
  }
  const std::vector<Line> lines = logs::lines_of(text);
  read_nccl_tests(lines, log);
  read_osu(lines, log);
  read_imb(lines, log);
  if (log.measurements().empty() && log.runs().empty() && log.warnings().empty()) {
    log.add_run(failed_launch(file, text, lines, was_named));
  }
  // Notes and reports beside the logs may quote an error.
  const bool has_started =
      !log.measurements().empty() ||
      std::ranges::any_of(log.runs(), [](const auto& run) { return !run->gpus.empty(); });
  if (!has_started && has_ending(file, {".md", ".html", ".json", ".sh", ".sbatch", ".py"}) &&
      !trim(text).empty()) {
    throw NoLog(fmt::format("{}: no table of results: {}", file, expected_logs));
  }
  return log;
}

/// Says each thing once, however many files it holds for.
class WarningTally {
 public:
  void add(const std::string& file, const std::string& warning) {
    const std::size_t after_origin = warning.find(": ", file.size());
    const auto [entry, is_new] = places_.try_emplace(warning.substr(after_origin), first_.size());
    if (is_new) first_.emplace_back(warning, 0);
    if (!is_new) ++first_[entry->second].second;
  }
  std::vector<std::string> lines() const {
    std::vector<std::string> all;
    all.reserve(first_.size());
    for (const auto& [warning, more] : first_) {
      all.push_back(more == 0 ? warning
                              : fmt::format("{} (and in {})", warning, counted(more, "more file")));
    }
    return all;
  }

 private:
  std::map<std::string, std::size_t> places_;
  std::vector<std::pair<std::string, std::size_t>> first_;
};

}  // namespace

Campaign read_campaign(const std::vector<std::string>& paths, const LogHints& hints) {
  Campaign campaign;
  WarningTally warnings;
  const auto take = [&](const logs::Log& log) {
    std::ranges::copy(log.measurements(), std::back_inserter(campaign.measurements));
    std::ranges::copy(log.runs(), std::back_inserter(campaign.runs));
    for (const std::string& warning : log.warnings()) warnings.add(log.file(), warning);
  };
  std::vector<std::string> strangers;
  for (const std::string& given : paths) {
    const std::string path = locate(given);
    std::error_code error;
    const bool is_folder = std::filesystem::is_directory(path, error);
    campaign.has_folder = campaign.has_folder || is_folder;
    for (const std::string& file : is_folder ? files_in(path) : std::vector{path}) {
      try {
        take(read_log(file, hints, !is_folder));
      } catch (const NoLog& refusal) {
        // FOLDER/* names the notes beside the logs too.
        const bool may_be_a_note =
            paths.size() > 1 && !refusal.is_of_known_kind && !has_ending(file, {".csv"});
        if (!is_folder && !may_be_a_note) throw;
        strangers.push_back(std::filesystem::path(file).filename());
      }
    }
  }
  if (!strangers.empty()) {
    campaign.warnings.push_back(fmt::format("passing over {} without a benchmark's output: {}",
                                            counted(strangers.size(), "file"),
                                            mention_names(strangers)));
  }
  std::ranges::move(warnings.lines(), std::back_inserter(campaign.warnings));
  const bool any_failed =
      std::ranges::any_of(campaign.runs, [](const auto& run) { return run->failure.has_value(); });
  if (campaign.measurements.empty() && !any_failed) {
    throw InputError("no table of results: " + (campaign.warnings.empty()
                                                    ? std::string(expected_logs)
                                                    : join(campaign.warnings, "; ")));
  }
  return campaign;
}

Measurements read_measurements(const std::vector<std::string>& paths, const LogHints& hints,
                               std::vector<std::string>& warnings) {
  Campaign campaign = read_campaign(paths, hints);
  std::ranges::move(campaign.warnings, std::back_inserter(warnings));
  std::erase_if(campaign.runs, [](const auto& run) { return !run->failure; });
  if (campaign.runs.empty()) return std::move(campaign.measurements);
  const BenchmarkRun& first = *campaign.runs.front();
  const std::string why = first.failure.value_or(Failure{}).text;
  if (campaign.measurements.empty()) throw InputError(first.file, "no table of results: " + why);
  warnings.push_back(fmt::format("{} did not finish; the first is {}: {}",
                                 counted(campaign.runs.size(), "run"), first.source(), why));
  return std::move(campaign.measurements);
}

}  // namespace collsim
