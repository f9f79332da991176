#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>

#include "cli/commands/logs.hpp"
#include "cli/commands/output_file.hpp"
#include "cli/commands/step_tables.hpp"
#include "cli/output/printer.hpp"
#include "cli/output/records.hpp"
#include "cli/sweeps/sweep_runner.hpp"
#include "study/store/files.hpp"
#include "study/store/stored_inputs.hpp"
#include "validate/comparison/errors.hpp"
#include "validate/fit/calibration.hpp"

namespace collsim::calibrate_command {
namespace {

namespace fs = std::filesystem;

const Parameter<std::string> output{{.key = "--output",
                                     .kind = Kind::text,
                                     .help = "The profile to write: a YAML scenario. Required."}};

fs::path profile_file(const Arguments& arguments) {
  const std::optional<fs::path> file = output_file(arguments.flags, output);
  if (!file) throw InputError("--output is missing; add for example --output profile.yaml");
  return *file;
}

std::string value_of(const Finding& finding) {
  return finding.value ? text_for(finding.key, *finding.value) : "";
}

void print_for_people(const Calibration& calibration, const FitErrors& errors,
                      const fs::path& file) {
  std::size_t width = 27;
  for (const Finding& finding : calibration.findings) width = std::max(width, finding.key.size());
  for (const Finding& finding : calibration.findings) {
    fmt::print("{:<{}} {:>11}  {}\n", finding.key, width, value_of(finding), finding.note);
  }
  std::map<std::string, std::vector<std::string>> keys_by_remedy;
  for (const Finding& finding : calibration.findings) {
    if (!finding.remedy.empty()) keys_by_remedy[finding.remedy].push_back(finding.key);
  }
  if (!keys_by_remedy.empty())
    fmt::print("\nThese measurements cannot determine every parameter. To settle\n");
  for (const auto& [remedy, keys] : keys_by_remedy)
    fmt::print("- {}: run {}.\n", fmt::join(keys, " and "), remedy);
  fmt::print(
      "\nOn the {} fitted points the median error is {} ({} before), and the 90th percentile {}.\n"
      "Wrote {}. Check it on runs that it has not seen with `collsim validate`.\n",
      errors.points, percent(errors.median), percent(errors.median_before), percent(errors.p90),
      file.string());
}

std::pair<Calibration, FitErrors> calibrate_on_logs(const Arguments& arguments) {
  const ScenarioAndLogs input(arguments);
  note_inputs_of(input.scenario);
  const fs::path file = profile_file(arguments);
  const Calibration calibration =
      calibrate(input.cluster, input.measurements, run_options(arguments.flags).workers,
                [](const std::string& line) { fmt::print(stderr, "calibrate: {}\n", line); });
  for (const std::string& warning : calibration.warnings) warn(warning);
  write_whole_file(file, profile_text(calibration, input.scenario));
  const Errors errors(calibration.after);
  return {calibration,
          {calibration.after.size(), Errors(calibration.before).median, errors.median, errors.p90}};
}

int run(const Arguments& arguments) {
  const auto [calibration, errors] =
      names_step_table(arguments)
          ? calibrate_on_step_tables(arguments, [&] { return profile_file(arguments); })
          : calibrate_on_logs(arguments);
  if (arguments.flags[format_flag] == "table") {
    print_for_people(calibration, errors, arguments.flags[output]);
    return 0;
  }
  std::vector<Record> records;
  records.reserve(calibration.findings.size());
  for (const Finding& finding : calibration.findings) {
    records.push_back({{"key", finding.key},
                       {"value", value_of(finding)},
                       {"determined", finding.remedy.empty()},
                       {"note", finding.note},
                       {"settled_by", finding.remedy}});
  }
  print_records(arguments.flags[format_flag],
                {{"median_error", errors.median}, {"p90_error", errors.p90}}, "parameters",
                records);
  return 0;
}

const Registered<Command> command{
    {.name = "calibrate",
     .help = "Fits the host and network parameters to measurements, and writes them as a profile.",
     .example = "cluster.yaml all_reduce_*.log --output profile.yaml",
     .subject = {"SCENARIO", "A near preset, with the right GPUs, NICs and link rate.", true},
     .rest = {"LOGS", "Benchmark logs or tables of calls or steps, and any key=value overrides.",
              true},
     .flags = with_log_flags({&output, &format_flag, &sweep_flags::workers}),
     .run = run}};

}  // namespace
}  // namespace collsim::calibrate_command
