#include "sim/graph/job_graph.hpp"

namespace collsim {

std::int64_t JobGraph::times_of(const Role& role, NodeIndex node) const {
  std::int64_t times = 1;
  for (const Repetition& repetition : repetitions_of(role)) {
    if (repetition.first <= node && node <= repetition.last) times *= repetition.times;
  }
  return times;
}

std::vector<Matcher::PatternSet> JobGraph::receive_patterns() const {
  std::vector<Matcher::PatternSet> patterns(ranks());
  for (int rank = 0; rank < ranks(); ++rank) patterns[rank] = role_of(rank).patterns;
  return patterns;
}

Bytes JobGraph::largest_call() const {
  Bytes largest;
  for (const Call& call : calls) {
    largest = std::max(largest, operations[call.operation].element_size * call.count);
  }
  return largest;
}

}  // namespace collsim
