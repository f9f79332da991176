#pragma once

#include <unordered_map>

#include "sim/graph/job_graph.hpp"

namespace collsim {

/// A repetition in which computations and calls follow each other, as in a model's layers. The
/// calls have the same groups, stream and size. Its passes are the same, jitter included, and
/// nothing else waits for their nodes.
struct Chain {
  std::size_t repetition = 0;
  /// Of one pass.
  std::vector<NodeIndex> calls{};
};

/// By their first calls.
std::unordered_map<NodeIndex, Chain> chains_of(const JobGraph& graph);

}  // namespace collsim
