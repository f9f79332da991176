// The persistent collectives, as the application sees them.

#include "native/pmpi/persistent_names.hpp"
#include "native/pmpi/requests.hpp"
#include "native/pmpi/translation.hpp"

#ifdef COLLSIM_PERSISTENT

using collsim::Collective;
using collsim::Count;
using namespace collsim::native;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): each MPI has its own names.
extern "C" {

int COLLSIM_PERSISTENT(Allreduce)(const void* input, void* output, int count, MPI_Datatype type,
                                  MPI_Op op, MPI_Comm comm, MPI_Info info, MPI_Request* handle) {
  constexpr Collective which = Collective::allreduce;
  const auto call = reducing(which, input, output, count, type, op);
  if (const auto code = offer_for_good(which, call, comm, true, handle)) return *code;
  return COLLSIM_PERSISTENT_NEXT(Allreduce)(input, output, count, type, op, comm, info, handle);
}

int COLLSIM_PERSISTENT(Reduce)(const void* input, void* output, int count, MPI_Datatype type,
                               MPI_Op op, int root, MPI_Comm comm, MPI_Info info,
                               MPI_Request* handle) {
  constexpr Collective which = Collective::reduce;
  const auto call = reducing(which, input, output, count, type, op, root);
  if (const auto code = offer_for_good(which, call, comm, true, handle)) return *code;
  return COLLSIM_PERSISTENT_NEXT(Reduce)(input, output, count, type, op, root, comm, info, handle);
}

int COLLSIM_PERSISTENT(Reduce_scatter_block)(const void* input, void* output, int count,
                                             MPI_Datatype type, MPI_Op op, MPI_Comm comm,
                                             MPI_Info info, MPI_Request* handle) {
  constexpr Collective which = Collective::reduce_scatter;
  const auto call = reducing(which, input, output, Count{count} * ranks_in(comm), type, op);
  if (const auto code = offer_for_good(which, call, comm, true, handle)) return *code;
  return COLLSIM_PERSISTENT_NEXT(Reduce_scatter_block)(input, output, count, type, op, comm, info,
                                                       handle);
}

int COLLSIM_PERSISTENT(Reduce_scatter)(const void* input, void* output, const int* counts,
                                       MPI_Datatype type, MPI_Op op, MPI_Comm comm, MPI_Info info,
                                       MPI_Request* handle) {
  const auto call = reduce_scattering(input, output, counts, type, op, comm);
  constexpr Collective which = Collective::reduce_scatter;
  if (const auto code = offer_for_good(which, call, comm, true, handle)) return *code;
  return COLLSIM_PERSISTENT_NEXT(Reduce_scatter)(input, output, counts, type, op, comm, info,
                                                 handle);
}

int COLLSIM_PERSISTENT(Bcast)(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm,
                              MPI_Info info, MPI_Request* handle) {
  constexpr Collective which = Collective::broadcast;
  const auto call = broadcasting({buffer, count, type}, root);
  if (const auto code = offer_for_good(which, call, comm, is_plain(type), handle)) return *code;
  return COLLSIM_PERSISTENT_NEXT(Bcast)(buffer, count, type, root, comm, info, handle);
}

int COLLSIM_PERSISTENT(Allgather)(const void* input, int input_count, MPI_Datatype input_type,
                                  void* output, int count, MPI_Datatype type, MPI_Comm comm,
                                  MPI_Info info, MPI_Request* handle) {
  constexpr Collective which = Collective::allgather;
  const Described own{const_cast<void*>(input), input_count, input_type};
  const Described block{output, count, type};
  const auto call = gathering(own, block, comm);
  const bool plain = call && gathers_plainly(own, block);
  if (const auto code = offer_for_good(which, call, comm, plain, handle)) return *code;
  return COLLSIM_PERSISTENT_NEXT(Allgather)(input, input_count, input_type, output, count, type,
                                            comm, info, handle);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

#endif
