// Submits a sweep's unfinished shards as a Slurm job array, waits, and gathers the rows.

#include <boost/tokenizer.hpp>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <set>
#include <thread>

#include "cli/program/command.hpp"
#include "cli/program/plugins.hpp"
#include "cli/program/spawn.hpp"
#include "cli/study/files.hpp"
#include "cli/study/progress_meter.hpp"
#include "cli/study/study.hpp"
#include "common/input/index_list.hpp"
#include "common/shell.hpp"

namespace collsim::slurm_command {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

const Parameter<std::int64_t> shards{{.key = "--shards",
                                      .kind = Kind::integer,
                                      .help = "Tasks in the job array.",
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
                               .help = "Writes the script, and prints the sbatch command.",
                               .fallback = "false"}};

std::string shell_line(Words words) {
  std::ranges::transform(words, words.begin(), for_shell);
  return join(words, " ");
}

/// It has no #SBATCH lines, whose quoting is not the shell's. sbatch looks for none after a
/// command.
std::string script_for(const Arguments& arguments, const fs::path& folder) {
  const Settings& flags = arguments.flags;
  Words options{fs::read_symlink("/proc/self/exe"), "run", "--output=" + folder.string(),
                fmt::format("--jobs={}", flags[cores])};
  for (const Declaration* limit :
       std::array<const Declaration*, 2>{&study_flags::time_limit, &study_flags::memory_limit}) {
    if (const auto value = flags.value_of(*limit))
      options.push_back(limit->key + "=" + to_text(*value));
  }
  for (const fs::path& plugin : loaded_plugins()) options.push_back("--plugin=" + plugin.string());
  Words operands = arguments.rest;
  const bool looks_like_flag = arguments.subject.starts_with('-');
  operands.insert(operands.begin(), (looks_like_flag ? "./" : "") + arguments.subject);
  return fmt::format(
      "#!/bin/sh\nset -eu\ncd {}\nexec {} --shard=\"$SLURM_ARRAY_TASK_ID/{}\" {} >/dev/null\n",
      for_shell(fs::current_path()), shell_line(options), flags[shards], shell_line(operands));
}

/// As a shell splits it, but nothing is expanded.
Words words_of_command(const std::string& text) {
  using Syntax = boost::escaped_list_separator<char>;
  const boost::tokenizer<Syntax> parts(text, Syntax("", " \t\n", "\"'"));
  Words words(parts.begin(), parts.end());
  std::erase(words, "");
  return words;
}

Words sbatch_command(const Settings& flags, const fs::path& script, const std::vector<int>& tasks) {
  std::string logs;
  for (const char letter : script.parent_path().string()) {
    if (letter == '\\')
      throw InputError("--output", "Slurm drops a backslash from a path; use a folder without one");
    logs += letter == '%' ? "%%" : std::string(1, letter);
  }
  Words words{"sbatch",
              "--parsable",
              "--job-name=collsim",
              "--array=" + ranges_text(tasks),
              fmt::format("--cpus-per-task={}", flags[cores]),
              "--output=" + logs + "/shard-%a.log"};
  if (!flags[no_wait]) words.emplace_back("--wait");
  std::ranges::move(words_of_command(flags.find(sbatch_options).value_or("")),
                    std::back_inserter(words));
  words.push_back(script);
  return words;
}

/// A running sbatch. Ending it leaves its job in the queue.
class Submission {
 public:
  explicit Submission(Words words) {
    if (pipe2(ends_.data(), O_CLOEXEC) != 0)
      throw std::system_error(errno, std::generic_category());
    process_ = spawn(std::move(words), STDIN_FILENO, ends_[1],
                     "run this on a machine that submits to Slurm");
    close(ends_[1]);
  }
  Submission(const Submission&) = delete;
  Submission& operator=(const Submission&) = delete;
  ~Submission() {
    close(ends_[0]);
    if (has_ended()) return;
    kill(process_, SIGTERM);
    waitpid(process_, nullptr, 0);
  }

  bool has_ended() { return ended_ = ended_ || waitpid(process_, nullptr, WNOHANG) != 0; }
  /// Once it has ended. Empty if Slurm refused the job.
  std::string job_id() const {
    std::string text(256, '\0');
    text.resize(std::max<ssize_t>(0, read(ends_[0], text.data(), text.size())));
    return text.substr(0, text.find_first_of(";\n"));
  }

 private:
  std::array<int, 2> ends_{};
  pid_t process_ = 0;
  bool ended_ = false;
};

std::vector<std::size_t> unsettled_rows(ResultFolder& folder, const Limits& limits) {
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < folder.manifest().rows; ++row) {
    if (!folder.is_settled(row, limits)) rows.push_back(row);
  }
  return rows;
}

/// sbatch notices the end of a job only after a while, so complete rows end the wait too.
void await(Submission& submission, ResultFolder& folder, const Limits& limits,
           std::size_t open_rows) {
  ProgressMeter meter;
  for (int round = 1; !submission.has_ended(); ++round) {
    std::this_thread::sleep_for(std::chrono::milliseconds(std::min(100 * round, 5000)));
    folder.scan();
    const std::size_t left = unsettled_rows(folder, limits).size();
    if (left == 0) return;
    const std::size_t rows = folder.manifest().rows;
    meter.show(
        {rows - left, rows, 1 - (static_cast<double>(left) / static_cast<double>(open_rows))});
  }
  meter.clear();
  const std::string job = submission.job_id();
  if (job.empty()) throw RunError("sbatch did not take the job; --sbatch passes it options");
  fmt::print(stderr, "Slurm's job was {}\n", job);
  folder.scan();
}

int run(const Arguments& arguments) {
  const Settings& flags = arguments.flags;
  if (!flags.given(study_flags::output)) {
    throw InputError("--output is missing; name a folder that the compute nodes share");
  }
  const Sweep sweep(load_scenario(arguments.subject, arguments.rest));
  const Study study(sweep, flags);
  ResultFolder& folder = *study.folder();
  const fs::path root = fs::absolute(folder.manifest().folder);
  const Limits limits = run_options(flags).limits;
  const std::vector<int> shard_of = sweep.shards_of_rows(flags.count(shards));
  const std::vector<std::size_t> open_rows = unsettled_rows(folder, limits);
  std::set<int> tasks;
  for (const std::size_t row : open_rows) tasks.insert(shard_of[row]);

  if (!tasks.empty()) {
    const fs::path script = root / "slurm" / "job.sh";
    const std::vector<int> listed(tasks.begin(), tasks.end());
    const Words command = sbatch_command(flags, script, listed);
    fs::create_directory(script.parent_path());
    write_whole_file(script, script_for(arguments, root));
    if (flags[dry_run]) {
      fmt::print("{}\n", shell_line(command));
      return 0;
    }
    fmt::print(stderr, "submitting shards {} of {}; they go on if you leave\n", ranges_text(listed),
               flags[shards]);
    Submission submission(command);
    await(submission, folder, limits, open_rows.size());
    if (flags[no_wait]) return 0;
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
     .flags = {&study_flags::output, &shards, &cores, &sbatch_options, &no_wait, &dry_run,
               &study_flags::time_limit, &study_flags::memory_limit, &format_flag, &rows_flag,
               &explain_flag},
     .run = run}};

}  // namespace
}  // namespace collsim::slurm_command
