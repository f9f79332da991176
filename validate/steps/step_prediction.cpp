#include "validate/steps/step_prediction.hpp"

#include <fmt/format.h>

#include <cmath>

#include "common/base/text.hpp"
#include "common/job/training_keys.hpp"
#include "common/results/json.hpp"
#include "sim/importers/training/gpu.hpp"
#include "sim/run/job_mix.hpp"
#include "study/workers/worker_pool.hpp"
#include "validate/comparison/errors.hpp"

namespace collsim::steps {
namespace {

/// A row that is ok and has a reason is of a step that does not fit.
Row simulate_step(const Cluster& cluster, const MeasuredStep& step) try {
  Settings settings = settings_for(cluster.settings, step);
  Row row = simulate(Experiment(settings), {cluster.algorithm, {}}).row;
  const std::optional<Bytes> room = training::Gpu(settings, HostSpec(settings)).memory;
  const Bytes needed{row.peak_memory_bytes.value_or(0)};
  if (!room || needed <= *room) return row;
  settings.set(keys::gpu_memory.key, {needed + Bytes{1}, step.source});
  Row roomy = simulate(Experiment(settings), {cluster.algorithm, {}}).row;
  if (roomy.status == status::ok) roomy.reason = row.reason;
  return roomy;
} catch (const Conflict& conflict) {
  Row row;
  row.status = status::inapplicable;
  row.reason = conflict.cause();
  return row;
}

std::string group_of(const MeasuredStep& step) {
  std::string name = fmt::format("{} {} {}", step.model, step.gpu, step.gpus);
  for (const auto& [key, assignment] : step.keys.assignments()) {
    if (key.starts_with("workload.model.") || key == keys::workload::batch.key ||
        key == keys::workload::precision.key) {
      name += fmt::format(" {}={}", key, to_text(assignment.value));
    }
  }
  return name;
}

}  // namespace

std::vector<StepPoint> predict(const Cluster& cluster, std::span<const MeasuredStep> steps,
                               int workers, std::vector<std::string>& warnings,
                               const std::function<void(std::size_t done)>& progress) {
  std::vector<StepPoint> points;
  std::map<std::string, std::vector<Origin>> left_out;
  run_in_workers(
      steps.size(), workers,
      [&](std::size_t index) { return encode_result({simulate_step(cluster, steps[index])}); },
      [&](std::size_t index, const WorkerResult& result) {
        const MeasuredStep& step = steps[index];
        if (!result.succeeded) throw RunError(fmt::format("{}: {}", step.source, result.text));
        const Row row = decode_result(result.text).row;
        if (row.status == status::ok) {
          points.push_back({&step, row.time_us.value_or(0), row.reason.empty(), row});
        } else {
          left_out[row.reason].push_back(step.source);
        }
        if (progress) progress(index + 1);
      });
  std::vector<std::string> lines;
  lines.reserve(left_out.size());
  for (const auto& [reason, sources] : left_out) {
    lines.push_back(fmt::format("{} left out, from {} on: {}", counted(sources.size(), "step"),
                                sources.front(), reason));
  }
  if (points.empty()) throw InputError("nothing to compare; " + join(lines, "; "));
  warnings.insert(warnings.end(), lines.begin(), lines.end());
  return points;
}

StepErrors::StepErrors(std::span<const StepPoint> points) {
  std::vector<double> errors;
  std::vector<double> slowdowns;
  std::vector<double> memory_errors;
  std::map<std::string, std::vector<const StepPoint*>> by_group;
  for (const StepPoint& point : points) {
    errors.push_back(std::abs(point.error()));
    slowdowns.push_back(point.measured->time_us / point.predicted_us);
    if (const std::optional<double> bytes = point.measured->peak_memory_bytes) {
      memory_errors.push_back(
          std::abs((Bytes{point.row.peak_memory_bytes.value_or(0)}.real() / *bytes) - 1));
    }
    if (!point.fits) ++not_fitting;
    by_group[group_of(*point.measured)].push_back(&point);
  }
  median = percentile(errors, 0.5);
  p90 = percentile(errors, 0.9);
  slowdown = percentile(slowdowns, 0.5);
  if (!memory_errors.empty()) memory_median = percentile(memory_errors, 0.5);
  const auto measured_us = [](const StepPoint* point) { return point->measured->time_us; };
  const auto rank = [](const StepPoint* point) {
    return std::pair(!point->fits, point->predicted_us);
  };
  for (const auto& [name, group] : by_group) {
    if (group.size() < 2) continue;
    constexpr double near = 1.05;
    ++groups;
    if (measured_us(std::ranges::min(group, {}, rank)) <=
        near * measured_us(std::ranges::min(group, {}, measured_us)))
      ++groups_right;
  }
}

}  // namespace collsim::steps
