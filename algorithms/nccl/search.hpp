#pragma once

// What NCCL's search of a host's topology finds, from the rates of its links. Rates are in GB/s.

#include "algorithms/nccl/plan.hpp"
#include "algorithms/nccl/rules.hpp"

namespace collsim::nccl {

/// The highest rate of a ladder that does not exceed this one.
double rung(std::span<const double> ladder, double rate);

struct Search {
  Search(const Problem& problem, const Setup& setup, const Rules& rules);

  /// What a GPU has towards the others of its node, and its NICs, which count as one.
  double link;
  double nic = 0;
  /// The NICs that the ranks of the fullest node reach.
  int nics;
  /// The ranks of a node whose NICs the channels take in turn.
  int rails = 1;
  /// The different orders of one node's GPUs that the channels take in turn.
  int orders = 1;
  Exit exit = Exit::entry_nic;
  /// The channels that the estimate counts, and the rate of each.
  int found = 1;
  double rate = 0;
  /// The channels of a large ring or tree.
  int running = 1;
};

}  // namespace collsim::nccl
