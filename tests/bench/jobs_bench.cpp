// The jobs that people bring, on one core, beside release 0.1.0. Exits 1 if a target is missed.
//
//     bench-jobs PATH_OF_OLD_COLLSIM [awkward] [JOB...]
//
// `awkward` changes every job's sizes and counts to ones that nothing divides.

#include <algorithm>

#include "tests/bench/measure.hpp"
#include "tests/support/simulate.hpp"

namespace collsim {
namespace {

struct Case {
  std::string name;
  Overrides job;
  Overrides awkward;
  /// At least so many times faster than the old build on `baseline`, or else on this job.
  double speed_up;
  std::string baseline{};
  double most_gib = 0;
};

std::vector<Case> cases() {
  const Overrides rails{"host.preset=dgx-h100", "fabric.topology=rail", "fabric.routing=adaptive",
                        "fabric.bandwidth=400Gbps", "job.algorithm=nccl"};
  const Overrides sweep{"fabric.hosts=64", "job.algorithm=nccl",
                        "job.size={from: 8B, to: 8GiB, factor: 2}"};
  const Overrides odd_sweep{"fabric.hosts=61", "job.size={from: 12B, to: 7GiB, factor: 2}"};
  const Overrides levels{"host.preset=dgx-h100",       "fabric.topology=fat-tree",
                         "fabric.routing=spray",       "fabric.bandwidth=400Gbps",
                         "job.algorithm=hierarchical", "job.size=1GiB"};
  return {
      {"8b",
       rails +
           Overrides{"fabric.hosts=8", "workload.sharded_optimizer=true",
                     "workload.model={parameters: 8B, layers: 32, hidden: 4096, sequence: 8192}"},
       {"fabric.hosts=7", "workload.model.parameters=8.03B", "workload.bucket=26000044"},
       200},
      {"allgather",
       rails + Overrides{"fabric.hosts=128", "job.collective=allgather", "job.size=8GiB"},
       {"fabric.hosts=127", "job.size=8500000012"},
       100},
      {"alltoall",
       rails + Overrides{"fabric.hosts=128", "job.collective=alltoall", "job.size=1GiB"},
       {"fabric.hosts=127", "job.size=1000000012"},
       20},
      {"70b",
       rails +
           Overrides{"fabric={hosts: 64, latency: 1us}",
                     "workload={batch: 512, bucket: 160MB, sharded_optimizer: true, jitter: 1%}",
                     "workload.model={parameters: 70B, layers: 80, hidden: 8192, sequence: 8192}",
                     "workload.parallelism={tensor: 8, pipeline: 4}"},
       {"fabric.hosts=65", "workload.parallelism.pipeline=5", "workload.batch=481",
        "workload.model.sequence=8000", "workload.bucket=157000004"},
       20},
      {"a100-sweep",
       sweep + Overrides{"host.preset=dgx-a100", "fabric.bandwidth=200G", "fabric.topology=rail"},
       odd_sweep, 30},
      {"ecmp-sweep",
       sweep +
           Overrides{"host.preset=dgx-h100", "fabric.bandwidth=400G", "fabric.topology=fat-tree"},
       odd_sweep, 10},
      {"405b",
       rails +
           Overrides{
               "fabric.hosts=2048", "workload={batch: 2048, jitter: 1%}",
               "workload.model={parameters: 405B, layers: 126, hidden: 16384, sequence: 8192}",
               "workload.parallelism={tensor: 8, pipeline: 16}"},
       {"fabric.hosts=1965", "workload.parallelism.pipeline=15", "workload.batch=2227",
        "workload.model.sequence=8100"},
       1,
       "70b",
       1},
      {"671b",
       rails +
           Overrides{"fabric.hosts=256", "workload.batch=15360",
                     "workload.parallelism={pipeline: 16, expert: 64}",
                     "workload.model={parameters: 671B, layers: 61, hidden: 7168, sequence: 4096, "
                     "experts: 256, active_experts: 8}"},
       {"fabric.hosts=238", "workload.parallelism={pipeline: 17, expert: 56}",
        "workload.batch=13328", "workload.model={experts: 280, sequence: 4001}"},
       0.5,
       "70b"},
      {"131072-gpus",
       levels + Overrides{"fabric.hosts=16384"},
       {"fabric.hosts=16381", "job.size=1000000012"},
       20},
      {"1048576-gpus",
       levels + Overrides{"fabric.hosts=131072"},
       {"fabric.hosts=131071", "job.size=1000000012"},
       1,
       "131072-gpus",
       8}};
}

Finished time_case(const std::string& program, const Case& job, bool is_awkward) {
  const Overrides words = Overrides{program, "run", "/dev/null", "-j1", "--format=csv"} + job.job +
                          (is_awkward ? job.awkward : Overrides{});
  const Finished run = run_process(words);
  if (run.status == 0 && run.out.find(",ok,") != std::string::npos) return run;
  fmt::print(stderr, "{} failed on {}:\n{}{}", program, job.name, run.out, run.err);
  std::exit(1);
}

int run(const std::string& old_program, Overrides wanted) {
  const bool is_awkward = std::erase(wanted, "awkward") > 0;
  const std::vector<Case> all = cases();
  for (const std::string& name : wanted) {
    if (std::ranges::count(all, name, &Case::name) > 0) continue;
    fmt::print(stderr, "there is no job '{}'\n", name);
    return 2;
  }
  Targets targets;
  std::map<std::string, double> old_seconds;
  for (const Case& job : all) {
    if (!wanted.empty() && std::ranges::count(wanted, job.name) == 0) continue;
    const Case& baseline =
        job.baseline.empty() ? job : *std::ranges::find(all, job.baseline, &Case::name);
    double& old = old_seconds[baseline.name];
    if (old == 0) old = time_case(old_program, baseline, is_awkward).cpu_seconds;
    const Finished now = time_case(COLLSIM_BIN_DIR "/collsim", job, is_awkward);
    targets.at_least(fmt::format("{}: {:.2f} s, {:.0f} MB; old {} {:.1f} s; ratio", job.name,
                                 now.cpu_seconds, now.peak_megabytes, baseline.name, old),
                     old / now.cpu_seconds, job.speed_up);
    if (job.most_gib > 0)
      targets.at_most(job.name + ": GiB", now.peak_megabytes * 1e6 / (1 << 30), job.most_gib);
    std::fflush(stdout);
  }
  return targets.status();
}

}  // namespace
}  // namespace collsim

int main(int count, char** arguments) {
  if (count > 1) return collsim::run(arguments[1], {arguments + 2, arguments + count});
  fmt::print(stderr, "give the path of the collsim of release 0.1.0\n");
  return 2;
}
