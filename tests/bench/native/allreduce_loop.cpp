// A plain MPI program that knows nothing of collsim. For each size it prints the bytes and the
// microseconds of one call on floats, as the median of several loops.
//
//     allreduce-loop [allreduce|reduce|broadcast|allgather|reduce-scatter|duplicate] BYTES...
//
// `duplicate` is an allreduce on a communicator that is made for it and then freed.

#include <mpi.h>

#include <algorithm>
#include <cstdio>
#include <functional>
#include <string>
#include <vector>

namespace {

double seconds_per_call(const std::function<void()>& call, int calls) {
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (int i = 0; i < calls; ++i) call();
  double seconds = (MPI_Wtime() - start) / calls;
  PMPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return seconds;
}

double median_seconds(const std::function<void()>& call) {
  constexpr double seconds_in_a_loop = 0.004;
  seconds_per_call(call, 3);
  const int calls = 3 + static_cast<int>(seconds_in_a_loop / seconds_per_call(call, 3));
  std::vector<double> loops(7);
  for (double& seconds : loops) seconds = seconds_per_call(call, calls);
  std::ranges::sort(loops);
  return loops[loops.size() / 2];
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm world = MPI_COMM_WORLD;
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(world, &rank);
  MPI_Comm_size(world, &ranks);
  const std::string name = argc > 1 ? argv[1] : "";
  for (int argument = 2; argument < argc; ++argument) {
    const int count = static_cast<int>(std::stol(argv[argument]) / 4);
    const int block = count / ranks;
    const std::vector<float> input(count, static_cast<float>(rank + 1));
    std::vector<float> output = input;
    const float* in = input.data();
    float* out = output.data();
    std::function<void()> call = [&] { MPI_Allreduce(in, out, count, MPI_FLOAT, MPI_SUM, world); };
    if (name == "reduce") call = [&] { MPI_Reduce(in, out, count, MPI_FLOAT, MPI_SUM, 0, world); };
    if (name == "broadcast") call = [&] { MPI_Bcast(out, count, MPI_FLOAT, 0, world); };
    if (name == "allgather") {
      call = [&] { MPI_Allgather(in, block, MPI_FLOAT, out, block, MPI_FLOAT, world); };
    }
    if (name == "reduce-scatter") {
      call = [&] { MPI_Reduce_scatter_block(in, out, block, MPI_FLOAT, MPI_SUM, world); };
    }
    if (name == "duplicate") {
      call = [&] {
        MPI_Comm own = MPI_COMM_NULL;
        MPI_Comm_dup(world, &own);
        MPI_Allreduce(in, out, count, MPI_FLOAT, MPI_SUM, own);
        MPI_Comm_free(&own);
      };
    }
    const double seconds = median_seconds(call);
    const auto sum = static_cast<float>(ranks * (ranks + 1)) / 2;
    if (name == "allreduce" && std::count(output.begin(), output.end(), sum) != count) {
      std::fprintf(stderr, "the sum is wrong\n");
      MPI_Abort(world, 1);
    }
    if (rank == 0) std::printf("%s %.4f\n", argv[argument], seconds * 1e6);
  }
  MPI_Finalize();
}
