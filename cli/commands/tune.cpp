#include <fmt/format.h>

#include "cli/output/records.hpp"
#include "cli/program/command.hpp"
#include "cli/study/files.hpp"
#include "cli/study/output_file.hpp"
#include "cli/study/study.hpp"
#include "cli/tune/contest.hpp"
#include "common/jobs/keys.hpp"

namespace collsim::tune_command {
namespace {

const Parameter<std::string> target_flag{
    {.key = "--target",
     .kind = Kind::name,
     .help = "The library to tune. Only its algorithms compete.",
     .fallback = "collsim",
     .options = Registry<TuningTarget>::options}};
const Parameter<std::string> export_flag{
    {.key = "--export",
     .help = "The file for the rules.",
     .when_absent = "one in the --output folder, if there is that"}};
const Parameter<bool> robust_flag{
    {.key = "--robust",
     .kind = Kind::flag,
     .help = "Picks what is least behind the best at its worst swept point, by the p99 of repeats.",
     .fallback = "false"}};
const Parameter<std::string> assume_flag{
    {.key = "--assume",
     .help = "Admits rules that are right only if every call keeps these promises. For openmpi, "
             "any of commutative,same-datatypes,in-place-arguments.",
     .when_absent = "only rules that are right for every legal call"}};
const Parameter<bool> dry_run{
    {.key = "--dry-run",
     .kind = Kind::flag,
     .help = "Only sets up the --output folder, whose scenario.json shards or Slurm can then run.",
     .fallback = "false"}};

Assumptions assumptions_in(const Settings& flags, const TuningTarget& target) {
  if (!flags.given(assume_flag)) return {};
  const std::vector<std::string>& known = target.assumptions;
  if (known.empty()) flags.refuse(assume_flag, fmt::format("has no use for {}", target.name));
  Assumptions assumed;
  for (const std::string& word : split(flags[assume_flag], ',')) {
    const std::string name = canonical_name(word);
    if (std::ranges::count(known, name) == 0)
      throw InputError(assume_flag.key, unknown_name("assumption", word, known));
    assumed.insert(name);
  }
  return assumed;
}

void print(const Settings& flags, const Sweep& sweep, const std::vector<Record>& lines) {
  if (flags[format_flag] == "table") {
    for (const std::string& line : sweep.overview().lines()) fmt::print("# {}\n", line);
    fmt::print("# {:<11} {}, from {} rows\n\n", "tuned for", flags[target_flag], sweep.row_count());
  }
  print_records(flags[format_flag], {{"target", flags[target_flag]}}, "results", lines);
}

int run(const Arguments& arguments) {
  const Settings& flags = arguments.flags;
  const TuningTarget& target = Registry<TuningTarget>::find(flags[target_flag]);
  if (flags[dry_run] && !flags.given(study_flags::output)) {
    flags.refuse(dry_run, "needs --output DIR");
  }
  Scenario scenario = load_scenario(arguments.subject, arguments.rest);
  require_one_collective(scenario.point(0), "collsim tune");
  Contest contest(target, flags[robust_flag], assumptions_in(flags, target), scenario);
  const Sweep sweep(std::move(scenario));
  const Study study(sweep, flags);
  auto file = output_file(flags, export_flag);
  if (!file && study.folder() != nullptr)
    file = study.folder()->manifest().folder / target.file_name;
  if (flags[dry_run]) {
    fmt::print("{}\n", (study.folder()->manifest().folder / Manifest::scenario_name).string());
    return 0;
  }

  Repeats repeats;
  const int status = study.run(run_options(flags), [&](const Result& result) {
    repeats.add(result);
    if (is_last_repeat(sweep.scenario(), result.row)) contest.add(repeats.take());
  });
  const Contest::Outcome outcome = contest.outcome();
  if (outcome.lines.empty())
    throw RunError("no algorithm finished; `collsim run` gives the reasons");
  print(flags, sweep, outcome.lines);
  for (const std::string& text : outcome.forgone) fmt::print(stderr, "{}\n", text);
  if (!file) {
    fmt::print(stderr, "--export FILE writes these as rules\n");
    return status;
  }
  write_whole_file(*file, target.write(outcome.ladders));
  fmt::print(stderr, "wrote {}\n", file->string());
  return status;
}

const Registered<Command> command{
    {.name = "tune",
     .help = "Finds the best algorithm for each size and number of ranks, and exports rules.",
     .example = "scenarios/demo.yaml job.ranks=16,64 --target openmpi --export openmpi.rules",
     .subject = {"SCENARIO", "A YAML file.", true},
     .rest = {"OVERRIDES", "key=value, as for run."},
     .flags = {&target_flag, &export_flag, &robust_flag, &assume_flag, &dry_run, &format_flag,
               &study_flags::workers, &study_flags::output, &study_flags::time_limit,
               &study_flags::memory_limit},
     .run = run}};

}  // namespace
}  // namespace collsim::tune_command
