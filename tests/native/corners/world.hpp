#pragma once

// preloaded-corners is a plain MPI program, as preloaded-ranks is. Its tests need the preloaded
// library, since the MPI standard or some MPI library promises less than they ask.

#include <gtest/gtest.h>
#include <mpi.h>

#include <vector>

namespace collsim {

class World : public testing::Test {
 protected:
  World() {
    MPI_Comm_rank(world, &rank);
    MPI_Comm_size(world, &ranks);
  }

  MPI_Comm duplicate() const {
    MPI_Comm made = MPI_COMM_NULL;
    MPI_Comm_dup(world, &made);
    return made;
  }

  /// More than a communicator runs before it keeps an executor.
  static constexpr int many_calls = 20;

  // NOLINTBEGIN(readability-identifier-naming): a fixture's members are its tests' variables.
  MPI_Comm world = MPI_COMM_WORLD;
  int rank = 0;
  int ranks = 0;
  // NOLINTEND(readability-identifier-naming)
};

template <class T>
T sum_over(MPI_Comm comm, T own, MPI_Datatype type) {
  MPI_Allreduce(MPI_IN_PLACE, &own, 1, type, MPI_SUM, comm);
  return own;
}

}  // namespace collsim
