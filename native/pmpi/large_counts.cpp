// MPI 4's forms with large counts. One rank may call them while another calls the form with ints,
// so they must take the same calls. What no int can count, no rank takes.

#include <mpi.h>

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "native/pmpi/translation.hpp"

#if MPI_VERSION >= 4

namespace {

bool fits(MPI_Count count) {
  return std::in_range<int>(count);
}

int as_int(MPI_Count count) {
  return static_cast<int>(count);
}

std::optional<std::vector<int>> as_ints(const MPI_Count* counts, MPI_Comm comm) {
  const int ranks = collsim::native::ranks_in(comm);
  if (counts == nullptr || !std::all_of(counts, counts + ranks, fits)) return std::nullopt;
  std::vector<int> result(ranks);
  std::transform(counts, counts + ranks, result.begin(), as_int);
  return result;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): each MPI has its own names.
extern "C" {

int MPI_Allreduce_c(const void* input, void* output, MPI_Count count, MPI_Datatype type, MPI_Op op,
                    MPI_Comm comm) {
  if (fits(count)) {
    return MPI_Allreduce(input, output, as_int(count), type, op, comm);
  }
  return PMPI_Allreduce_c(input, output, count, type, op, comm);
}

int MPI_Reduce_c(const void* input, void* output, MPI_Count count, MPI_Datatype type, MPI_Op op,
                 int root, MPI_Comm comm) {
  if (fits(count)) {
    return MPI_Reduce(input, output, as_int(count), type, op, root, comm);
  }
  return PMPI_Reduce_c(input, output, count, type, op, root, comm);
}

int MPI_Reduce_scatter_block_c(const void* input, void* output, MPI_Count count, MPI_Datatype type,
                               MPI_Op op, MPI_Comm comm) {
  if (fits(count)) {
    return MPI_Reduce_scatter_block(input, output, as_int(count), type, op, comm);
  }
  return PMPI_Reduce_scatter_block_c(input, output, count, type, op, comm);
}

int MPI_Reduce_scatter_c(const void* input, void* output, const MPI_Count* counts,
                         MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  if (const auto ints = as_ints(counts, comm)) {
    return MPI_Reduce_scatter(input, output, ints->data(), type, op, comm);
  }
  return PMPI_Reduce_scatter_c(input, output, counts, type, op, comm);
}

int MPI_Bcast_c(void* buffer, MPI_Count count, MPI_Datatype type, int root, MPI_Comm comm) {
  if (fits(count)) {
    return MPI_Bcast(buffer, as_int(count), type, root, comm);
  }
  return PMPI_Bcast_c(buffer, count, type, root, comm);
}

int MPI_Allgather_c(const void* input, MPI_Count input_count, MPI_Datatype input_type, void* output,
                    MPI_Count count, MPI_Datatype type, MPI_Comm comm) {
  if (fits(count) && (input == MPI_IN_PLACE || fits(input_count))) {
    return MPI_Allgather(input, as_int(input_count), input_type, output, as_int(count), type, comm);
  }
  return PMPI_Allgather_c(input, input_count, input_type, output, count, type, comm);
}

int MPI_Allreduce_init_c(const void* input, void* output, MPI_Count count, MPI_Datatype type,
                         MPI_Op op, MPI_Comm comm, MPI_Info info, MPI_Request* handle) {
  if (fits(count)) {
    return MPI_Allreduce_init(input, output, as_int(count), type, op, comm, info, handle);
  }
  return PMPI_Allreduce_init_c(input, output, count, type, op, comm, info, handle);
}

int MPI_Reduce_init_c(const void* input, void* output, MPI_Count count, MPI_Datatype type,
                      MPI_Op op, int root, MPI_Comm comm, MPI_Info info, MPI_Request* handle) {
  if (fits(count)) {
    return MPI_Reduce_init(input, output, as_int(count), type, op, root, comm, info, handle);
  }
  return PMPI_Reduce_init_c(input, output, count, type, op, root, comm, info, handle);
}

int MPI_Reduce_scatter_block_init_c(const void* input, void* output, MPI_Count count,
                                    MPI_Datatype type, MPI_Op op, MPI_Comm comm, MPI_Info info,
                                    MPI_Request* handle) {
  if (fits(count)) {
    return MPI_Reduce_scatter_block_init(input, output, as_int(count), type, op, comm, info,
                                         handle);
  }
  return PMPI_Reduce_scatter_block_init_c(input, output, count, type, op, comm, info, handle);
}

int MPI_Reduce_scatter_init_c(const void* input, void* output, const MPI_Count* counts,
                              MPI_Datatype type, MPI_Op op, MPI_Comm comm, MPI_Info info,
                              MPI_Request* handle) {
  if (const auto ints = as_ints(counts, comm)) {
    return MPI_Reduce_scatter_init(input, output, ints->data(), type, op, comm, info, handle);
  }
  return PMPI_Reduce_scatter_init_c(input, output, counts, type, op, comm, info, handle);
}

int MPI_Bcast_init_c(void* buffer, MPI_Count count, MPI_Datatype type, int root, MPI_Comm comm,
                     MPI_Info info, MPI_Request* handle) {
  if (fits(count)) {
    return MPI_Bcast_init(buffer, as_int(count), type, root, comm, info, handle);
  }
  return PMPI_Bcast_init_c(buffer, count, type, root, comm, info, handle);
}

int MPI_Allgather_init_c(const void* input, MPI_Count input_count, MPI_Datatype input_type,
                         void* output, MPI_Count count, MPI_Datatype type, MPI_Comm comm,
                         MPI_Info info, MPI_Request* handle) {
  if (fits(count) && (input == MPI_IN_PLACE || fits(input_count))) {
    return MPI_Allgather_init(input, as_int(input_count), input_type, output, as_int(count), type,
                              comm, info, handle);
  }
  return PMPI_Allgather_init_c(input, input_count, input_type, output, count, type, comm, info,
                               handle);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

#endif
