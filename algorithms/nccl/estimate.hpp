#pragma once

#include "algorithms/nccl/search.hpp"

namespace collsim::nccl {

/// What NCCL knows of a call when it chooses.
struct Situation {
  explicit Situation(const Problem& problem);

  bool is_chain() const { return has_root(collective); }
  double per_node() const { return 1.0 * ranks / nodes; }
  double node_doublings() const;
  double laps() const { return collective == Collective::allreduce ? 2 : 1; }

  Setup setup;
  GpuGeneration gpu;
  Rules rules;
  Search search;
  Collective collective;
  double bytes;
  int ranks;
  int nodes;
};

/// NCCL's own estimate, in microseconds. Infinite for a pattern that it cannot use.
double estimate(const Situation& call, Pattern pattern, Wire wire, int rails);

}  // namespace collsim::nccl
