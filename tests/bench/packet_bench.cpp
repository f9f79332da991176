// The packet model against htsim, on the same permutation of 1,024 hosts and on one core each.
// Exits 1 if a target is missed.

#include <algorithm>
#include <map>
#include <sstream>

#include "common/base/random.hpp"
#include "tests/bench/measure.hpp"
#include "tests/models/packet/htsim_cases.hpp"
#include "tests/support/words.hpp"

namespace collsim {
namespace {

using Words = std::vector<std::string>;

constexpr int hosts = 1024;
constexpr int flow_bytes = 2'000'000;
constexpr int rounds = 3;

struct Case {
  std::string name;
  std::string flag;
  Words overrides;
  int mtu;
  const char* peer_arguments;
  double times_faster;
};

struct Result {
  double cpu_seconds = INFINITY;
  double megabytes = 0;
  double slowest_us = 0;

  /// Other work on the machine only ever adds time, so the least counts.
  void add(const Finished& run, double us) {
    *this = {std::min(cpu_seconds, run.cpu_seconds), std::max(megabytes, run.peak_megabytes), us};
  }
  void print(const std::string& what) const {
    fmt::print("{:<14} {:>7.2f} CPU s {:>6.0f} MB   slowest flow {:>7.1f} us\n", what, cpu_seconds,
               megabytes, slowest_us);
  }
};

Words split_at(char separator, const std::string& text) {
  Words words;
  std::istringstream stream(text);
  for (std::string word; std::getline(stream, word, separator);) words.push_back(word);
  return words;
}

/// The partners that the permutation job draws for the first repeat of seed 1.
std::string connection_matrix() {
  const std::vector<int> to = Random(Seed{1}.child(0).child("permutation")).derangement(hosts);
  std::string text = fmt::format("Nodes {0}\nConnections {0}\n", hosts);
  for (int from = 0; from < hosts; ++from) {
    text += fmt::format("{}->{} id {} start 0 size {}\n", from, to[from], from + 1, flow_bytes);
  }
  return text;
}

void run_peer(const std::string& program, const Case& which, Result& result) {
  // htsim leaves its logs in the working directory.
  const TemporaryFolder folder;
  const std::filesystem::path before = std::filesystem::current_path();
  Words words =
      split_at(' ', fmt::format("htsim -nodes {} -tm matrix.cm -linkspeed 100000 -hop_latency 1 "
                                "-switch_latency 0 -seed 13 -end 4000 {}",
                                hosts, which.peer_arguments));
  words.front() = std::filesystem::absolute(program);
  folder.write("matrix.cm", connection_matrix());
  std::filesystem::current_path(folder.path());
  const Finished run = run_process(words);
  std::filesystem::current_path(before);

  constexpr std::string_view mark = " finished at ";
  std::vector<double> ends;
  for (const std::string& line : lines_of(run.out)) {
    if (const std::size_t at = line.find(mark); at != std::string::npos) {
      ends.push_back(std::stod(line.substr(at + mark.size())));
    }
  }
  if (std::ssize(ends) != hosts) {
    throw std::runtime_error(
        fmt::format("{} finished {} of {} flows; is it the right program for {}?\n{}", program,
                    ends.size(), hosts, which.flag, run.err));
  }
  result.add(run, std::ranges::max(ends));
}

void compare(const Case& which, const std::string& peer_program, Targets& targets) {
  Words overrides = packet::htsim_fabric(hosts);
  overrides.insert(overrides.end(), which.overrides.begin(), which.overrides.end());
  overrides.insert(overrides.end(),
                   {"network.model=packet", "job.warmup=0", "job.collective=permutation",
                    fmt::format("job.size={}B", flow_bytes)});
  Result ours;
  Result peer;
  double packets = 0;
  for (int round = 0; round < rounds; ++round) {
    const Finished run = measure_exactly(overrides);
    const auto row = csv_records(run.out).at(0);
    ours.add(run, std::stod(row.at("time_us")));
    packets = std::stod(row.at("packets"));
    if (!peer_program.empty()) run_peer(peer_program, which, peer);
  }
  ours.print(which.name + ", collsim");
  if (peer_program.empty()) {
    fmt::print("{}, htsim: not run, so there is no ratio; give its path with {}\n", which.name,
               which.flag);
  } else {
    peer.print(which.name + ", htsim");
    targets.at_least(which.name + ": times faster than htsim", peer.cpu_seconds / ours.cpu_seconds,
                     which.times_faster);
  }
  targets.at_least(which.name + ": data packets", packets,
                   hosts * std::ceil(1.0 * flow_bytes / which.mtu));
  targets.at_most(which.name + ": MB", ours.megabytes, 300);
}

int run(const Words& arguments) {
  const std::vector<Case> cases{{"RoCE", "--htsim-roce", packet::htsim_roce(), 4000,
                                 "-mtu 4000 -strat ecmp_host -paths 1 -q 200 -queue_type "
                                 "lossless_input -pfc_thresholds 12 15",
                                 50},
                                {"UET", "--htsim-uec", packet::htsim_uec(), 4086, "-mtu 4150", 25}};
  std::map<std::string, std::string> programs;
  for (std::size_t i = 0; i < arguments.size(); i += 2) {
    if (i + 1 == arguments.size() || std::ranges::count(cases, arguments[i], &Case::flag) == 0) {
      throw std::invalid_argument("usage: bench-packet [--htsim-roce PATH] [--htsim-uec PATH]");
    }
    programs[arguments[i]] = arguments[i + 1];
  }
  Targets targets;
  for (const Case& which : cases) compare(which, programs[which.flag], targets);
  return targets.status();
}

}  // namespace
}  // namespace collsim

int main(int count, char** arguments) {
  try {
    return collsim::run({arguments + 1, arguments + count});
  } catch (const std::exception& error) {
    std::fputs((std::string(error.what()) + "\n").c_str(), stderr);
    return 2;
  }
}
