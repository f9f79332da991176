// Which accelerator a communicator has, and when it ends. The application's attribute callbacks run
// inside MPI_Comm_free and MPI_Finalize and may call collectives, so ours end only after those.

#include <atomic>

#include "native/mpi/ranks.hpp"
#include "native/pmpi/accelerator.hpp"
#include "native/pmpi/preferences.hpp"
#include "native/pmpi/requests.hpp"

namespace collsim::native {
namespace {

using Held = std::shared_ptr<Accelerator>;

std::atomic<bool> has_ended = false;

/// A communicator that this thread is freeing, whose attribute may be gone already. A callback can
/// free further ones.
struct Freeing {
  Held accelerator;
  const Freeing* outer;
};
thread_local const Freeing* freeing = nullptr;

int accelerator_key() {
  static const int key = [] {
    const auto drop = [](MPI_Comm /*comm*/, int /*key*/, void* held, void* /*extra*/) {
      delete static_cast<Held*>(held);
      return MPI_SUCCESS;
    };
    int made = MPI_KEYVAL_INVALID;
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, drop, &made, nullptr);
    return made;
  }();
  return key;
}

Held accelerator_for(MPI_Comm comm) {
  int between_groups = 0;
  PMPI_Comm_test_inter(comm, &between_groups);
  return between_groups != 0 || size_of(comm) == 1 ? nullptr : std::make_shared<Accelerator>(comm);
}

int free_communicator(MPI_Comm* comm, int (*library_call)(MPI_Comm*)) noexcept {
  Freeing own{nullptr, freeing};
  try {
    if (Accelerator* accelerator = comm == nullptr ? nullptr : Accelerator::of(*comm)) {
      own.accelerator = accelerator->shared_from_this();
      freeing = &own;
    }
  } catch (const std::exception& error) {
    return raise_error(*comm, error);
  }
  const int code = library_call(comm);
  freeing = own.outer;
  return code;
}

}  // namespace

Accelerator* Accelerator::of(MPI_Comm comm) {
  if (comm == MPI_COMM_NULL || has_ended.load(std::memory_order_relaxed) ||
      preferences().take == Preferences::Take::never) {
    return nullptr;
  }
  if (comm == MPI_COMM_WORLD) {
    static const auto* world = new Held(accelerator_for(comm));
    return world->get();
  }
  for (const Freeing* each = freeing; each != nullptr; each = each->outer) {
    if (each->accelerator->comm() == comm) return each->accelerator.get();
  }
  Held* held = nullptr;
  int found = 0;
  if (PMPI_Comm_get_attr(comm, accelerator_key(), static_cast<void*>(&held), &found) !=
      MPI_SUCCESS) {
    return nullptr;
  }
  if (found != 0) return held->get();
  const Held made = accelerator_for(comm);
  if (made) PMPI_Comm_set_attr(comm, accelerator_key(), new Held(made));
  return made.get();
}

}  // namespace collsim::native

using namespace collsim::native;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): each MPI has its own names.
extern "C" {

int MPI_Comm_free(MPI_Comm* comm) {
  return free_communicator(comm, PMPI_Comm_free);
}

int MPI_Comm_disconnect(MPI_Comm* comm) {
  return free_communicator(comm, PMPI_Comm_disconnect);
}

int MPI_Finalize() {
  if (has_ended) return PMPI_Finalize();
  try {
    const bool reports = preferences().reports && rank_in(MPI_COMM_WORLD) == 0;
    const int code = PMPI_Finalize();
    has_ended = true;
    close_requests();
    Executor::close_all();
    if (reports) print_report();
    return code;
  } catch (const std::exception& error) {
    abort_job(error);
  }
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
