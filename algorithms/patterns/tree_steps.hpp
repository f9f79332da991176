#pragma once

// Rooted collectives along a tree whose root is rank 0, pipelined in segments.

#include "algorithms/algorithm.hpp"

namespace collsim {

struct TreeShape {
  enum class Sort : std::uint8_t { nomial, binary, chain };

  Sort sort = Sort::nomial;
  /// Of a k-nomial tree: 2 is binomial, and the number of ranks or more is flat.
  int radix = 2;
};

Task broadcast_along(Comm comm, Call call, TreeShape shape, int segments);
Task reduce_along(Comm comm, Call call, TreeShape shape, int segments);
Task gather_along(Comm comm, Call call, TreeShape shape);
Task barrier_along(Comm comm, TreeShape up, TreeShape down);

/// Exact where the tree is full, and where only binary trees and chains have several segments.
/// Upper bounds otherwise.
double broadcast_along_cost(const Problem& problem, TreeShape shape, int segments);
double reduce_along_cost(const Problem& problem, TreeShape shape, int segments);
double gather_along_cost(const Problem& problem, TreeShape shape);

/// The parameter of every pipelined algorithm. A resolved choice without it has one segment.
extern const Parameter<std::int64_t> segments_parameter;
int segments_in(const Settings& parameters);
/// Gives the choice the number of segments that costs least, unless it has one.
Choice with_best_segments(const Choice& choice, const Problem& problem);

}  // namespace collsim
