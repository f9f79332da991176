#include "sim/importers/workloads/workload.hpp"

#include <fmt/format.h>

#include "common/job/training_keys.hpp"
#include "sim/importers/training/step.hpp"
#include "sim/importers/workloads/step_builder.hpp"

namespace collsim {
namespace {

/// Refuses the keys of the form that is not in use.
void require_one_form(const Settings& settings, bool is_long) {
  namespace own = keys::workload;
  for (const auto& [key, assignment] : settings.assignments()) {
    if (!key.starts_with("workload.") || key == own::jitter.key || key == own::slow_ranks.key ||
        key == own::slow_factor.key || key == own::exact.key || key == own::most_doubt.key ||
        key == own::most_messages.key) {
      continue;
    }
    if ((key.starts_with("workload.operations.") || key == own::passes.key) == is_long) continue;
    throw InputError(assignment.origin,
                     fmt::format("{}: it belongs to the {}; use one form", key,
                                 is_long ? "short form, and this workload lists its operations"
                                         : "long form, and this workload describes a model"));
  }
}

}  // namespace

std::optional<std::int64_t> ranks_of_model(const Settings& settings) {
  namespace own = keys::workload;
  if (!settings.given(own::data)) return std::nullopt;
  std::int64_t ranks = settings[own::data];
  for (const Key<std::int64_t>* each : {&own::tensor, &own::context, &own::pipeline}) {
    // Far above any job's ranks, and far from overflow.
    ranks = std::min(ranks * settings.find(*each).value_or(1), std::int64_t{1} << 40);
  }
  return ranks;
}

std::vector<double> slowness_of(const Settings& settings, int ranks) {
  namespace own = keys::workload;
  std::vector<double> slowness(ranks, 1);
  if (settings.given(own::slow_factor) && !settings.given(own::slow_ranks)) {
    settings.refuse(own::slow_factor, "no rank is slow; add workload.slow_ranks, such as [0]");
  }
  for (const int rank : listed_ranks(settings, own::slow_ranks, ranks)) {
    slowness[rank] = settings[own::slow_factor];
  }
  return slowness;
}

JobGraph read_workload(const Settings& settings, int ranks, const HostSpec& host) {
  namespace own = keys::workload;
  const bool is_long = has_section(settings, "workload.operations");
  if (!is_long && !has_section(settings, "workload.model")) {
    throw InputError(settings.assignments().lower_bound("workload.")->second.origin,
                     "workload: it has nothing to run; add workload.operations, or "
                     "workload.model, such as {parameters: 7B} or {config: config.json}");
  }
  require_one_form(settings, is_long);
  JobGraph graph =
      is_long ? read_long_form(settings, ranks, host) : training::read_step(settings, ranks, host);

  graph.jitter = settings.find(own::jitter).value_or(0);
  if (graph.jitter > 0) graph.facts.push_back(fmt::format("{:g}% jitter", 100 * graph.jitter));
  graph.slowness = slowness_of(settings, ranks);
  if (const auto slow = static_cast<std::size_t>(ranks - std::ranges::count(graph.slowness, 1.0))) {
    graph.facts.push_back(
        fmt::format("{} {:g} times as slow", counted(slow, "rank"), settings[own::slow_factor]));
  }
  return graph;
}

}  // namespace collsim
