#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <set>

#include "cli/commands/logs.hpp"
#include "cli/commands/step_tables.hpp"
#include "cli/output/printer.hpp"
#include "cli/output/records.hpp"
#include "cli/sweeps/progress_meter.hpp"
#include "cli/sweeps/sweep_runner.hpp"
#include "common/base/text.hpp"
#include "common/config/calibration.hpp"
#include "study/store/stored_inputs.hpp"
#include "study/store/validation_folder.hpp"
#include "validate/comparison/errors.hpp"
#include "validate/fit/ranges.hpp"
#include "validate/health/health_json.hpp"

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
  for (const auto& run : input.runs) {
    if (const auto& failure = run->failure) inputs += "\n" + failure->text;
  }
  std::optional<ValidationFolder> claimed;
  claim_output_folder([&] { claimed.emplace(*folder, inputs); });
  return claimed;
}

Measurements part_of(const Measurements& all, const Shard& shard) {
  Measurements part;
  for (std::size_t i = shard.index; i < all.size(); i += shard.count) part.push_back(all[i]);
  if (part.empty() && !all.empty()) {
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
    record.emplace_back("source", run.file_and_line());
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

/// Without a prediction, a run that failed or had a single rank still says something of health.
std::vector<Point> points_of(const ScenarioAndLogs& input, const Measurements& measurements,
                             int workers) {
  const auto is_telling = [](const auto& run) {
    return run->failure || std::ranges::count(run->signs, Sign::Kind::without_mpi, &Sign::kind) > 0;
  };
  const bool has_nothing_to_compare =
      std::ranges::all_of(measurements, [](const Measurement& each) { return each.ranks == 1; });
  if (has_nothing_to_compare && std::ranges::any_of(input.runs, is_telling)) return {};
  std::vector<std::string> warnings;
  std::vector<Point> points =
      compare(measurements, predictions(input.cluster, measurements, workers), warnings);
  if (input.cluster.text_of("host.preset") == "ideal" &&
      !input.cluster.given(keys::calibration_points)) {
    warnings.emplace_back(
        "no real host is as fast as host.preset=ideal; choose a near preset for a health check");
  }
  std::ranges::for_each(warnings, warn);
  return points;
}

/// How close the predictions are, as fields and in words.
struct Accuracy {
  Accuracy(const std::vector<Point>& points, bool has_ranges) {
    if (points.empty()) {
      fields = {{"median_error", std::nullopt}, {"p90_error", std::nullopt}};
      return;
    }
    const Errors errors(points);
    const Winners winners(points);
    median = errors.median;
    fields = {{"median_error", errors.median},
              {"p90_error", errors.p90},
              {"winner_pairs", std::int64_t{winners.pairs}},
              {"winners_right", std::int64_t{winners.right}}};
    words = fmt::format("Median error {}, 90th percentile {}, over {} points.\n",
                        percent(errors.median), percent(errors.p90), points.size());
    if (has_ranges) {
      const Coverage coverage(points);
      fields.insert(fields.end(), {{"in_range", coverage.share}, {"range_width", coverage.width}});
      words +=
          fmt::format("The ranges hold {} of the measurements. Half reach {} or less either way.\n",
                      percent(coverage.share), percent(coverage.width));
    }
    if (winners.pairs > 0) {
      words +=
          fmt::format("The predicted winner is the measured one in {} of {} pairs of algorithms.\n",
                      winners.right, winners.pairs);
    }
  }

  double median = 0;
  Record fields;
  std::string words;
};

std::string bullets(const std::vector<std::string>& lines, std::size_t most) {
  std::string text;
  for (std::size_t i = 0; i < std::min(most, lines.size()); ++i) text += "- " + lines[i] + "\n";
  if (lines.size() <= most) return text;
  return text + fmt::format("- and {} more, which --format json lists\n", lines.size() - most);
}

/// A campaign's has to fit on a screen.
std::string health_text(const Health& health, bool is_campaign) {
  const std::size_t most = is_campaign ? 6 : SIZE_MAX;
  std::vector<std::string> suspects;
  suspects.reserve(health.suspects.size());
  for (const Suspect& each : health.suspects) suspects.push_back(each.name + ": " + each.reason);
  return health.verdict + "\n" +
         (suspects.empty() ? "" : "\nSuspects:\n" + bullets(suspects, most) + "\nFindings:\n") +
         bullets(health.findings, most);
}

std::string census_of(const Health& health) {
  std::set<std::string> hosts;
  std::map<std::string, int> statuses;
  for (const RunResult& each : health.runs) {
    hosts.insert(each.run->hosts.begin(), each.run->hosts.end());
    ++statuses[each.status];
  }
  std::vector<std::string> counts;
  for (const char* status : {"ok", "slow", "failed", "wrong", "unchecked"}) {
    if (statuses.contains(status)) counts.push_back(fmt::format("{} {}", statuses[status], status));
  }
  return fmt::format("{}{}: {}.\n", counted(health.runs.size(), "run"),
                     hosts.empty() ? "" : " on " + counted(hosts.size(), "host"), join(counts));
}

int status_for(std::optional<double> allowed, double median, std::size_t points,
               std::size_t measurements) {
  if (allowed && 2 * points <= measurements) {
    fmt::print(
        stderr,
        "error: only {} of {} measurements could be simulated, too few to vouch for their median\n",
        points, measurements);
    return 1;
  }
  if (!allowed || median <= *allowed) return 0;
  fmt::print(stderr, "error: the median error, {}, is above the tolerance of {}\n", percent(median),
             percent(*allowed));
  return 1;
}

int run(const Arguments& arguments) {
  if (names_step_table(arguments)) {
    return validate_step_tables(arguments, arguments.flags.find(tolerance),
                                arguments.flags.find(output));
  }
  const ScenarioAndLogs input(arguments, ScenarioAndLogs::FailedRuns::kept);
  const Settings& cluster = input.cluster;
  const std::optional<ValidationFolder> folder = claim_folder(arguments.flags, input);
  const RunOptions options = run_options(arguments.flags);
  const Measurements measurements = part_of(input.measurements, options.shard);
  const auto ranges = Ranges::are_known(cluster) ? std::optional<Ranges>(cluster) : std::nullopt;
  std::vector<Point> points = points_of(input, measurements, options.workers);
  if (ranges && !points.empty()) ranges->add_to(points);

  const std::string format = arguments.flags[format_flag];
  const Accuracy accuracy(points, ranges.has_value());
  const Health health = judge_health(cluster, points, input.runs);
  const std::vector<std::string> beyond = extrapolations(cluster, points);
  const auto records = [&](bool for_people) {
    std::vector<Record> all;
    all.reserve(points.size());
    for (const Point& point : points) all.push_back(record_of(cluster, point, for_people));
    return all;
  };
  if (folder || format == "json") {
    Record summary = accuracy.fields;
    summary.insert(summary.end(), {{"healthy", health.is_healthy && health.is_conclusive},
                                   {"verdict", health.verdict}});
    Json json = records_json(summary, "points", records(false),
                             {{"findings", health.findings}, {"extrapolation", beyond}});
    json.update(to_json(health));
    if (format == "json") fmt::print("{}\n", json_text(json, 2));
    if (folder) folder->store(std::filesystem::path(arguments.subject).stem(), std::move(json));
  }

  std::string errors = accuracy.words;
  for (const std::string& line : beyond) errors += "* " + line + "\n";
  constexpr std::size_t most_runs_to_list = 20;
  const bool is_campaign = input.has_folder || input.runs.size() > most_runs_to_list;
  if (format == "csv") {
    print_records(format, {}, "points", records(false));
    fmt::print(stderr, "{}{}", errors, health_text(health, is_campaign));
  } else if (format == "table" && is_campaign) {
    fmt::print(
        "{}\n{}{}--format csv lists every point, and {}`collsim report {}` draws the hosts' "
        "matrix.\n",
        health_text(health, true), census_of(health), errors, folder ? "" : "after --output DIR, ",
        arguments.flags.find(output).value_or("DIR"));
  } else if (format == "table") {
    if (!points.empty()) print_records(format, {}, "points", records(true));
    fmt::print("{}{}{}", points.empty() ? "" : "\n", errors, health_text(health, false));
  }
  return status_for(arguments.flags.find(tolerance), accuracy.median, points.size(),
                    measurements.size());
}

const Registered<Command> command{
    {.name = "validate",
     .help =
         "Compares predictions with measurements. With a preset and no fit, it is a health check.",
     .example = "profile.yaml all_reduce_16nodes.log --tolerance 10%",
     .subject = {"SCENARIO", "A YAML file, such as a calibrated profile.", true},
     .rest =
         {"LOGS",
          "Benchmark logs, folders of them, tables of calls or steps, and any key=value overrides.",
          true},
     .flags = with_log_flags(
         {&format_flag, &tolerance, &output, &sweep_flags::workers, &sweep_flags::shard}),
     .run = run}};

}  // namespace
}  // namespace collsim::validate_command
