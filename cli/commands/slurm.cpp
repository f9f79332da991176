// Submits a sweep's unfinished shards as Slurm job arrays, waits, and gathers the rows.

#include <boost/tokenizer.hpp>
#include <fmt/format.h>

#include <set>
#include <thread>

#include "cli/program/command.hpp"
#include "cli/program/plugins.hpp"
#include "cli/slurm/arrays.hpp"
#include "cli/slurm/jobs.hpp"
#include "cli/sweeps/progress_meter.hpp"
#include "cli/sweeps/sweep_runner.hpp"
#include "common/base/shell.hpp"
#include "common/job/index_list.hpp"
#include "study/store/files.hpp"

namespace collsim::slurm_command {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

const Parameter<std::int64_t> shards{
    {.key = "--shards",
     .kind = Kind::integer,
     .help = "Slurm tasks, in as many job arrays as the site's limit requires.",
     .fallback = "16",
     .min = "1",
     .max = "100000"}};
const Parameter<std::int64_t> cores{{.key = "-j,--jobs",
                                     .kind = Kind::integer,
                                     .help = "Cores, and worker processes, for each task.",
                                     .fallback = "1",
                                     .min = "1",
                                     .max = "1000"}};
const Parameter<std::string> sbatch_options{
    {.key = "--sbatch",
     .help = "More options for sbatch, as in --sbatch='-p short --time=2:00:00'."}};
const Parameter<bool> no_wait{{.key = "--no-wait",
                               .kind = Kind::flag,
                               .help = "Only submits. `collsim gather` prints the rows later.",
                               .fallback = "false"}};
const Parameter<bool> dry_run{{.key = "--dry-run",
                               .kind = Kind::flag,
                               .help = "Writes the script, and prints the sbatch commands.",
                               .fallback = "false"}};

std::string shell_line(Words words) {
  std::ranges::transform(words, words.begin(), for_shell);
  return join(words, " ");
}

/// It has no #SBATCH lines, whose quoting is not the shell's. sbatch looks for none after a
/// command. Its argument is the shard of the array's task 0.
std::string script_for(const Settings& flags, const fs::path& folder) {
  Words options{fs::read_symlink("/proc/self/exe"), "run", "--output=" + folder.string(),
                fmt::format("--jobs={}", flags[cores])};
  for (const Declaration* limit :
       std::array<const Declaration*, 2>{&sweep_flags::time_limit, &sweep_flags::memory_limit}) {
    if (const auto value = flags.value_of(*limit))
      options.push_back(limit->key + "=" + to_text(*value));
  }
  for (const fs::path& plugin : loaded_plugins()) options.push_back("--plugin=" + plugin.string());
  // The folder's own copies, since the user's files may change while a task is queued.
  options.push_back(folder / Manifest::scenario_name);
  return fmt::format(
      "#!/bin/sh\nset -eu\nshard=$((${{1:-0}} + ${{SLURM_ARRAY_TASK_ID:-0}}))\n"
      "exec {} --shard=\"$shard/{}\" >/dev/null\n",
      shell_line(options), flags[shards]);
}

/// As a shell splits it, but nothing is expanded.
Words words_of_command(const std::string& text) {
  using Syntax = boost::escaped_list_separator<char>;
  const boost::tokenizer<Syntax> parts(text, Syntax("", " \t\n", "\"'"));
  Words words(parts.begin(), parts.end());
  std::erase(words, "");
  return words;
}

/// Slurm's limit holds for a task's processes together, and ours for each worker.
std::int64_t task_mib(Bytes row_limit, std::int64_t workers) {
  constexpr std::int64_t mib = 1 << 20;
  constexpr std::int64_t program_and_parent_mib = 256;
  return (workers * (((row_limit.count - 1) / mib) + 1)) + program_and_parent_mib;
}

bool asks_for_memory(const std::string& option) {
  return option == "--mem" || option.starts_with("--mem=") || option.starts_with("--mem-per-");
}

Words sbatch_command(const Settings& flags, const fs::path& script, const slurm::Array& array) {
  std::string logs;
  for (const char letter : script.parent_path().string()) {
    if (letter == '\\')
      throw InputError("--output", "Slurm drops a backslash from a path; use a folder without one");
    logs += letter == '%' ? "%%" : std::string(1, letter);
  }
  Words words{"sbatch", "--parsable", "--job-name=collsim",
              fmt::format("--cpus-per-task={}", flags[cores]),
              fmt::format("--output={}/shard-{}.log", logs, array.shard_pattern)};
  if (!array.tasks.empty()) words.push_back("--array=" + ranges_text(array.tasks));
  const Words more = words_of_command(flags.find(sbatch_options).value_or(""));
  // sbatch refuses two ways of asking for memory at once.
  if (const auto limit = flags.find(sweep_flags::memory_limit);
      limit && std::ranges::none_of(more, asks_for_memory)) {
    words.push_back(fmt::format("--mem={}M", task_mib(*limit, flags[cores])));
  }
  words.insert(words.end(), more.begin(), more.end());
  words.push_back(script);
  words.push_back(std::to_string(array.first_shard));
  return words;
}

std::vector<std::size_t> unsettled_rows(ResultFolder& folder, const Limits& limits) {
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < folder.manifest().rows; ++row) {
    if (!folder.is_settled(row, limits)) rows.push_back(row);
  }
  return rows;
}

/// The shards with a row that no task in the queue will run. An earlier command may have split the
/// sweep into another number of shards.
std::vector<int> shards_to_submit(const Sweep& sweep, int count, std::vector<std::size_t> rows,
                                  const std::vector<slurm::QueuedJob>& queued) {
  std::map<int, std::set<int>> coming;
  for (const slurm::QueuedJob& job : queued)
    coming[job.shard_count].insert(job.shards.begin(), job.shards.end());
  for (const auto& each : coming) {
    const std::vector<int> shard_of = sweep.shards_of_rows(each.first);
    std::erase_if(rows, [&](std::size_t row) { return each.second.contains(shard_of[row]); });
  }
  const std::vector<int> shard_of = sweep.shards_of_rows(count);
  std::set<int> needed;
  for (const std::size_t row : rows) needed.insert(shard_of[row]);
  return {needed.begin(), needed.end()};
}

/// Until the rows are complete or the jobs have left the queue.
void await(slurm::Jobs& jobs, ResultFolder& folder, const Limits& limits, std::size_t open_rows) {
  // Each question costs the whole cluster's controller, so they become rare.
  constexpr int rounds_of_eager_asking = 20;
  constexpr int rounds_between_questions = 6;
  constexpr int most_failures_in_a_row = 20;
  ProgressMeter meter;
  int failures = 0;
  bool is_queued = true;
  for (int round = 1; is_queued; ++round) {
    std::this_thread::sleep_for(std::chrono::milliseconds(std::min(100 * round, 5000)));
    try {
      if (round <= rounds_of_eager_asking || round % rounds_between_questions == 0) {
        is_queued = !jobs.queued().empty();
        failures = 0;
      }
    } catch (const RunError&) {
      // A controller that restarts loses no job.
      if (++failures == most_failures_in_a_row) throw;
    }
    folder.scan();
    const std::size_t left = unsettled_rows(folder, limits).size();
    if (left == 0) break;
    const std::size_t rows = folder.manifest().rows;
    meter.show(
        {rows - left, rows, 1 - (static_cast<double>(left) / static_cast<double>(open_rows))});
  }
  meter.clear();
}

void submit(const Settings& flags, const fs::path& root, const std::vector<int>& needed,
            slurm::Jobs& jobs) {
  const fs::path script = root / "slurm" / "job.sh";
  fs::create_directory(script.parent_path());
  write_whole_file(script, script_for(flags, root));
  if (!flags[dry_run]) {
    fmt::print(stderr, "submitting shards {} of {}; they go on if you leave\n", ranges_text(needed),
               flags[shards]);
  }
  for (const slurm::Array& array : slurm::arrays_for(needed, slurm::most_array_tasks())) {
    const Words command = sbatch_command(flags, script, array);
    if (flags[dry_run]) {
      fmt::print("{}\n", shell_line(command));
    } else {
      fmt::print(stderr, "Slurm's job is {}\n",
                 jobs.submit(command, flags.count(shards), array.first_shard));
    }
  }
}

int run(const Arguments& arguments) {
  const Settings& flags = arguments.flags;
  if (!flags.given(sweep_flags::output)) {
    throw InputError("--output is missing; name a folder that the compute nodes share");
  }
  const Sweep sweep(load_scenario(arguments.subject, arguments.rest));
  const SweepRunner runner(sweep, flags);
  ResultFolder& folder = *runner.folder();
  const fs::path root = fs::absolute(folder.manifest().folder);
  const Limits limits = run_options(flags).limits;

  if (!unsettled_rows(folder, limits).empty()) {
    slurm::Jobs jobs(root / "slurm");
    const std::vector<slurm::QueuedJob> queued = jobs.queued();
    // A task may have ended while Slurm was asked.
    folder.scan();
    const std::vector<std::size_t> open_rows = unsettled_rows(folder, limits);
    for (const slurm::QueuedJob& job : queued) {
      if (job.shards.empty()) continue;
      fmt::print(stderr, "shards {} of {} are still queued or running, in Slurm's job {}\n",
                 ranges_text(job.shards), job.shard_count, job.id);
    }
    const std::vector<int> needed = shards_to_submit(sweep, flags.count(shards), open_rows, queued);
    if (!needed.empty()) submit(flags, root, needed, jobs);
    if (flags[dry_run] || flags[no_wait]) return 0;
    await(jobs, folder, limits, open_rows.size());
  }
  return gather(sweep, folder, flags, flags.count(shards),
                fmt::format("their logs are in '{}', and the same command submits only those",
                            (root / "slurm").string()));
}

const Registered<Command> command{
    {.name = "slurm",
     .help = "Runs a scenario as a Slurm job array, and gathers the results.",
     .example = "scenarios/demo.yaml --output results --shards 32 --sbatch='--time=1:00:00'",
     .subject = {"SCENARIO", "A YAML file.", true},
     .rest = {"OVERRIDES", "key=value, as for run."},
     .flags = {&sweep_flags::output, &shards, &cores, &sbatch_options, &no_wait, &dry_run,
               &sweep_flags::time_limit, &sweep_flags::memory_limit, &format_flag, &rows_flag,
               &explain_flag},
     .run = run}};

}  // namespace
}  // namespace collsim::slurm_command
