#pragma once

#include "sim/shortcuts/program.hpp"

namespace collsim {

/// How one of the connections between a tape's two hosts lies in the whole job. Both go by host.
struct HostLinks {
  std::vector<int> receivers;
  /// What its latency is more than on the tape, in picoseconds.
  std::vector<double> surplus;
};

/// Runs the program of two hosts that stand for all, with a time for each host in place of every
/// time. `links` goes by lane, and all ranks are punctual. Returns each rank's exit.
std::optional<std::vector<Time>> play_on_hosts(const Program& program, int hosts,
                                               int ranks_per_host,
                                               const std::vector<HostLinks>& links);

}  // namespace collsim
