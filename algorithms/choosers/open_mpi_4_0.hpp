#pragma once

#include "algorithms/algorithm.hpp"

namespace collsim {

/// What Open MPI 4.0.5's `tuned` component picks for a commutative operator
/// (coll_tuned_decision_fixed.c), as the nearest of our algorithms. It is not yet resolved.
Choice choice_of_open_mpi_4_0(const Problem& problem);
/// The same for MPI_Reduce_scatter.
Choice choice_of_open_mpi_4_0_with_counts(const Problem& problem);

}  // namespace collsim
