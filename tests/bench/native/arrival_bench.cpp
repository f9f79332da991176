// What the arrival-aware algorithms gain or lose with a late rank: measured on this host, and
// simulated with the profile that the probe measures here.
//
//     bench-arrival [RANKS]

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <thread>

#include "tests/native/launch.hpp"

namespace collsim {
namespace {

constexpr std::size_t blind_algorithms = 3;
const Words algorithms{"ring", "recursive-doubling", "direct", "arrival-leader", "arrival-chain"};
const Words sizes{"1024", "65536", "1048576"};

/// After the last arrival, the median of the repeats.
double time_of(const std::vector<Record>& rows, const std::string& algorithm,
               const std::string& size) {
  std::vector<double> times;
  for (const Record& row : rows) {
    if (row.at("algorithm") != algorithm || row.at("size_bytes") != size) continue;
    times.push_back(std::stod(row.at("after_last_arrival_us")));
  }
  return median_of(times);
}

double gain(const std::vector<Record>& rows, const std::string& algorithm,
            const std::string& size) {
  double best = time_of(rows, algorithms[0], size);
  for (std::size_t i = 1; i < blind_algorithms; ++i)
    best = std::min(best, time_of(rows, algorithms[i], size));
  return 100 * (1 - (time_of(rows, algorithm, size) / best));
}

int run(int ranks) {
  const TemporaryFolder folder;
  const std::string profile =
      folder.write("profile.yaml", output_of(launch(ranks, {program("collsim-native"), "probe"})));
  fmt::print("{} ranks{}. Time saved after the last arrival, against the best of {}.\n", ranks,
             ranks == 2 ? ", which compares little: the early rank has nobody to reduce with" : "",
             fmt::join(algorithms.begin(), algorithms.begin() + blind_algorithms, ", "));
  fmt::print("{:>9} {:>9}  {:<16}{:>12}{:>10}{:>14}{:>10}\n", "imbalance", "bytes", "algorithm",
             "measured us", "gain", "simulated us", "gain");
  for (const std::string imbalance : {"0", "20"}) {
    const Words scenario{"run",
                         profile,
                         "--format=csv",
                         "fabric.hosts=1",
                         fmt::format("host.ranks={}", ranks),
                         "job.arrival.imbalance=" + imbalance,
                         fmt::format("job.algorithm={}", fmt::join(algorithms, ",")),
                         fmt::format("job.size={}", fmt::join(sizes, ","))};
    const auto simulated =
        csv_records(output_of(run_process(Words{program("collsim")} + scenario)));
    std::vector<Record> measured;
    for (int run = 0; run < 5; ++run) {
      const Words command = Words{program("collsim-native")} + scenario;
      for (const Record& row : csv_records(output_of(launch(ranks, command))))
        measured.push_back(row);
    }
    for (const std::string& size : sizes) {
      for (std::size_t i = blind_algorithms; i < algorithms.size(); ++i) {
        const std::string& name = algorithms[i];
        fmt::print("{:>9} {:>9}  {:<16}{:>12.2f}{:>+9.0f}%{:>14.2f}{:>+9.0f}%\n", imbalance, size,
                   name, time_of(measured, name, size), gain(measured, name, size),
                   time_of(simulated, name, size), gain(simulated, name, size));
      }
    }
  }
  return 0;
}

}  // namespace
}  // namespace collsim

int main(int argc, char** argv) {
  const auto cores = static_cast<int>(std::thread::hardware_concurrency());
  return collsim::run(argc > 1 ? std::stoi(argv[1]) : std::max(2, cores));
}
