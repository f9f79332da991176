// The procedures that start, finish and free things, as Fortran programs see them.

#include <span>
#include <vector>

#include "native/pmpi/fortran.hpp"

#if defined(OPEN_MPI) || defined(MPICH)

namespace {

/// Fortran's requests for the length of a C call, which may set some to null.
class CRequests {
 public:
  CRequests(MPI_Fint* requests, int count) : fortran_(requests, std::max(count, 0)) {
    for (const MPI_Fint each : fortran_) c_.push_back(MPI_Request_f2c(each));
  }
  CRequests(const CRequests&) = delete;
  CRequests& operator=(const CRequests&) = delete;
  ~CRequests() {
    for (std::size_t i = 0; i < c_.size(); ++i) {
      if (c_[i] == MPI_REQUEST_NULL) fortran_[i] = MPI_Request_c2f(MPI_REQUEST_NULL);
    }
  }

  MPI_Request* get() { return c_.data(); }

 private:
  std::span<MPI_Fint> fortran_;
  std::vector<MPI_Request> c_;
};

/// The same for statuses. In both libraries Fortran's has the words of C's, but not its alignment.
class CStatuses {
 public:
  CStatuses(MPI_Fint* statuses, int count)
      : fortran_(statuses), c_(is_ignored(statuses) ? 0 : std::max(count, 0)) {
    for (std::size_t i = 0; i < c_.size(); ++i) PMPI_Status_f2c(fortran_ + (i * words), &c_[i]);
  }
  CStatuses(const CStatuses&) = delete;
  CStatuses& operator=(const CStatuses&) = delete;
  ~CStatuses() {
    for (std::size_t i = 0; i < c_.size(); ++i) PMPI_Status_c2f(&c_[i], fortran_ + (i * words));
  }

  /// Both libraries give MPI_STATUS_IGNORE and MPI_STATUSES_IGNORE one value.
  MPI_Status* get() { return c_.empty() ? MPI_STATUSES_IGNORE : c_.data(); }

 private:
  static constexpr std::size_t words = sizeof(MPI_Status) / sizeof(MPI_Fint);

  static bool is_ignored(const void* statuses) {
#ifdef OPEN_MPI
    return statuses == MPI_F_STATUS_IGNORE || statuses == MPI_F_STATUSES_IGNORE;
#else
    return statuses == MPI_F08_STATUS_IGNORE || statuses == MPI_F08_STATUSES_IGNORE;
#endif
  }

  MPI_Fint* fortran_;
  std::vector<MPI_Status> c_;
};

void count_from_one(MPI_Fint* indices, int count) {
  for (int i = 0; i < count; ++i) indices[i] += indices[i] == MPI_UNDEFINED ? 0 : 1;
}

int free_from_fortran(MPI_Fint* comm, int (*c_call)(MPI_Comm*)) {
  MPI_Comm handle = MPI_Comm_f2c(*comm);
  const int code = c_call(&handle);
  if (code == MPI_SUCCESS) *comm = MPI_Comm_c2f(handle);
  return code;
}

}  // namespace

using namespace collsim::native;

// A flag of 1 is true to every Fortran compiler.
extern "C" {

COLLSIM_FORTRAN(mpi_start, MPI_Fint* request) {
  set_error(error, MPI_Start(CRequests(request, 1).get()));
}

COLLSIM_FORTRAN(mpi_startall, FortranIn count, MPI_Fint* requests) {
  set_error(error, MPI_Startall(*count, CRequests(requests, *count).get()));
}

COLLSIM_FORTRAN(mpi_test, MPI_Fint* request, MPI_Fint* flag, MPI_Fint* status) {
  set_error(error, MPI_Test(CRequests(request, 1).get(), flag, CStatuses(status, 1).get()));
}

COLLSIM_FORTRAN(mpi_testall, FortranIn count, MPI_Fint* requests, MPI_Fint* flag,
                MPI_Fint* statuses) {
  set_error(error, MPI_Testall(*count, CRequests(requests, *count).get(), flag,
                               CStatuses(statuses, *count).get()));
}

COLLSIM_FORTRAN(mpi_testany, FortranIn count, MPI_Fint* requests, MPI_Fint* index, MPI_Fint* flag,
                MPI_Fint* status) {
  *index = MPI_UNDEFINED;
  set_error(error, MPI_Testany(*count, CRequests(requests, *count).get(), index, flag,
                               CStatuses(status, 1).get()));
  count_from_one(index, 1);
}

COLLSIM_FORTRAN(mpi_testsome, FortranIn count, MPI_Fint* requests, MPI_Fint* finished,
                MPI_Fint* indices, MPI_Fint* statuses) {
  *finished = 0;
  set_error(error, MPI_Testsome(*count, CRequests(requests, *count).get(), finished, indices,
                                CStatuses(statuses, *count).get()));
  count_from_one(indices, *finished);
}

COLLSIM_FORTRAN(mpi_request_get_status, FortranIn request, MPI_Fint* flag, MPI_Fint* status) {
  set_error(error,
            MPI_Request_get_status(MPI_Request_f2c(*request), flag, CStatuses(status, 1).get()));
}

COLLSIM_FORTRAN(mpi_wait, MPI_Fint* request, MPI_Fint* status) {
  set_error(error, MPI_Wait(CRequests(request, 1).get(), CStatuses(status, 1).get()));
}

COLLSIM_FORTRAN(mpi_waitall, FortranIn count, MPI_Fint* requests, MPI_Fint* statuses) {
  set_error(error, MPI_Waitall(*count, CRequests(requests, *count).get(),
                               CStatuses(statuses, *count).get()));
}

COLLSIM_FORTRAN(mpi_waitany, FortranIn count, MPI_Fint* requests, MPI_Fint* index,
                MPI_Fint* status) {
  *index = MPI_UNDEFINED;
  set_error(error, MPI_Waitany(*count, CRequests(requests, *count).get(), index,
                               CStatuses(status, 1).get()));
  count_from_one(index, 1);
}

COLLSIM_FORTRAN(mpi_waitsome, FortranIn count, MPI_Fint* requests, MPI_Fint* finished,
                MPI_Fint* indices, MPI_Fint* statuses) {
  *finished = 0;
  set_error(error, MPI_Waitsome(*count, CRequests(requests, *count).get(), finished, indices,
                                CStatuses(statuses, *count).get()));
  count_from_one(indices, *finished);
}

COLLSIM_FORTRAN(mpi_request_free, MPI_Fint* request) {
  set_error(error, MPI_Request_free(CRequests(request, 1).get()));
}

COLLSIM_FORTRAN(mpi_comm_free, MPI_Fint* comm) {
  set_error(error, free_from_fortran(comm, MPI_Comm_free));
}

COLLSIM_FORTRAN(mpi_comm_disconnect, MPI_Fint* comm) {
  set_error(error, free_from_fortran(comm, MPI_Comm_disconnect));
}

COLLSIM_FORTRAN(mpi_finalize) {
  set_error(error, MPI_Finalize());
}
}

#endif
