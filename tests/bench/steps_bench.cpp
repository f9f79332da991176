// Training steps against measured ones, and the time to rank layouts, on one core. It prints the
// figures of docs/validation-steps.md, and exits 1 if a target is missed.
//
//     bench-steps accuracy MEASUREMENTS [SET...]
//     bench-steps layouts PATH_OF_OLD_COLLSIM

#include <algorithm>

#include "common/base/random.hpp"
#include "common/job/training_keys.hpp"
#include "common/scenario.hpp"
#include "sim/importers/training/memory.hpp"
#include "tests/bench/measure.hpp"
#include "tests/support/simulate.hpp"
#include "validate/steps/step_calibration.hpp"

namespace collsim::steps {
namespace {

using Steps = std::vector<MeasuredStep>;

struct DataSet {
  std::string name;
  std::string folder;
  std::string preset;
  bool (*takes)(const MeasuredStep& step);
  /// In percent, or 0.
  double target;
  double target_of_preset = 0;
  /// What its source says of the framework. A set with this repeats another, and counts for no
  /// target.
  Overrides stated{};
};

bool is_on_a100(const MeasuredStep& step) {
  return step.gpu.starts_with("A100");
}

bool is_trusted(const MeasuredStep& step) {
  return step.keys[keys::workload::pipeline] == 1 && step.keys[keys::workload::tensor] <= 8;
}

const std::vector<DataSet> data_sets{
    {"megatron-a100", "megatron", "dgx-a100", is_on_a100, 4, 12},
    {"megatron-h100", "megatron", "dgx-h100",
     [](const MeasuredStep& step) { return !is_on_a100(step); }, 0},
    {"llm-foundry-a100", "llm-foundry", "dgx-a100", is_on_a100, 6},
    {"llm-foundry-h100", "llm-foundry", "dgx-h100",
     [](const MeasuredStep& step) {
       return !is_on_a100(step) && step.keys[keys::workload::precision] != "fp8";
     },
     8},
    {"vtrain", "vtrain", "dgx-a100", is_on_a100, 12},
    {"ultrascale", "ultrascale", "aws-p5", is_trusted, 12},
    {"ultrascale-stated",
     "ultrascale",
     "aws-p5",
     is_trusted,
     0,
     0,
     {"host.training.late_allreduce=true"}}};

Cluster cluster_with(const std::string& preset, const Overrides& stated = {}) {
  return {make_scenario(stated + Overrides{"host.preset=" + preset,
                                           "fabric={topology: rail, routing: adaptive}"})
              .point(0),
          Choice::of("nccl")};
}

Steps read_set(const std::string& measurements, const std::string& folder) {
  std::vector<std::string> warnings;
  return read_step_table(fmt::format("{}/training-steps/{}/steps.csv", measurements, folder),
                         warnings);
}

/// Rows on equally many GPUs come in a seeded random order.
void sort_by_gpus(Steps& steps) {
  Random random(Seed{}.child("steps"));
  for (std::size_t index = steps.size(); index > 1; --index) {
    std::swap(steps[index - 1],
              steps[static_cast<std::size_t>(random.uniform() * static_cast<double>(index))]);
  }
  std::ranges::stable_sort(steps, {}, &MeasuredStep::gpus);
}

/// Returns the errors of all its rows under the profile.
StepErrors measure_set(const DataSet& set, Steps steps, Targets& targets) {
  std::erase_if(steps, std::not_fn(set.takes));
  sort_by_gpus(steps);
  const Cluster cluster = cluster_with(set.preset, set.stated);
  const std::size_t fifth = steps.size() / 5;
  std::vector<std::string> warnings;
  const StepErrors preset(predict(cluster, steps, 1, warnings));
  StepCalibration fitted = calibrate_steps(cluster, std::span(steps).first(fifth), 1,
                                           [](const std::string& /*line*/) {});
  const std::vector<StepPoint> rest = predict({fitted.calibration.profile, cluster.algorithm},
                                              std::span(steps).subspan(fifth), 1, warnings);
  const StepErrors held_out(rest);
  fitted.after.insert(fitted.after.end(), rest.begin(), rest.end());
  const StepErrors all(fitted.after);

  fmt::print(
      "\n{}: {} + {} rows; preset {:.1f}%, {:.1f}%; calibrated {:.1f}%, {:.1f}%; groups {} of {}, "
      "preset {}\n",
      set.name, fifth, rest.size(), 100 * preset.median, 100 * preset.p90, 100 * held_out.median,
      100 * held_out.p90, all.groups_right, all.groups, preset.groups_right);
  for (const Finding& finding : fitted.calibration.findings)
    fmt::print("  {}={}\n", finding.key, to_text(finding.value.value_or("")));
  std::ranges::copy(fitted.calibration.warnings, std::back_inserter(warnings));
  for (const std::string& warning : warnings) fmt::print("  {}\n", warning);
  if (set.target > 0) targets.at_most("median error, %", 100 * held_out.median, set.target);
  if (set.target_of_preset > 0)
    targets.at_most("median error of the preset, %", 100 * preset.median, set.target_of_preset);
  if (preset.memory_median && held_out.memory_median) {
    targets.at_most("median error of memory, preset, %", 100 * *preset.memory_median, 15);
    targets.at_most("median error of memory, calibrated, %", 100 * *held_out.memory_median, 15);
  }
  std::fflush(stdout);
  return all;
}

/// Of all runs, trusted or not.
void measure_fitting(const std::string& measurements, Targets& targets) {
  int runs = 0;
  int refused = 0;
  int impossible = 0;
  const Cluster cluster = cluster_with("dgx-h100");
  for (const char* folder : {"megatron", "llm-foundry", "vtrain", "ultrascale"}) {
    for (const MeasuredStep& step : read_set(measurements, folder)) {
      Settings settings = settings_for(cluster.settings, step);
      if (step.gpu.ends_with("40GB")) settings.set(keys::gpu_memory.key, {Bytes{40LL << 30}, {}});
      ++runs;
      try {
        training::Setup setup(settings, step.gpus, HostSpec(settings));
        if (training::fit_into_memory(settings, setup).refusal) ++refused;
      } catch (const Conflict&) {
        ++impossible;  // such as more stages than layers
      }
    }
  }
  fmt::print("{} runs have a layout that is refused for another reason\n", impossible);
  targets.at_most(fmt::format("{} of {} runs are said not to fit, %", refused, runs),
                  100.0 * refused / runs, 2);
}

void measure_accuracy(const std::string& measurements, const Overrides& wanted, Targets& targets) {
  measure_fitting(measurements, targets);
  int groups = 0;
  int right = 0;
  for (const DataSet& set : data_sets) {
    if (!wanted.empty() && std::ranges::count(wanted, set.name) == 0) continue;
    const StepErrors errors = measure_set(set, read_set(measurements, set.folder), targets);
    if (!set.stated.empty()) continue;
    groups += errors.groups;
    right += errors.groups_right;
  }
  if (groups == 0) return;
  targets.at_least(
      fmt::format("the first layout is near the fastest in {} of {} groups, %", right, groups),
      100.0 * right / groups, 80);
}

void measure_layouts(const std::string& old_program, Targets& targets) {
  // The old release's llama-70b.yaml.
  const Finished old = measure(
      {"fabric={topology: rail, hosts: 64, bandwidth: 400Gbps, latency: 1us, routing: adaptive}",
       "host.preset=dgx-h100", "job.algorithm=nccl",
       "workload.model={parameters: 70B, layers: 80, hidden: 8192, sequence: 8192}",
       "workload.parallelism={tensor: 8, pipeline: 4}",
       "workload={batch: 512, bucket: 160MB, sharded_optimizer: true, jitter: 1%}"},
      old_program);
  const Overrides ranking{"layouts", COLLSIM_SOURCE_DIR "/scenarios/workloads/llama-70b.yaml",
                          "-j1"};
  for (const char* zero : {"workload.zero=1", "workload.zero=0,1,2,3"}) {
    const Finished now = run_collsim(ranking + Overrides{zero});
    targets.at_most(fmt::format("{}: exit status", zero), now.status, 0);
    targets.at_most(
        fmt::format("{:.1f} CPU s, in old runs of {:.1f} s", now.cpu_seconds, old.cpu_seconds),
        now.cpu_seconds / old.cpu_seconds, 10);
  }
}

}  // namespace
}  // namespace collsim::steps

int main(int count, char** arguments) try {
  const std::string part = count > 2 ? arguments[1] : "";
  collsim::Targets targets;
  if (part == "accuracy") {
    collsim::steps::measure_accuracy(arguments[2], {arguments + 3, arguments + count}, targets);
  } else if (part == "layouts") {
    collsim::steps::measure_layouts(arguments[2], targets);
  } else {
    std::puts("usage: bench-steps accuracy MEASUREMENTS [SET...] | layouts PATH_OF_OLD_COLLSIM");
    return 2;
  }
  return targets.status();
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
