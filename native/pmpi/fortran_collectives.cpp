// The collectives, as Open MPI's Fortran programs see them.

#include "native/pmpi/fortran.hpp"
#include "native/pmpi/persistent_names.hpp"

#ifdef OPEN_MPI

// Fortran's MPI_IN_PLACE and MPI_BOTTOM are the addresses of these common blocks.
// NOLINTBEGIN(readability-identifier-naming): Open MPI's names.
extern "C" {
[[gnu::weak]] extern MPI_Fint mpi_fortran_in_place_;
[[gnu::weak]] extern MPI_Fint mpi_fortran_bottom_;
}
// NOLINTEND(readability-identifier-naming)

namespace {

void* c_buffer(void* buffer) {
  if (buffer == nullptr) return buffer;
  if (buffer == &mpi_fortran_in_place_) return MPI_IN_PLACE;
  return buffer == &mpi_fortran_bottom_ ? MPI_BOTTOM : buffer;
}

}  // namespace

using namespace collsim::native;

extern "C" {

COLLSIM_FORTRAN(mpi_allreduce, void* input, void* output, FortranIn count, FortranIn type,
                FortranIn op, FortranIn comm) {
  set_error(error, MPI_Allreduce(c_buffer(input), c_buffer(output), *count, PMPI_Type_f2c(*type),
                                 PMPI_Op_f2c(*op), PMPI_Comm_f2c(*comm)));
}

COLLSIM_FORTRAN(mpi_reduce, void* input, void* output, FortranIn count, FortranIn type,
                FortranIn op, FortranIn root, FortranIn comm) {
  set_error(error, MPI_Reduce(c_buffer(input), c_buffer(output), *count, PMPI_Type_f2c(*type),
                              PMPI_Op_f2c(*op), *root, PMPI_Comm_f2c(*comm)));
}

COLLSIM_FORTRAN(mpi_reduce_scatter_block, void* input, void* output, FortranIn count,
                FortranIn type, FortranIn op, FortranIn comm) {
  set_error(error,
            MPI_Reduce_scatter_block(c_buffer(input), c_buffer(output), *count,
                                     PMPI_Type_f2c(*type), PMPI_Op_f2c(*op), PMPI_Comm_f2c(*comm)));
}

COLLSIM_FORTRAN(mpi_reduce_scatter, void* input, void* output, FortranIn counts, FortranIn type,
                FortranIn op, FortranIn comm) {
  set_error(error,
            MPI_Reduce_scatter(c_buffer(input), c_buffer(output), counts, PMPI_Type_f2c(*type),
                               PMPI_Op_f2c(*op), PMPI_Comm_f2c(*comm)));
}

COLLSIM_FORTRAN(mpi_bcast, void* buffer, FortranIn count, FortranIn type, FortranIn root,
                FortranIn comm) {
  set_error(error,
            MPI_Bcast(c_buffer(buffer), *count, PMPI_Type_f2c(*type), *root, PMPI_Comm_f2c(*comm)));
}

COLLSIM_FORTRAN(mpi_allgather, void* input, FortranIn input_count, FortranIn input_type,
                void* output, FortranIn count, FortranIn type, FortranIn comm) {
  set_error(error,
            MPI_Allgather(c_buffer(input), *input_count, PMPI_Type_f2c(*input_type),
                          c_buffer(output), *count, PMPI_Type_f2c(*type), PMPI_Comm_f2c(*comm)));
}

#ifdef COLLSIM_PERSISTENT

#if OMPI_MAJOR_VERSION >= 5
#define COLLSIM_FORTRAN_INIT(name, ...) \
  COLLSIM_FORTRAN(mpi_##name##_init, __VA_ARGS__, FortranIn comm, FortranIn info, MPI_Fint* request)
#else
#define COLLSIM_FORTRAN_INIT(name, ...)                                            \
  COLLSIM_FORTRAN(mpix_##name##_init, __VA_ARGS__, FortranIn comm, FortranIn info, \
                  MPI_Fint* request)
#endif

COLLSIM_FORTRAN_INIT(allreduce, void* input, void* output, FortranIn count, FortranIn type,
                     FortranIn op) {
  MPI_Request made = MPI_REQUEST_NULL;
  set_error(error, COLLSIM_PERSISTENT(Allreduce)(
                       c_buffer(input), c_buffer(output), *count, PMPI_Type_f2c(*type),
                       PMPI_Op_f2c(*op), PMPI_Comm_f2c(*comm), PMPI_Info_f2c(*info), &made));
  *request = PMPI_Request_c2f(made);
}

COLLSIM_FORTRAN_INIT(reduce, void* input, void* output, FortranIn count, FortranIn type,
                     FortranIn op, FortranIn root) {
  MPI_Request made = MPI_REQUEST_NULL;
  set_error(error, COLLSIM_PERSISTENT(Reduce)(c_buffer(input), c_buffer(output), *count,
                                              PMPI_Type_f2c(*type), PMPI_Op_f2c(*op), *root,
                                              PMPI_Comm_f2c(*comm), PMPI_Info_f2c(*info), &made));
  *request = PMPI_Request_c2f(made);
}

COLLSIM_FORTRAN_INIT(reduce_scatter_block, void* input, void* output, FortranIn count,
                     FortranIn type, FortranIn op) {
  MPI_Request made = MPI_REQUEST_NULL;
  set_error(error, COLLSIM_PERSISTENT(Reduce_scatter_block)(
                       c_buffer(input), c_buffer(output), *count, PMPI_Type_f2c(*type),
                       PMPI_Op_f2c(*op), PMPI_Comm_f2c(*comm), PMPI_Info_f2c(*info), &made));
  *request = PMPI_Request_c2f(made);
}

COLLSIM_FORTRAN_INIT(reduce_scatter, void* input, void* output, FortranIn counts, FortranIn type,
                     FortranIn op) {
  MPI_Request made = MPI_REQUEST_NULL;
  set_error(error, COLLSIM_PERSISTENT(Reduce_scatter)(
                       c_buffer(input), c_buffer(output), counts, PMPI_Type_f2c(*type),
                       PMPI_Op_f2c(*op), PMPI_Comm_f2c(*comm), PMPI_Info_f2c(*info), &made));
  *request = PMPI_Request_c2f(made);
}

COLLSIM_FORTRAN_INIT(bcast, void* buffer, FortranIn count, FortranIn type, FortranIn root) {
  MPI_Request made = MPI_REQUEST_NULL;
  set_error(error, COLLSIM_PERSISTENT(Bcast)(c_buffer(buffer), *count, PMPI_Type_f2c(*type), *root,
                                             PMPI_Comm_f2c(*comm), PMPI_Info_f2c(*info), &made));
  *request = PMPI_Request_c2f(made);
}

COLLSIM_FORTRAN_INIT(allgather, void* input, FortranIn input_count, FortranIn input_type,
                     void* output, FortranIn count, FortranIn type) {
  MPI_Request made = MPI_REQUEST_NULL;
  set_error(error,
            COLLSIM_PERSISTENT(Allgather)(c_buffer(input), *input_count, PMPI_Type_f2c(*input_type),
                                          c_buffer(output), *count, PMPI_Type_f2c(*type),
                                          PMPI_Comm_f2c(*comm), PMPI_Info_f2c(*info), &made));
  *request = PMPI_Request_c2f(made);
}

#endif
}

#endif
