#include "cli/commands/step_tables.hpp"

#include <fmt/format.h>

#include <set>

#include "cli/commands/logs.hpp"
#include "cli/output/records.hpp"
#include "cli/sweeps/progress_meter.hpp"
#include "cli/sweeps/sweep_runner.hpp"
#include "common/base/text.hpp"
#include "common/job/training_keys.hpp"
#include "study/store/files.hpp"
#include "study/store/stored_inputs.hpp"
#include "study/store/validation_folder.hpp"
#include "validate/comparison/errors.hpp"

namespace collsim {
namespace step_tables {
namespace {

using steps::MeasuredStep;
using steps::StepPoint;

struct ScenarioAndSteps {
  explicit ScenarioAndSteps(const Arguments& arguments)
      : scenario(load_scenario(arguments.subject, operands(arguments, true))),
        cluster{cluster_of(scenario), {}} {
    const Settings& settings = cluster.settings;
    if (has_section(settings, "jobs") || has_section(settings, "workload.operations") ||
        settings.given(keys::trace)) {
      throw InputError(scenario.source(),
                       "a table of steps brings its own jobs; give a scenario without jobs, "
                       "operations or a trace");
    }
    const std::vector<Assignment> algorithms = scenario.list(keys::algorithm, settings);
    cluster.algorithm = Choice::parse(to_text(algorithms.front().value));
    std::vector<std::string> warnings;
    if (algorithms.size() > 1)
      warnings.push_back("the steps run with the first job.algorithm, " + cluster.algorithm.text());
    for (const Declaration* flag : with_log_flags({})) {
      if (arguments.flags.given(*flag))
        warnings.push_back(flag->key + " has no effect on a table of steps");
    }
    for (const std::string& file : operands(arguments, false)) {
      std::ranges::move(steps::read_step_table(file, warnings), std::back_inserter(measured));
    }
    std::set<std::string> labels;
    for (const MeasuredStep& step : measured) labels.insert(step.gpu);
    labels.erase("");
    if (labels.size() > 1) {
      warnings.push_back(
          fmt::format("the steps ran on {}, but all are simulated on the scenario's GPU; give each "
                      "kind its own table",
                      join({labels.begin(), labels.end()})));
    }
    if (settings.text_of("host.gpu") == "none")
      warnings.emplace_back("the scenario's hosts have no GPUs; choose a near host.preset");
    std::ranges::for_each(warnings, warn);
  }

  Scenario scenario;
  steps::Cluster cluster;
  std::vector<MeasuredStep> measured;
};

/// The keys that differ from plain data parallelism.
std::string layout_of(const MeasuredStep& step) {
  namespace key = keys::workload;
  std::vector<std::string> words;
  for (const Declaration* each : std::initializer_list<const Declaration*>{
           &key::tensor, &key::context, &key::pipeline, &key::virtual_stages, &key::expert,
           &key::batch, &key::micro_batch, &key::zero, &key::recompute}) {
    const std::string text = step.keys.given(*each) ? step.keys.text_of(each->key) : "";
    if (text.empty() || text == "none" || text == (each == &key::zero ? "0" : "1")) continue;
    words.push_back(each->key.substr(each->key.rfind('.') + 1) + "=" + text);
  }
  return join(words, " ");
}

Record record_of(const StepPoint& point, bool for_people) {
  const MeasuredStep& step = *point.measured;
  const Row& row = point.row;
  const auto gib = [](std::optional<double> bytes) {
    return bytes ? std::optional<Value>(*bytes / (1 << 30)) : std::nullopt;
  };
  if (for_people) {
    const std::string doubt = doubt_text(row);
    return {{"source", std::filesystem::path(step.source).filename().string()},
            {"model", step.model},
            {"gpus", std::int64_t{step.gpus}},
            {"measured_ms", step.time_us / 1e3},
            {"predicted_ms", point.predicted_us / 1e3},
            {"error", fmt::format("{:+.1f}%", 100 * point.error())},
            {"measured_GiB", gib(step.peak_memory_bytes)},
            {"predicted_GiB", gib(Bytes{row.peak_memory_bytes.value_or(0)}.real())},
            {"layout", layout_of(step) + (point.fits ? "" : " (does not fit)") +
                           (doubt.empty() ? "" : " (" + doubt + ")")}};
  }
  return {{"source", step.source},
          {"collective", row.collective},
          {"algorithm", row.algorithm},
          {"nodes", row.nodes},
          {"ranks", row.ranks},
          {"size_bytes", row.size_bytes},
          {"model", step.model},
          {"gpu", step.gpu},
          {"layout", layout_of(step)},
          {"measured_us", step.time_us},
          {"predicted_us", point.predicted_us},
          {"error", point.error()},
          {"mfu", row.mfu},
          {"tokens_per_s", row.tokens_per_s},
          {"measured_memory_bytes", step.peak_memory_bytes},
          {"peak_memory_bytes", row.peak_memory_bytes},
          {"fits", point.fits},
          {"to_fit", row.to_fit},
          {"bottleneck", row.bottleneck},
          {"doubt_us", row.doubt_us}};
}

std::string summary_text(const steps::StepErrors& errors, std::size_t points) {
  std::string text =
      fmt::format("Median error {}, 90th percentile {}, over {}.\n", percent(errors.median),
                  percent(errors.p90), counted(points, "step"));
  if (errors.memory_median)
    text += fmt::format("The median error of peak memory is {}.\n", percent(*errors.memory_median));
  if (errors.not_fitting > 0) {
    text += fmt::format("{} would not fit in host.gpu_memory by our count.\n",
                        counted(errors.not_fitting, "step"));
  }
  if (errors.groups > 0) {
    text += fmt::format(
        "The layout that is ranked first is within 5% of the fastest in {} of {} of one model and "
        "batch on the same GPUs.\n",
        errors.groups_right, counted(errors.groups, "group"));
  }
  return text;
}

std::vector<MeasuredStep> part_of(const std::vector<MeasuredStep>& all, const Shard& shard) {
  std::vector<MeasuredStep> part;
  for (std::size_t i = shard.index; i < all.size(); i += shard.count) part.push_back(all[i]);
  if (part.empty())
    throw InputError("--shard",
                     fmt::format("there are only {} steps; use fewer shards", all.size()));
  return part;
}

std::optional<ValidationFolder> claim_folder(const std::string& path, const ScenarioAndSteps& input,
                                             const Shard& shard) {
  if (shard.count > 1)
    throw InputError("--output",
                     "a folder holds a whole validation; keep each shard's --format csv instead");
  std::string inputs = scenario_text(StoredInputs(input.scenario).with_copies(input.scenario, ""));
  for (const MeasuredStep& step : input.measured) {
    inputs += fmt::format("\n{} {} {} {}", step.model, step.gpus, layout_of(step), step.time_us);
  }
  std::optional<ValidationFolder> claimed;
  claim_output_folder([&] { claimed.emplace(path, inputs); });
  return claimed;
}

}  // namespace
}  // namespace step_tables

bool names_step_table(const Arguments& arguments) {
  return std::ranges::any_of(operands(arguments, false), steps::is_step_table);
}

int validate_step_tables(const Arguments& arguments, std::optional<double> tolerance,
                         const std::optional<std::string>& folder) {
  const step_tables::ScenarioAndSteps input(arguments);
  const RunOptions options = run_options(arguments.flags);
  const auto stored =
      folder ? step_tables::claim_folder(*folder, input, options.shard) : std::nullopt;
  const std::vector<steps::MeasuredStep> measured =
      step_tables::part_of(input.measured, options.shard);
  std::vector<std::string> warnings;
  ProgressMeter meter;
  const std::vector<steps::StepPoint> points =
      steps::predict(input.cluster, measured, options.workers, warnings, [&](std::size_t done) {
        meter.show({done, measured.size(),
                    static_cast<double>(done) / static_cast<double>(measured.size())});
      });
  meter.clear();
  std::ranges::for_each(warnings, warn);

  const steps::StepErrors errors(points);
  // Frameworks differ by as much as a sick cluster does, so steps alone cannot show health.
  const std::string verdict = fmt::format(
      "The median step takes {:.2f} times as long as predicted. Only benchmark logs can show "
      "whether the cluster is healthy.",
      errors.slowdown);
  const Record summary{{"median_error", errors.median},
                       {"p90_error", errors.p90},
                       {"memory_median_error", errors.memory_median},
                       {"not_fitting", std::int64_t{errors.not_fitting}},
                       {"layout_groups", std::int64_t{errors.groups}},
                       {"layout_groups_right", std::int64_t{errors.groups_right}},
                       {"healthy", false},
                       {"verdict", verdict}};
  const Remarks remarks{{"findings", {}}, {"suspects", {}}};
  const auto records = [&](bool for_people) {
    std::vector<Record> all;
    all.reserve(points.size());
    for (const steps::StepPoint& point : points)
      all.push_back(step_tables::record_of(point, for_people));
    return all;
  };
  const std::string format = arguments.flags[format_flag];
  print_records(format, summary, "points", records(format == "table"), remarks);
  if (stored)
    stored->store(std::filesystem::path(arguments.subject).stem(), summary, records(false),
                  remarks);
  const std::string words = step_tables::summary_text(errors, points.size()) + verdict + "\n";
  if (format == "table") fmt::print("\n{}", words);
  if (format == "csv") fmt::print(stderr, "{}", words);

  if (tolerance && 2 * points.size() <= measured.size()) {
    throw RunError(
        fmt::format("only {} of {} steps could be simulated, too few to vouch for their median",
                    points.size(), measured.size()));
  }
  if (tolerance && errors.median > *tolerance) {
    throw RunError(fmt::format("the median error, {}, is above the tolerance of {}",
                               percent(errors.median), percent(*tolerance)));
  }
  return 0;
}

std::pair<Calibration, FitErrors> calibrate_on_step_tables(
    const Arguments& arguments, const std::function<std::filesystem::path()>& profile_file) {
  const step_tables::ScenarioAndSteps input(arguments);
  note_inputs_of(input.scenario);
  const std::filesystem::path file = profile_file();
  const steps::StepCalibration fitted = steps::calibrate_steps(
      input.cluster, input.measured, run_options(arguments.flags).workers,
      [](const std::string& line) { fmt::print(stderr, "calibrate: {}\n", line); });
  std::ranges::for_each(fitted.calibration.warnings, warn);
  write_whole_file(file, profile_text(fitted.calibration, input.scenario));
  const steps::StepErrors errors(fitted.after);
  return {
      fitted.calibration,
      {fitted.after.size(), steps::StepErrors(fitted.before).median, errors.median, errors.p90}};
}

}  // namespace collsim
