// Wrong calls go to the communicator's error handler.

#include <array>

#include "native/pmpi/persistent_names.hpp"
#include "tests/native/corners/world.hpp"

namespace collsim {
namespace {

int class_of(int code) {
  int found = MPI_SUCCESS;
  MPI_Error_class(code, &found);
  return found;
}

class Errors : public World {
 protected:
  // The libraries give some errors to the world's handler, whatever the communicator.
  Errors() {
    for (MPI_Comm each : {comm, world}) MPI_Comm_set_errhandler(each, MPI_ERRORS_RETURN);
  }
  ~Errors() override {
    MPI_Comm_free(&comm);
    MPI_Comm_set_errhandler(world, MPI_ERRORS_ARE_FATAL);
  }

  /// Gets past the calls that a young communicator leaves to the library.
  void warm_up() const {
    for (int call = 0; call < many_calls; ++call) sum_over(comm, 1.0, MPI_DOUBLE);
  }

  MPI_Comm comm = duplicate();  // NOLINT(readability-identifier-naming): as in World.
};

// The library's own answer is the expected one.
#define EXPECT_REFUSED_ALIKE(name, ...)                             \
  EXPECT_NE(class_of(PMPI_##name(__VA_ARGS__, comm)), MPI_SUCCESS); \
  EXPECT_EQ(class_of(MPI_##name(__VA_ARGS__, comm)), class_of(PMPI_##name(__VA_ARGS__, comm)))

TEST_F(Errors, InArgumentsAreThoseOfTheLibrary) {
#ifdef MPICH
  GTEST_SKIP() << "Debian builds MPICH without its checks of arguments, and it crashes by itself";
#endif
  std::vector<double> input(8 * static_cast<std::size_t>(ranks));
  std::vector<double> output = input;
  double* in = input.data();
  double* out = output.data();
  warm_up();
  MPI_Datatype uncommitted = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(2, MPI_DOUBLE, &uncommitted);
  EXPECT_REFUSED_ALIKE(Allreduce, in, in, 4, MPI_DOUBLE, MPI_SUM);
  EXPECT_REFUSED_ALIKE(Allreduce, in, MPI_IN_PLACE, 4, MPI_DOUBLE, MPI_SUM);
  EXPECT_REFUSED_ALIKE(Allreduce, in, out, -1, MPI_DOUBLE, MPI_SUM);
  EXPECT_REFUSED_ALIKE(Reduce, in, out, 4, MPI_DOUBLE, MPI_SUM, ranks);
  EXPECT_REFUSED_ALIKE(Reduce, in, in, 4, MPI_DOUBLE, MPI_SUM, rank);
  EXPECT_REFUSED_ALIKE(Reduce_scatter_block, in, MPI_IN_PLACE, 4, MPI_DOUBLE, MPI_SUM);
  EXPECT_REFUSED_ALIKE(Bcast, in, 2, uncommitted, 0);
  EXPECT_REFUSED_ALIKE(Allgather, in, 1, uncommitted, out, 2, MPI_DOUBLE);
  EXPECT_REFUSED_ALIKE(Allgather, in, -1, MPI_DOUBLE, out, 2, MPI_DOUBLE);
  EXPECT_REFUSED_ALIKE(Allgather, in, 2, MPI_DOUBLE, MPI_IN_PLACE, 2, MPI_DOUBLE);
  MPI_Type_free(&uncommitted);
  EXPECT_EQ(sum_over(comm, 1.0, MPI_DOUBLE), ranks);
}

TEST_F(Errors, OfLengthAreReturnedAndTheCommunicatorGoesOn) {
  static int handled = 0;
  MPI_Errhandler counting = MPI_ERRHANDLER_NULL;
  struct Handler {
    static void count(MPI_Comm* /*comm*/, int* /*code*/, ...) { ++handled; }
  };
  MPI_Comm_create_errhandler(Handler::count, &counting);
  MPI_Comm_set_errhandler(comm, counting);
  MPI_Errhandler_free(&counting);
  warm_up();
  for (int call = 0; call < many_calls; ++call) {
    std::vector<int> data(10, rank);
    const int code = MPI_Bcast(data.data(), rank == 0 ? 10 : 5, MPI_INT, 0, comm);
    EXPECT_EQ(class_of(code), rank == 0 ? MPI_SUCCESS : MPI_ERR_TRUNCATE);
    EXPECT_EQ(data[5], rank);
    EXPECT_EQ(sum_over(comm, 1.0, MPI_DOUBLE), ranks);
  }
  EXPECT_EQ(handled, rank == 0 ? 0 : many_calls);
}

#ifdef COLLSIM_PERSISTENT

TEST_F(Errors, OfAPersistentCallComeFromItsWait) {
  std::vector<int> data(10);
  MPI_Request request = MPI_REQUEST_NULL;
  COLLSIM_PERSISTENT(Bcast)
  (data.data(), rank == 0 ? 10 : 5, MPI_INT, 0, comm, MPI_INFO_NULL, &request);
  MPI_Start(&request);
  EXPECT_EQ(class_of(MPI_Wait(&request, MPI_STATUS_IGNORE)),
            rank == 0 ? MPI_SUCCESS : MPI_ERR_TRUNCATE);
  EXPECT_EQ(MPI_Request_free(&request), MPI_SUCCESS);
}

#endif

using OutOfStep = Errors;

TEST_F(OutOfStep, RanksAllReturnAndOtherCommunicatorsGoOn) {
  std::vector<float> data(1 << 20);
  EXPECT_NE(MPI_Allreduce(MPI_IN_PLACE, data.data(), rank == 0 ? 1 << 20 : 6000, MPI_FLOAT, MPI_SUM,
                          comm),
            MPI_SUCCESS);
  MPI_Comm other = duplicate();
  EXPECT_EQ(sum_over(other, 1.0, MPI_DOUBLE), ranks);
  MPI_Comm_free(&other);
}

using NoSharedMemory = Errors;

TEST_F(NoSharedMemory, IsReturnedWithItsCause) {
  double value = 1;
  const int code = MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, comm);
  EXPECT_NE(code, MPI_SUCCESS);
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  EXPECT_NE(std::string(text.data()).find("cannot create shared memory"), std::string::npos);
}

using Fatal = World;

TEST_F(Fatal, IsTheDefault) {
  std::vector<int> data(10);
  MPI_Bcast(data.data(), rank == 0 ? 10 : 5, MPI_INT, 0, world);
  // Open MPI 4's launcher can hang or crash if one rank aborts while another finalizes.
  PMPI_Barrier(world);
}

}  // namespace
}  // namespace collsim
