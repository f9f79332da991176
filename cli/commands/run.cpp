#include <fmt/format.h>

#include <set>

#include "cli/commands/output_file.hpp"
#include "cli/program/command.hpp"
#include "cli/sweeps/sweep_runner.hpp"
#include "common/config/calibration.hpp"
#include "common/job/keys.hpp"
#include "study/store/stored_inputs.hpp"
#include "validate/comparison/errors.hpp"
#include "validate/fit/ranges.hpp"

namespace collsim::run_command {
namespace {

const Parameter<std::string> timeline_file{
    {.key = "--trace", .help = "Writes one row's simulation to this file, for ui.perfetto.dev."}};
const Parameter<std::int64_t> timeline_row{{.key = "--trace-row",
                                            .kind = Kind::integer,
                                            .help = "Which row --trace writes, counting from 0.",
                                            .when_absent = "the only one",
                                            .min = "0"}};

void plan_timeline(const Settings& flags, const Sweep& sweep, RunOptions& options) {
  const auto file = output_file(flags, timeline_file);
  if (!file) {
    if (flags.given(timeline_row)) flags.refuse(timeline_row, "needs --trace FILE");
    return;
  }
  options.timeline_file = *file;
  options.timeline_row = flags.find(timeline_row).value_or(0);
  if (options.timeline_row >= sweep.row_count() ||
      (sweep.row_count() > 1 && !flags.given(timeline_row))) {
    flags.refuse(timeline_file,
                 fmt::format("a timeline shows one row; narrow the scenario with overrides, "
                             "or give --trace-row from 0 to {}",
                             sweep.row_count() - 1));
  }
  if (const int shard = sweep.shards_of_rows(options.shard.count)[options.timeline_row];
      shard != options.shard.index) {
    flags.refuse(timeline_file, fmt::format("that row is in shard {}; run that one", shard));
  }
}

/// The row as a run to be measured. Empty for a workload or a trace.
std::optional<Measurement> run_like(const Row& row) {
  if (std::ranges::count(keys::collective.option_names(), row.collective) == 0) return std::nullopt;
  return Measurement{.collective = collective_named(row.collective),
                     .algorithm = row.algorithm,
                     .selected = row.selected,
                     .nodes = static_cast<int>(row.nodes.value_or(0)),
                     .ranks = static_cast<int>(row.ranks.value_or(0)),
                     .size = {row.size_bytes.value_or(0)},
                     .is_from_table = true};
}

void add_range(const Scenario& scenario, const Measurement& run, Row& row) {
  if (!row.time_us || run.ranks < 2) return;
  Settings point = scenario.fixed();
  for (const auto& [key, value] : row.point) point.set(key, {value, point.source()});
  point.add_implied();
  const double factor = Ranges(point).factors({run}).front();
  row.low_us = *row.time_us / factor;
  row.high_us = *row.time_us * factor;
}

int run(const Arguments& arguments) {
  const Sweep sweep(load_scenario(arguments.subject, arguments.rest));
  Settings flags = arguments.flags;
  RunOptions options = run_options(flags);
  if (options.shard.count > 1) {
    if (flags.find(rows_flag) == "summary") {
      flags.refuse(rows_flag, "a shard has only some repeats; summarise with `collsim gather`");
    }
    flags.set(rows_flag.key, {"each", {}});
  }
  note_inputs_of(sweep.scenario());
  plan_timeline(flags, sweep, options);
  const SweepRunner runner(sweep, flags);
  // The --output folder may have come into being since the first check.
  output_file(flags, timeline_file);
  TableExtras extras{sweep.overview().lines(), sweep.overview().fields};
  const Settings first = sweep.scenario().point(0);
  const bool has_ranges = Ranges::are_known(first) && is_one_collective(first);
  if (has_ranges) {
    [[maybe_unused]] const Ranges checked(first);
    extras.fields.insert(extras.fields.begin(), {"low_us", "high_us"});
    extras.heading.emplace_back("range       low to high should hold 80% of real runs");
  }
  const auto printer = make_printer(flags, sweep.scenario(), extras);
  const auto flush = [] {
    if (std::fflush(stdout) != 0) {
      throw std::system_error(errno, std::generic_category(), "cannot write the results");
    }
  };
  flush();
  std::set<std::string> beyond;
  const bool is_fitted = sweep.scenario().fixed().given(keys::calibration_points);
  const int status = runner.run(options, [&](Result result) {
    if (const auto like = is_fitted ? run_like(result.row) : std::nullopt) {
      std::ranges::move(extrapolation(sweep.scenario().fixed(), *like),
                        std::inserter(beyond, beyond.end()));
      if (has_ranges) add_range(sweep.scenario(), *like, result.row);
    }
    printer->print(result);
    flush();
  });
  printer->finish();
  if (!beyond.empty()) {
    warn("extrapolating: the profile was not fitted to " +
         join({beyond.begin(), beyond.end()}, ", nor to ") +
         ". Its remarks say which costs are open");
  }
  return status;
}

const Registered<Command> command{
    {.name = "run",
     .help = "Simulates every point of a scenario.",
     .example = "scenarios/demo.yaml background.load=0,0.5 job.size=1MiB",
     .subject = {"SCENARIO", "A YAML file.", true},
     .rest = {"OVERRIDES", "key=value, with a dotted key. Commas make it a sweep."},
     .flags = {&format_flag, &rows_flag, &explain_flag, &timeline_file, &timeline_row,
               &sweep_flags::workers, &sweep_flags::output, &sweep_flags::shard,
               &sweep_flags::time_limit, &sweep_flags::memory_limit},
     .run = run}};

}  // namespace
}  // namespace collsim::run_command
