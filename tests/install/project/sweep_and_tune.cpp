#include <iostream>

#include "study/study.hpp"

namespace {

void warn(const std::string& warning) {
  std::cerr << warning << '\n';
}

}  // namespace

int main() {
  const collsim::Scenario scenario =
      collsim::load_scenario("collsim:scenarios/demo.yaml",
                             {"job.size=4KiB,1MiB", "job.ranks=16", "fabric.routing=spray"});

  collsim::run_sweep(scenario, {.folder = "results", .workers = 2, .warn = warn});
  std::cout << collsim::read_results("results").size() << " rows\n";
  std::cout << collsim::write_report("results").string() << '\n';

  const collsim::Tuning tuning =
      collsim::tune(scenario, {.target = "collsim"}, {.folder = "tuned", .warn = warn});
  for (const collsim::TunedSize& size : tuning.sizes) {
    std::cout << size.size_bytes << " bytes: " << size.algorithm << '\n';
  }
}
