// A plain MPI loop with libcollsim_pmpi.so preloaded, against MPI libraries' own collectives.
//
//     bench-preload [--ranks N] [--collective NAME] [NAME MPIEXEC LOOP]...
//
// Each triple is a further library: its launcher, and allreduce_loop.cpp as built with it.

#include <fmt/ranges.h>

#include <algorithm>
#include <sstream>

#include "tests/bench/measure.hpp"
#include "tests/native/launch.hpp"

namespace collsim {
namespace {

constexpr int runs = 7;
const Words sizes{"8", "1024", "65536", "1048576", "16777216"};
const Words size_names{"8 B", "1 KiB", "64 KiB", "1 MiB", "16 MiB"};

struct Contender {
  std::string name;
  std::string launcher;
  Words command;
  std::vector<std::vector<double>> times{sizes.size()};

  void run(const std::string& ranks, const std::string& collective) {
    // Without the tests' settings: every library runs as it comes.
    const Finished loop =
        run_process(Words{"env", "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
                          launcher, "-n", ranks, "--bind-to", "core"} +
                    command + Words{collective} + sizes);
    std::istringstream lines(loop.out);
    for (std::vector<double>& of_size : times) {
      double bytes = 0;
      lines >> bytes >> of_size.emplace_back();
    }
    if (loop.status == 0 && lines) return;
    fmt::print(stderr, "{} failed:\n{}{}", name, loop.out, loop.err);
    std::exit(1);
  }

  double median(std::size_t size) const { return median_of(times[size]); }
};

/// Ranks land near or far from each other from run to run, so only times of one run are compared.
double speed_up(const Contender& ours, const Contender& theirs, std::size_t size) {
  std::vector<double> ratios(runs);
  for (int run = 0; run < runs; ++run)
    ratios[run] = theirs.times[size][run] / ours.times[size][run];
  return median_of(ratios);
}

int judge(const std::vector<Contender>& all, bool has_targets, int ranks) {
  fmt::print("{:<24}{:>10}\n", "us a call", fmt::join(size_names, ""));
  for (const Contender& each : all) {
    fmt::print("{:<24}", each.name);
    for (std::size_t size = 0; size < sizes.size(); ++size)
      fmt::print("{:>10.4g}", each.median(size));
    fmt::print("\n");
  }
  if (!has_targets) return 0;
  Targets targets;
  targets.at_least("8 B, over this build's MPI", speed_up(all[0], all[1], 0), 1);
  for (std::size_t size = 2; size < sizes.size(); ++size) {
    targets.at_least(size_names[size] + ", over this build's MPI", speed_up(all[0], all[1], size),
                     ranks >= 8 ? 3 : 1.3);
    const Contender& fastest = *std::min_element(
        all.begin() + 1, all.end(),
        [size](const Contender& a, const Contender& b) { return a.median(size) < b.median(size); });
    if (all.size() == 2) continue;
    targets.at_least(size_names[size] + ", over the fastest, " + fastest.name,
                     speed_up(all[0], fastest, size), 1);
  }
  if (all.size() == 2) fmt::print("No further MPI library was given, so none was compared.\n");
  return targets.status();
}

int run(Words arguments) {
  std::map<std::string, std::string> flags{{"--ranks", "2"}, {"--collective", "allreduce"}};
  while (arguments.size() >= 2 && flags.contains(arguments[0])) {
    flags[arguments[0]] = arguments[1];
    arguments.erase(arguments.begin(), arguments.begin() + 2);
  }
  if (arguments.size() % 3 != 0) {
    fmt::print(stderr,
               "usage: bench-preload [--ranks N] [--collective NAME] [NAME MPIEXEC LOOP]...\n");
    return 2;
  }
  const std::string loop = program("allreduce-loop");
  std::vector<Contender> all{
      {"preloaded", mpi_launcher(), {"env", "LD_PRELOAD=" + preloaded_library(), loop}},
      {"this build's MPI", mpi_launcher(), {loop}}};
  for (std::size_t i = 0; i < arguments.size(); i += 3) {
    all.push_back({arguments[i], arguments[i + 1], {arguments[i + 2]}});
  }
  for (int run = 0; run < runs; ++run) {
    for (Contender& each : all) each.run(flags["--ranks"], flags["--collective"]);
  }
  return judge(all, flags["--collective"] == "allreduce", std::stoi(flags["--ranks"]));
}

}  // namespace
}  // namespace collsim

int main(int argc, char** argv) {
  return collsim::run({argv + 1, argv + argc});
}
