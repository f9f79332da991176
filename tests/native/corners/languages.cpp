// Ranks that reach one collective through different interfaces.

#include <array>

#include "native/pmpi/persistent_names.hpp"
#include "tests/native/corners/world.hpp"

namespace collsim {
namespace {

using BesideFortran = World;

/// Rank 1 of two. Rank 0 is fortran_rank.F90, which makes the same calls.
TEST_F(BesideFortran, MeetsInEveryCollective) {
  using Pair = std::array<int, 2>;
  MPI_Comm comm = duplicate();
  for (int call = 0; call < many_calls; ++call) {
    for (const int root : {0, 1}) {
      int value = 20;
      MPI_Bcast(&value, 1, MPI_INTEGER, root, comm);
      EXPECT_EQ(value, root == 0 ? 10 : 20);
    }
  }
  EXPECT_EQ(sum_over(comm, 0.25, MPI_DOUBLE_PRECISION), 0.75);
  const Pair own{20, 30};
  Pair all{};
  MPI_Reduce(own.data(), all.data(), 2, MPI_INTEGER, MPI_MAX, 0, comm);
  MPI_Allgather(own.data(), 1, MPI_INTEGER, all.data(), 1, MPI_INTEGER, comm);
  EXPECT_EQ(all, (Pair{1, 20}));
  MPI_Reduce_scatter_block(own.data(), all.data(), 1, MPI_INTEGER, MPI_SUM, comm);
  MPI_Reduce_scatter(own.data(), &all[1], Pair{1, 1}.data(), MPI_INTEGER, MPI_SUM, comm);
  EXPECT_EQ(all, (Pair{32, 32}));
#ifdef COLLSIM_PERSISTENT
  MPI_Request request = MPI_REQUEST_NULL;
  COLLSIM_PERSISTENT(Bcast)(all.data(), 1, MPI_INTEGER, 1, comm, MPI_INFO_NULL, &request);
  for (all[0] = 1; all[0] <= 8; ++all[0]) {
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  MPI_Request_free(&request);
#endif
  MPI_Send(own.data(), 2, MPI_INTEGER, 0, 7, comm);
  MPI_Comm_free(&comm);
}

using Counts = World;

TEST_F(Counts, MayBeLargeOnSomeRanksOnly) {
#if MPI_VERSION >= 4
  int value = rank + 1;
  if (rank == 0) {
    MPI_Bcast_c(&value, 1, MPI_INT, 0, world);
    MPI_Allreduce_c(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, world);
  } else {
    MPI_Bcast(&value, 1, MPI_INT, 0, world);
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, world);
  }
  EXPECT_EQ(value, ranks);
#else
  GTEST_SKIP() << "large counts came with MPI 4";
#endif
}

}  // namespace
}  // namespace collsim
