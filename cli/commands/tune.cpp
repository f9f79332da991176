#include <fmt/format.h>

#include <cmath>

#include "cli/commands/output_file.hpp"
#include "cli/output/records.hpp"
#include "cli/program/command.hpp"
#include "cli/sweeps/sweep_runner.hpp"
#include "common/job/keys.hpp"
#include "study/store/files.hpp"
#include "study/tuning/ranking.hpp"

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
  if (target.assumptions.empty())
    flags.refuse(assume_flag, fmt::format("has no use for {}", target.name));
  return assumptions_named(target, split(flags[assume_flag], ','), assume_flag.key);
}

std::optional<Value> figure(double value) {
  return std::isfinite(value) ? std::optional<Value>(std::round(value * 1e6) / 1e6) : std::nullopt;
}

Record record_of(const TunedSize& size) {
  return {{"collective", size.collective},     {"nodes", std::int64_t{size.nodes}},
          {"ranks", std::int64_t{size.ranks}}, {"size_bytes", size.size_bytes},
          {"time_us", figure(size.time_us)},   {"untuned_us", figure(size.untuned_us)},
          {"speedup", figure(size.speedup)},   {"worst_slowdown", figure(size.worst_slowdown)},
          {"algorithm", size.algorithm}};
}

void print(const Settings& flags, const Sweep& sweep, const std::vector<TunedSize>& sizes) {
  if (flags[format_flag] == "table") {
    for (const std::string& line : sweep.overview().lines()) fmt::print("# {}\n", line);
    fmt::print("# {:<11} {}, from {} rows\n\n", "tuned for", flags[target_flag], sweep.row_count());
  }
  std::vector<Record> lines;
  std::ranges::transform(sizes, std::back_inserter(lines), record_of);
  print_records(flags[format_flag], {{"target", flags[target_flag]}}, "results", lines);
}

int run(const Arguments& arguments) {
  const Settings& flags = arguments.flags;
  const TuningTarget& target = Registry<TuningTarget>::find(flags[target_flag]);
  if (flags[dry_run] && !flags.given(sweep_flags::output)) {
    flags.refuse(dry_run, "needs --output DIR");
  }
  Scenario scenario = load_scenario(arguments.subject, arguments.rest);
  require_one_collective(scenario.point(0), "collsim tune");
  Ranking ranking(target, flags[robust_flag], assumptions_in(flags, target), scenario,
                  target_flag.key, warn);
  const Sweep sweep(std::move(scenario));
  const SweepRunner runner(sweep, flags);
  auto file = output_file(flags, export_flag);
  if (!file && runner.folder() != nullptr)
    file = runner.folder()->manifest().folder / target.file_name;
  if (flags[dry_run]) {
    fmt::print("{}\n", (runner.folder()->manifest().folder / Manifest::scenario_name).string());
    return 0;
  }

  const int status = runner.run(
      run_options(flags), [&](const Result& result) { ranking.add(sweep.scenario(), result); });
  const Ranking::Outcome outcome = ranking.outcome();
  print(flags, sweep, outcome.sizes);
  for (const ForgoneGain& gain : outcome.forgone) {
    fmt::print(stderr,
               "{} would be up to {:.2f} times as fast with --assume {}, if that holds for your "
               "program\n",
               gain.collective, gain.speedup, join(gain.assumptions, ","));
  }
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
               &sweep_flags::workers, &sweep_flags::output, &sweep_flags::time_limit,
               &sweep_flags::memory_limit},
     .run = run}};

}  // namespace
}  // namespace collsim::tune_command
