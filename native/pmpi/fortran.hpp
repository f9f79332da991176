#pragma once

#include <mpi.h>

// Some Fortran bindings call the library's PMPI_ functions, and so would pass us by: a Fortran rank
// would wait in the library's collective, and a C rank in ours. That is all of Open MPI's bindings,
// and in MPICH the procedures of mpi_f08 that take no buffer. So we replace those, with functions
// that convert their arguments and call the C interface. Every argument comes by address, and a
// handle of mpi_f08 is laid out as the integer that it holds.

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and a list of parameters.
#define COLLSIM_FORTRAN_ALIAS(other, name) \
  [[gnu::alias(#name "_f08_")]] decltype(name##_f08_) other;

#ifdef OPEN_MPI
/// Compilers add one underscore to the names of mpif.h and the mpi module, or on request two.
#define COLLSIM_FORTRAN_ALIASES(name) \
  COLLSIM_FORTRAN_ALIAS(name##_, name) COLLSIM_FORTRAN_ALIAS(name##__, name)
#else
#define COLLSIM_FORTRAN_ALIASES(name)
#endif

/// Begins the definition of a procedure. It ends with `error`, which mpi_f08 may leave out.
#define COLLSIM_FORTRAN(name, ...)                              \
  void name##_f08_(__VA_ARGS__ __VA_OPT__(, ) MPI_Fint* error); \
  COLLSIM_FORTRAN_ALIASES(name)                                 \
  void name##_f08_(__VA_ARGS__ __VA_OPT__(, ) MPI_Fint* error)
// NOLINTEND(bugprone-macro-parentheses)

namespace collsim::native {

using FortranIn = const MPI_Fint*;

inline void set_error(MPI_Fint* error, int code) {
  if (error != nullptr) *error = code;
}

}  // namespace collsim::native
