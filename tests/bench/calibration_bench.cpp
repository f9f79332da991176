// Calibrates on 200 simulated measurements of up to 64 GPUs, with 5% noise and 4% outliers, on two
// cores. Prints the time, the fitted and the true parameters, and the error on 256 GPUs.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <random>
#include <sstream>

#include "tests/support/process.hpp"

namespace collsim {
namespace {

using Words = std::vector<std::string>;

const Words truth{"host.nic_efficiency=0.6",      "host.link_bandwidth=150GB/s",
                  "host.channel_bandwidth=7GB/s", "host.kernel_sync=9us",
                  "host.kernel_hop=0.9us",        "host.proxy_hop=5us",
                  "fabric.latency=0.3us",         "fabric.routing=adaptive"};

Finished succeed(const Words& arguments) {
  Finished run = run_collsim(arguments);
  if (run.status != 0) throw std::runtime_error(run.err);
  return run;
}

/// A measurement table whose times are still to be filled in.
std::string jobs_on(std::initializer_list<int> node_counts, int factor) {
  std::string table = "collective,algorithm,nodes,ranks,size_bytes,time_us\n";
  for (const char* algorithm : {"nccl-ring", "nccl-tree"}) {
    for (const int nodes : node_counts) {
      for (std::int64_t size = 64; size <= 1 << 30; size *= factor) {
        table += fmt::format("allreduce,{},{},{},{},1\n", algorithm, nodes, 8 * nodes, size);
      }
    }
  }
  return table;
}

/// Replaces the table's times by those of the true cluster.
std::string measured(const std::string& scenario, const std::string& jobs, bool with_noise) {
  Words arguments{"validate", scenario, jobs, "--format", "csv"};
  arguments.insert(arguments.end(), truth.begin(), truth.end());
  std::istringstream rows(succeed(arguments).out);
  std::mt19937 random(1);
  std::normal_distribution<double> noise(1, 0.05);
  std::string table = jobs_on({}, 2);
  std::string row;
  std::getline(rows, row);
  for (int index = 0; std::getline(rows, row); ++index) {
    std::istringstream cells(row);
    Words cell(7);
    for (std::string& each : cell) std::getline(cells, each, ',');
    const double outlier = index % 25 == 11 ? 3 : 1;
    const double time_us = std::stod(cell[6]) * (with_noise ? noise(random) * outlier : 1);
    table += fmt::format("{},{}\n", fmt::join(cell.begin(), cell.begin() + 5, ","), time_us);
  }
  return table;
}

void run() {
  const TemporaryFolder folder;
  const std::string rough =
      folder.write("rough.yaml", "fabric: {bandwidth: 200Gbps}\nhost: {preset: dgx-a100, nics: 4}");
  const std::string small = folder.write(
      "small.csv", measured(rough, folder.write("jobs.csv", jobs_on({1, 2, 4, 8}, 2)), true));
  const std::string large = folder.write(
      "large.csv", measured(rough, folder.write("jobs.csv", jobs_on({32}, 16)), false));
  const std::string profile = folder.path("profile.yaml");
  const Finished fit = succeed({"calibrate", rough, small, "--output", profile, "-j", "2"});
  fmt::print("True: {}\n\n{}\nThe fit took {:.1f} s, and {:.1f} CPU s.\n", fmt::join(truth, " "),
             fit.out, fit.wall_seconds, fit.cpu_seconds);
  const std::string words = succeed({"validate", profile, large, "--format", "csv"}).err;
  const std::size_t start = words.find("Median error");
  fmt::print("On 32 nodes: {}\n", words.substr(start, words.find('\n', start) - start));
}

}  // namespace
}  // namespace collsim

int main() {
  try {
    collsim::run();
  } catch (const std::exception& error) {
    fmt::print(stderr, "error: {}\n", error.what());
    return 1;
  }
}
