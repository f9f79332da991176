#pragma once

#include <unordered_map>

#include "sim/graph/job_graph.hpp"

namespace collsim {

/// A repetition in which computations and the calls of one operation follow each other, as in a
/// model's layers. Its passes are the same, jitter included, and nothing else waits for their
/// nodes.
struct Chain {
  std::size_t repetition = 0;
  NodeIndex first_call = 0;
  NodeIndex last_call = 0;
  /// In one pass.
  int calls = 0;
};

/// By their first calls.
std::unordered_map<NodeIndex, Chain> chains_of(const JobGraph& graph);

}  // namespace collsim
