// Many small jobs on one fabric, which grows with them, on one core. Exits 1 if a target is missed.

#include "tests/bench/measure.hpp"

namespace collsim {
namespace {

/// Allreduces of four ranks each, packed and scattered in turn.
double cpu_seconds(int jobs, bool explains) {
  std::string text = fmt::format(
      "fabric: {{topology: fat-tree, hosts: {}}}\njob: {{size: 1MiB}}\njobs:\n", 4 * jobs);
  for (int job = 0; job < jobs; ++job) {
    text += fmt::format("  j{}: {{ranks: 4, placement: {}}}\n", job,
                        job % 2 == 0 ? "packed" : "scattered");
  }
  const TemporaryFolder folder;
  std::vector<std::string> arguments{"run", folder.write("jobs.yaml", text), "-j1",
                                     "--format=json"};
  if (explains) arguments.emplace_back("--explain");
  const Finished run = run_collsim(arguments);
  if (run.status == 0) return run.cpu_seconds;
  fmt::print(stderr, "collsim failed:\n{}", run.err);
  std::exit(1);
}

int run() {
  Targets targets;
  for (const bool explains : {false, true}) {
    const std::string_view note = explains ? ", with --explain" : "";
    double for_thirty = 0;
    for (const int jobs : {30, 100, 300, 1000}) {
      const double seconds = cpu_seconds(jobs, explains);
      fmt::print("{:>5} jobs{}: {:.2f} CPU s\n", jobs, note, seconds);
      if (jobs == 30) for_thirty = seconds;
      if (jobs != 300) continue;
      targets.at_most(fmt::format("300 jobs over 30{}", note), seconds / for_thirty, 13);
    }
  }
  return targets.status();
}

}  // namespace
}  // namespace collsim

int main() {
  return collsim::run();
}
