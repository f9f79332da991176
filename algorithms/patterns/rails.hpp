#pragma once

// Rails need the same number of ranks on every node. Where nodes are uneven, a node's core is as
// many ranks as the smallest node has; that node's NICs bound the time anyway.

#include "algorithms/algorithm.hpp"

namespace collsim {

bool in_core(const Comm& comm);
/// The core of this rank's node, for a rank in it.
Comm core_of_node(const Comm& comm);
const Group& smallest_node(const Group& group);

/// Whether this rank adds the vectors of ranks outside the core to its own.
bool takes_in_surplus(const Comm& comm);
/// Each rank outside the core hands its input to one inside, which leaves the sum in `work`.
Task fold_into_core(Comm comm, Span input, Span work);
/// The way back, for a finished vector.
Task unfold_from_core(Comm comm, Span output);
double fold_cost(const Problem& problem);
double unfold_cost(const Problem& problem);

}  // namespace collsim
