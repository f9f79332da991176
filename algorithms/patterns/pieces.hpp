#pragma once

// A collective that gives each rank a block needs one more step on rails. Rail i works on share i
// of the vector, and its n-th rank on the n-th piece of that share, which is not that rank's block.

#include "algorithms/algorithm.hpp"

namespace collsim {

/// Where this rank's piece lies in the whole vector. Empty unless it is one of its node's owners.
Span piece_of(const Comm& comm, const Call& call, int owners);
/// Every rank hands its block, the call's input, to the ranks whose pieces it overlaps.
Task blocks_to_pieces(Comm comm, Call call, int owners, Span piece);
/// The way back, into the call's output.
Task pieces_to_blocks(Comm comm, Call call, int owners, Span piece);
/// Of either, for a vector that the ranks divide.
double regrouping_cost(const Problem& problem, int owners);

}  // namespace collsim
