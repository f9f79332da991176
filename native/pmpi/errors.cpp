#include "native/pmpi/errors.hpp"

#include <fmt/format.h>

#include <atomic>
#include <map>
#include <mutex>

#include "native/length_error.hpp"
#include "native/mpi/ranks.hpp"

namespace collsim::native {
namespace {

bool has_fatal_handler(MPI_Comm comm) {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  PMPI_Comm_get_errhandler(comm, &handler);
  const bool fatal = handler == MPI_ERRORS_ARE_FATAL;
  PMPI_Errhandler_free(&handler);
  return fatal;
}

/// A standard code where there is one. Otherwise one of our own, which MPI_Error_string explains.
int code_of(const std::exception& error) {
  if (dynamic_cast<const LengthError*>(&error) != nullptr) return MPI_ERR_TRUNCATE;
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) return MPI_ERR_NO_MEM;
  static std::mutex mutex;
  static auto* codes = new std::map<std::string, int>;
  const std::scoped_lock lock(mutex);
  const std::string text = fmt::format("collsim: {:.{}}", error.what(), MPI_MAX_ERROR_STRING - 16);
  const auto [entry, is_new] = codes->try_emplace(text, MPI_ERR_OTHER);
  // MPICH finds the text of a new code only if its class is new too.
  static const int own_class = [] {
    int made = MPI_ERR_OTHER;
    PMPI_Add_error_class(&made);
    return made;
  }();
  if (is_new && PMPI_Add_error_code(own_class, &entry->second) == MPI_SUCCESS) {
    PMPI_Add_error_string(entry->second, text.c_str());
  }
  return entry->second;
}

}  // namespace

int raise_error(MPI_Comm comm, const std::exception& error) {
  if (dynamic_cast<const InputError*>(&error) != nullptr || has_fatal_handler(comm)) {
    abort_job(error);
  }
  const int code = code_of(error);
  PMPI_Comm_call_errhandler(comm, code);
  return code;
}

void abort_job(const std::exception& error) {
  fmt::print(stderr, "collsim: error: {}\n", error.what());
  PMPI_Abort(MPI_COMM_WORLD, dynamic_cast<const InputError*>(&error) != nullptr ? 2 : 1);
  std::abort();
}

void warn_once(MPI_Comm comm, const std::string& message) {
  static std::atomic<bool> warned = false;
  if (rank_in(comm) != 0 || warned.exchange(true)) return;
  fmt::print(stderr, "collsim: warning: {}\n", message);
}

}  // namespace collsim::native
