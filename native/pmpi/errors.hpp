#pragma once

#include <mpi.h>

#include <exception>
#include <string>

namespace collsim::native {

/// Gives the error to the communicator's error handler, and returns its MPI code if that returns.
/// A bad COLLSIM_ variable or rule is no fault of one call, and ends the job whatever the handler.
int raise_error(MPI_Comm comm, const std::exception& error);
[[noreturn]] void abort_job(const std::exception& error);

/// The communicator's first rank prints it, unless that process has already warned.
void warn_once(MPI_Comm comm, const std::string& message);

}  // namespace collsim::native
