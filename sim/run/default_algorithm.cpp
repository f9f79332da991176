#include "sim/run/default_algorithm.hpp"

#include "algorithms/checker/checker.hpp"

namespace collsim {

bool has_preset_algorithm(const Settings& settings) {
  return settings.assignments().contains(keys::algorithm.key) && !settings.given(keys::algorithm);
}

void replace_preset_algorithm(JobSpec& job, const HostSpec& host) {
  if (!has_preset_algorithm(job.settings)) return;
  const Choice preset = Choice::parse(job.settings[keys::algorithm]);
  const Group pair = Group::world(2, 1);
  const Machine machine{.host = host.costs};
  const auto fails = [&](Collective collective, bool on_cpu) {
    return (on_cpu && preset.has(&Algorithm::gpu_only)) ||
           preset.refusal({{.collective = collective}, &pair, &machine});
  };
  const Collective collective =
      job.is_collective() ? collective_named(job.kind()) : Collective::sendrecv;
  job.preset_algorithm_fails = fails(collective, !host.costs.has_gpus());
  if (job.is_collective()) return;
  const std::vector<JobGraph::Operation>& operations = job.graph()->operations;
  for (int index = 0; index < std::ssize(operations); ++index) {
    const JobGraph::Operation& operation = operations[index];
    if (operation.algorithm || !operation.collective) continue;
    if (fails(operation.is_one_way ? Collective::sendrecv : *operation.collective,
              operation.on_cpu))
      job.operations_left_to_auto.push_back(index);
  }
}

std::vector<int> operations_of_trace_beyond(const Choice& of_job, const JobGraph& trace) {
  const Group pair = Group::world(2, 1);
  const Machine machine = capable_machine(1);
  const auto lacks = [&](Collective collective) {
    const Algorithm& algorithm = *of_job.algorithm;
    if (!algorithm.methods.empty()) return algorithm.method(collective) == nullptr;
    // One that chooses among others has no methods of its own.
    return collective == Collective::barrier &&
           of_job.refusal({{.collective = collective}, &pair, &machine}).has_value();
  };
  std::vector<int> beyond;
  bool has_any = false;
  for (int index = 0; index < std::ssize(trace.operations); ++index) {
    const std::optional<Collective>& collective = trace.operations[index].collective;
    if (!collective) continue;
    if (lacks(*collective)) {
      beyond.push_back(index);
    } else {
      has_any = true;
    }
  }
  return has_any ? beyond : std::vector<int>{};
}

}  // namespace collsim
