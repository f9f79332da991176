#include "validate/lab/lab.hpp"

#include <fmt/format.h>

#include "cli/output/printer.hpp"
#include "cli/output/records.hpp"
#include "cli/program/command.hpp"
#include "common/job/keys.hpp"
#include "common/job/timing.hpp"
#include "study/sweeps/sweep.hpp"
#include "validate/comparison/errors.hpp"

namespace collsim::lab_command {
namespace {

const Parameter<double> tolerance{{.key = "--tolerance",
                                   .kind = Kind::share,
                                   .help = "Exits with status 1 if the model misses a row by more "
                                           "than this, or if the lab is skipped.",
                                   .min = "0"}};

Settings settings_of(const Scenario& scenario, const Row& row) {
  Settings settings = scenario.fixed();
  for (const auto& [key, value] : row.point) settings.set(key, {value, "the sweep"});
  // The model's row is of a warm call.
  settings.imply({{"job.warmup", "1"}});
  settings.add_implied();
  return settings;
}

Record record_of(const Row& row, const lab::Outcome& outcome, double error, bool for_people) {
  Record record(row.point.begin(), row.point.end());
  record.insert(record.end(), {{"collective", row.collective},
                               {"algorithm", row.algorithm},
                               {"nodes", row.nodes.value_or(0)},
                               {"ranks", row.ranks.value_or(0)},
                               {"size_bytes", row.size_bytes.value_or(0)},
                               {"time_us", outcome.measured.time_us},
                               {"predicted_us", row.time_us.value_or(0)},
                               {"error", for_people ? Value(percent(error)) : Value(error)},
                               {"drops", std::int64_t{std::llround(outcome.drops)}},
                               {"predicted_drops", row.drops.value_or(0)}});
  return record;
}

int run(const Arguments& arguments) {
  const Scenario scenario = load_scenario(arguments.subject, arguments.rest);
  require_one_collective(scenario.point(0), "collsim lab");
  refuse_measured_arrivals(scenario.point(0), "collsim lab");
  require_single_calls(scenario.point(0), "collsim lab");
  const Sweep sweep(scenario);
  const auto native =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("collsim-native");
  Bytes largest;
  for (const Assignment& size : scenario.list(keys::size))
    largest = std::max(largest, std::get<Bytes>(size.value));
  for (std::size_t point = 0; point < scenario.point_count(); ++point)
    lab::check(Experiment(scenario.point(point)), largest);
  for (const std::string& warning : sweep.warnings()) warn(warning);
  const std::optional<double> allowed = arguments.flags.find(tolerance);
  if (const auto obstacle = lab::obstacle(Experiment(scenario.point(0)), native)) {
    fmt::print(stderr, "skipped: {}\n", *obstacle);
    return allowed ? 1 : 0;
  }

  // The model runs first, so that it takes no processor from the lab.
  std::vector<Row> rows;
  sweep.run({}, [&](const Result& result) {
    const Row& row = result.row;
    if (row.status != status::ok)
      throw RunError(
          fmt::format("{} is {} in the model: {}", row.algorithm, row.status, row.reason));
    rows.push_back(row);
  });
  const std::string format = arguments.flags[format_flag];
  std::vector<Record> records;
  double worst_without_drops = 0;
  double worst_with_drops = 0;
  for (const Row& row : rows) {
    fmt::print(stderr, "lab: row {} of {}\n", records.size() + 1, rows.size());
    const Trial trial{Choice::parse(row.selected),
                      {row.size_bytes.value_or(0)},
                      static_cast<int>(row.repeat.value_or(0))};
    const lab::Outcome outcome = lab::run(Experiment(settings_of(scenario, row)), trial, native);
    const double error = Point{outcome.measured, row.time_us.value_or(0)}.error();
    double& worst = outcome.drops > 0 ? worst_with_drops : worst_without_drops;
    worst = std::max(worst, std::abs(error));
    records.push_back(record_of(row, outcome, error, format == "table"));
  }
  const Record summary{{"worst_error_without_drops", worst_without_drops},
                       {"worst_error_with_drops", worst_with_drops}};
  print_records(format, summary, "points", records);
  if (format == "table") {
    fmt::print(
        "\nThe model is within {} where the lab drops nothing, and within {} where it drops.\n",
        percent(worst_without_drops), percent(worst_with_drops));
  }
  const double worst = std::max(worst_without_drops, worst_with_drops);
  if (!allowed || worst <= *allowed) return 0;
  fmt::print(stderr, "error: the worst error, {}, is above the tolerance of {}\n", percent(worst),
             percent(*allowed));
  return 1;
}

const Registered<Command> command{
    {.name = "lab",
     .help =
         "Runs a scenario with real MPI and TCP in network namespaces, beside the packet model.",
     .example = "scenarios/lab.yaml network.buffer=48KiB",
     .subject = {"SCENARIO", "A YAML file.", true},
     .rest = {"OVERRIDES", "key=value, with a dotted key. Commas make it a sweep."},
     .flags = {&format_flag, &tolerance},
     .run = run}};

}  // namespace
}  // namespace collsim::lab_command
