// Single points of `direct` on 1,024 GPUs, on one core. Exits 1 if a target is missed.
// The argument, if any, is the path of a `collsim` built from 5ebb695, to compare with.

#include "tests/bench/measure.hpp"

namespace {

std::vector<std::string> point(const char* topology, const char* routing, const char* size) {
  return {"host.preset=dgx-h100",
          "fabric.hosts=128",
          "fabric.bandwidth=400G",
          "job.algorithm=direct",
          fmt::format("job.size={}", size),
          fmt::format("fabric.topology={}", topology),
          fmt::format("fabric.routing={}", routing)};
}

}  // namespace

int main(int argc, char** argv) {
  using namespace collsim;
  Targets targets;
  for (const auto& [topology, routing] : {std::pair{"rail", "spray"}, {"fat-tree", "ecmp"}}) {
    for (const char* size : {"4MiB", "1GiB"}) {
      targets.at_most(fmt::format("{}, {}, {}: CPU s", topology, routing, size),
                      measure_exactly(point(topology, routing, size)).cpu_seconds, 30);
    }
  }
  if (argc > 1) {
    targets.at_least("fat-tree, ecmp, 1GiB: times faster than 5ebb695",
                     exact_gain_over(argv[1], point("fat-tree", "ecmp", "1GiB"), 2), 2);
  }
  return targets.status();
}
