#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "cli/commands/logs.hpp"
#include "cli/output/printer.hpp"
#include "cli/output/records.hpp"
#include "cli/sweeps/progress_meter.hpp"
#include "cli/sweeps/sweep_runner.hpp"
#include "common/base/text.hpp"
#include "common/config/calibration.hpp"
#include "study/store/stored_inputs.hpp"
#include "study/store/validation_folder.hpp"
#include "validate/comparison/errors.hpp"
#include "validate/comparison/health.hpp"
#include "validate/fit/ranges.hpp"

namespace collsim::validate_command {
namespace {

const Parameter<double> tolerance{
    {.key = "--tolerance",
     .kind = Kind::share,
     .help = "Exits with status 1 if the median error is above this, such as 10%.",
     .min = "0"}};
const Parameter<std::string> output{
    {.key = "--output", .help = "A folder that keeps the comparison, for `collsim report`."}};

std::optional<ValidationFolder> claim_folder(const Settings& flags, const ScenarioAndLogs& input) {
  const std::optional<std::string> folder = flags.find(output);
  if (!folder) return std::nullopt;
  if (flags.given(sweep_flags::shard)) {
    flags.refuse(output,
                 "a folder holds a whole validation; keep each shard's --format csv instead");
  }
  std::string inputs = scenario_text(StoredInputs(input.scenario).with_copies(input.scenario, ""));
  for (const Measurement& run : input.measurements) {
    inputs += fmt::format("\n{} {}", run.setting(), run.time_us);
  }
  std::optional<ValidationFolder> claimed;
  claim_output_folder([&] { claimed.emplace(*folder, inputs); });
  return claimed;
}

Measurements part_of(const Measurements& all, const Shard& shard) {
  Measurements part;
  for (std::size_t i = shard.index; i < all.size(); i += shard.count) part.push_back(all[i]);
  if (part.empty()) {
    throw InputError("--shard",
                     fmt::format("there are only {} measurements; use fewer shards", all.size()));
  }
  return part;
}

std::vector<Prediction> predictions(const Settings& cluster, const Measurements& measurements,
                                    int workers) {
  ProgressMeter meter;
  const auto show = [&meter](std::size_t done, std::size_t all) {
    meter.show({done, all, static_cast<double>(done) / static_cast<double>(all)});
  };
  return Predictor{workers, show}(cluster, measurements);
}

Record record_of(const Settings& cluster, const Point& point, bool for_people) {
  const Measurement& run = point.measured;
  Record record{{"collective", std::string(name_of(run.collective))},
                {"algorithm", run.algorithm},
                {"nodes", std::int64_t{run.nodes}},
                {"ranks", std::int64_t{run.ranks}},
                {"size_bytes", run.size.count},
                {"measured_us", run.time_us},
                {"predicted_us", point.predicted_us}};
  const bool beyond = !extrapolation(cluster, run).empty();
  const double low_us = point.range > 0 ? point.predicted_us / point.range : 0;
  const double high_us = point.predicted_us * point.range;
  if (for_people) {
    record.emplace_back("error", fmt::format("{:+.1f}%", 100 * point.error()));
    if (point.range > 0) {
      record.emplace_back("80% range", fmt::format("{:.1f} to {:.1f}", low_us, high_us));
    }
    record.emplace_back("", std::string(beyond ? "*" : ""));
  } else {
    record.insert(
        record.end(),
        {{"error", point.error()}, {"extrapolated", beyond}, {"selected", point.selected}});
    if (point.range > 0) record.insert(record.end(), {{"low_us", low_us}, {"high_us", high_us}});
  }
  return record;
}

/// Empty if no point goes beyond the profile's own measurements.
std::vector<std::string> extrapolations(const Settings& cluster, const std::vector<Point>& points) {
  std::set<std::string> reasons;
  int count = 0;
  for (const Point& point : points) {
    const std::vector<std::string> beyond = extrapolation(cluster, point.measured);
    if (beyond.empty()) continue;
    ++count;
    reasons.insert(beyond.begin(), beyond.end());
  }
  if (count == 0) return {};
  return {fmt::format("Extrapolating for {} of {} points: the profile was not fitted to {}.", count,
                      points.size(), fmt::join(reasons, ", nor to "))};
}

std::string verdict_of(const Settings& cluster, const Health& health) {
  const char* yardstick = cluster.given(keys::calibration_points)
                              ? "the profile"
                              : "the scenario, which is not calibrated,";
  if (health.is_healthy && !health.is_conclusive) {
    return fmt::format("Inconclusive: the cluster is much faster than {} predicts.", yardstick);
  }
  return health.is_healthy
             ? fmt::format("Healthy: nothing is far slower than {} predicts.", yardstick)
             : fmt::format("Not healthy, if {} describes this cluster.", yardstick);
}

int run(const Arguments& arguments) {
  const ScenarioAndLogs input(arguments);
  const Settings& cluster = input.cluster;
  const std::optional<ValidationFolder> folder = claim_folder(arguments.flags, input);
  const RunOptions options = run_options(arguments.flags);
  const Measurements measurements = part_of(input.measurements, options.shard);
  std::vector<std::string> warnings;
  const auto ranges = Ranges::are_known(cluster) ? std::optional<Ranges>(cluster) : std::nullopt;
  std::vector<Point> points =
      compare(measurements, predictions(cluster, measurements, options.workers), warnings);
  if (ranges) ranges->add_to(points);
  if (cluster.text_of("host.preset") == "ideal" && !cluster.given(keys::calibration_points)) {
    warnings.emplace_back(
        "no real host is as fast as host.preset=ideal; choose a near preset for a health check");
  }
  for (const std::string& warning : warnings) warn(warning);

  const std::string format = arguments.flags[format_flag];
  const Errors errors(points);
  const Winners winners(points);
  const Health health = judge_health(cluster, points);
  const std::vector<std::string> beyond = extrapolations(cluster, points);
  const auto records = [&](bool for_people) {
    std::vector<Record> all;
    all.reserve(points.size());
    for (const Point& point : points) all.push_back(record_of(cluster, point, for_people));
    return all;
  };
  Record summary{{"median_error", errors.median},
                 {"p90_error", errors.p90},
                 {"winner_pairs", std::int64_t{winners.pairs}},
                 {"winners_right", std::int64_t{winners.right}},
                 {"healthy", health.is_healthy && health.is_conclusive},
                 {"verdict", verdict_of(cluster, health)}};
  const Coverage coverage(points);
  if (ranges) {
    summary.insert(summary.end(), {{"in_range", coverage.share}, {"range_width", coverage.width}});
  }
  const Remarks remarks{{"findings", health.findings}, {"extrapolation", beyond}};
  print_records(format, summary, "points", records(format == "table"), remarks);
  if (folder) {
    folder->store(std::filesystem::path(arguments.subject).stem(), summary, records(false),
                  remarks);
  }

  std::string words = fmt::format("Median error {}, 90th percentile {}, over {} points.\n",
                                  percent(errors.median), percent(errors.p90), points.size());
  if (ranges) {
    words +=
        fmt::format("The ranges hold {} of the measurements. Half reach {} or less either way.\n",
                    percent(coverage.share), percent(coverage.width));
  }
  if (winners.pairs > 0) {
    words +=
        fmt::format("The predicted winner is the measured one in {} of {} pairs of algorithms.\n",
                    winners.right, winners.pairs);
  }
  for (const std::string& line : beyond) words += "* " + line + "\n";
  words += verdict_of(cluster, health) + "\n";
  for (const std::string& finding : health.findings) words += "- " + finding + "\n";
  if (format == "table") fmt::print("\n{}", words);
  if (format == "csv") fmt::print(stderr, "{}", words);

  const std::optional<double> allowed = arguments.flags.find(tolerance);
  if (allowed && 2 * points.size() <= measurements.size()) {
    fmt::print(
        stderr,
        "error: only {} of {} measurements could be simulated, too few to vouch for their median\n",
        points.size(), measurements.size());
    return 1;
  }
  if (!allowed || errors.median <= *allowed) return 0;
  fmt::print(stderr, "error: the median error, {}, is above the tolerance of {}\n",
             percent(errors.median), percent(*allowed));
  return 1;
}

const Registered<Command> command{
    {.name = "validate",
     .help =
         "Compares predictions with measurements. With a preset and no fit, it is a health check.",
     .example = "profile.yaml all_reduce_16nodes.log --tolerance 10%",
     .subject = {"SCENARIO", "A YAML file, such as a calibrated profile.", true},
     .rest = {"LOGS", "Benchmark logs or measurement tables, and any key=value overrides.", true},
     .flags = with_log_flags(
         {&format_flag, &tolerance, &output, &sweep_flags::workers, &sweep_flags::shard}),
     .run = run}};

}  // namespace
}  // namespace collsim::validate_command
