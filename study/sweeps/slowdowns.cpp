#include "study/sweeps/slowdowns.hpp"

#include "common/results/json.hpp"
#include "study/workers/worker_pool.hpp"

namespace collsim {

std::vector<Result> simulate_with_slowdowns(const Experiment& experiment, const Trial& trial,
                                            const std::vector<std::size_t>& jobs,
                                            const Recording& recording) {
  SharedRun run(experiment, trial);
  std::vector<Row::Real> totals_alone(jobs.size());
  WorkerPool{jobs.size(), [&](std::size_t task) { return encode_result(run.alone(jobs[task])); },
             [&](std::size_t task, const WorkerResult& result) {
               if (!result.succeeded) throw RunError("running alone, " + result.text);
               totals_alone[task] = decode_result(result.text).row.total_us;
             }}
      .run(1, limits_left_to_this_worker());
  std::vector<Result> results = run.together(jobs, recording);
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    Row& row = results[index].row;
    const Row::Real& alone = totals_alone[index];
    if (!alone || !row.total_us) continue;
    row.alone_us = alone;
    row.slowdown = *alone > 0 ? *row.total_us / *alone : 1;
  }
  return results;
}

}  // namespace collsim
