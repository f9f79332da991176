#pragma once

#include <mpi.h>

#include <optional>

#include "native/options.hpp"

// From MPI's arguments to ours. Each function's answer is empty on all ranks or on none, given
// arguments that are legal in MPI.
namespace collsim::native {

/// Empty for a type or an operator that we do not have.
std::optional<Reduction> reduction_of(MPI_Datatype type, MPI_Op op);

/// Whether the type's bytes lie in order and without gaps. This one can differ between ranks.
bool is_plain(MPI_Datatype type);
/// Negative for a bad count or type, which the MPI library should report.
Count bytes_in(int count, MPI_Datatype type);

/// A buffer as the application describes it.
struct Described {
  void* buffer;
  int count;
  MPI_Datatype type;

  Count size() const { return bytes_in(count, type); }
};

/// For an allreduce, a reduce or a reduce-scatter. `count` is of the whole vector.
std::optional<Invocation> reducing(Collective collective, const void* input, void* output,
                                   Count count, MPI_Datatype type, MPI_Op op, int root = 0);
/// Only where the counts are those of Blocks.
std::optional<Invocation> reduce_scattering(const void* input, void* output, const int* counts,
                                            MPI_Datatype type, MPI_Op op, MPI_Comm comm);
/// These two move bytes. An allgather's `block` is the output with one rank's count.
std::optional<Invocation> broadcasting(const Described& data, int root);
std::optional<Invocation> gathering(const Described& own, const Described& block, MPI_Comm comm);
/// Whether this rank can run an allgather on its buffers as they are.
bool gathers_plainly(const Described& own, const Described& block);

/// Whether the MPI library refuses this rank's root or buffers. It gets such a call, and reports it
/// in its own way. With `plain` false, a null buffer is MPI_BOTTOM.
bool is_erroneous(const Invocation& call, bool plain, int rank, int ranks);

/// 0 for no communicator.
int ranks_in(MPI_Comm comm);

}  // namespace collsim::native
