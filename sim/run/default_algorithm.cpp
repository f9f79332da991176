#include "sim/run/default_algorithm.hpp"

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

}  // namespace collsim
