#include <fmt/format.h>

#include <set>

#include "cli/commands/output_file.hpp"
#include "cli/program/command.hpp"
#include "cli/sweeps/sweep_runner.hpp"
#include "common/config/calibration.hpp"
#include "study/store/stored_inputs.hpp"
#include "validate/comparison/errors.hpp"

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

/// Why a calibrated scenario cannot vouch for the row.
std::vector<std::string> beyond_the_fit(const Settings& profile, const Row& row) {
  Measurement like{.algorithm = row.algorithm,
                   .nodes = static_cast<int>(row.nodes.value_or(0)),
                   .size = {row.size_bytes.value_or(0)}};
  if (std::ranges::count(keys::collective.option_names(), row.collective) == 0) return {};
  like.collective = collective_named(row.collective);
  return extrapolation(profile, like);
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
  const auto printer =
      make_printer(flags, sweep.scenario(), {sweep.overview().lines(), sweep.overview().fields});
  const auto flush = [] {
    if (std::fflush(stdout) != 0) {
      throw std::system_error(errno, std::generic_category(), "cannot write the results");
    }
  };
  flush();
  std::set<std::string> beyond;
  const bool is_fitted = sweep.scenario().fixed().given(keys::calibration_points);
  const int status = runner.run(options, [&](const Result& result) {
    if (is_fitted)
      std::ranges::move(beyond_the_fit(sweep.scenario().fixed(), result.row),
                        std::inserter(beyond, beyond.end()));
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
