#include "sim/jobs/default_algorithm.hpp"

namespace collsim {

bool has_preset_algorithm(const Settings& settings) {
  return settings.assignments().contains(keys::algorithm.key) && !settings.given(keys::algorithm);
}

void replace_preset_algorithm(JobPlan& job, const HostSpec& host) {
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
  if (!job.program) return;
  for (Program::Operation& operation : job.program->operations) {
    if (operation.algorithm || !operation.collective) continue;
    if (fails(operation.is_one_way ? Collective::sendrecv : *operation.collective,
              operation.on_cpu))
      operation.algorithm = Choice::of(keys::algorithm.fallback);
  }
}

}  // namespace collsim
