// The flow model against a plain S4U program, both on one core. Exits 1 if a target is missed.
// The argument, if any, is the path of a `collsim` built from 5ebb695, to compare with.

#include "tests/bench/measure.hpp"

namespace collsim {
namespace {

/// The fat tree with k=16, as SimGrid describes it.
constexpr const char* platform = R"(<?xml version='1.0'?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <cluster id="fabric" prefix="host" suffix="" radical="0-1023" speed="1Gf" bw="100Gbps" lat="1us"
           topology="FAT_TREE" topo_parameters="3;8,8,16;1,8,8;1,1,1"/>
</platform>
)";

std::vector<std::string> allreduce(const std::string& algorithm, int ranks) {
  return {"fabric.topology=fat-tree",
          "fabric.routing=ecmp",
          "fabric.bandwidth=100Gbps",
          "fabric.latency=1us",
          "job.size=16MiB",
          "job.algorithm=" + algorithm,
          fmt::format("fabric.hosts={}", ranks)};
}

void print(std::string_view what, const Finished& run) {
  fmt::print("{:<30} {:>8.2f} CPU s {:>7.0f} MB\n", what, run.cpu_seconds, run.peak_megabytes);
}

int run(const std::string& release) {
  const TemporaryFolder folder;
  const Finished peer =
      run_process({COLLSIM_BIN_DIR "/s4u-ring", folder.write("platform.xml", platform)});
  if (peer.status != 0) {
    fmt::print(stderr, "s4u-ring failed:\n{}", peer.err);
    return 1;
  }
  print("S4U ring, 1024 ranks", peer);
  const Finished ring = measure_exactly(allreduce("ring", 1024));
  print("ring, 1024 ranks", ring);
  Finished contended;
  for (int ranks = 1024; ranks <= 16384; ranks *= 2) {
    contended = measure_exactly(allreduce("rabenseifner", ranks));
    print(fmt::format("Rabenseifner, {} ranks", ranks), contended);
  }

  Targets targets;
  targets.at_least("ring: times faster than S4U", peer.cpu_seconds / ring.cpu_seconds, 20);
  targets.at_most("ring: MB", ring.peak_megabytes, 200);
  targets.at_least("Rabenseifner, 16384 ranks: times faster than the S4U ring",
                   peer.cpu_seconds / contended.cpu_seconds, 1);
  targets.at_most("Rabenseifner, 16384 ranks: MB", contended.peak_megabytes, 1074);
  if (!release.empty()) {
    targets.at_least("ring: times faster than 5ebb695",
                     exact_gain_over(release, allreduce("ring", 1024), 5), 1.5);
    targets.at_least("Rabenseifner, 16384 ranks: times faster than 5ebb695",
                     exact_gain_over(release, allreduce("rabenseifner", 16384), 3), 2);
  }
  return targets.status();
}

}  // namespace
}  // namespace collsim

int main(int argc, char** argv) {
  return collsim::run(argc > 1 ? argv[1] : "");
}
