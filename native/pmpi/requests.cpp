#include "native/pmpi/requests.hpp"

#include <atomic>
#include <map>
#include <mutex>

#include "native/mpi/ranks.hpp"
#include "native/pmpi/accelerator.hpp"
#include "native/pmpi/aliased_call.hpp"

namespace collsim::native {
namespace {

/// The least limit that MPI allows.
constexpr int tags = 32768;

struct Ours {
  std::optional<AliasedCall> aliased;
  Persistent request;
  /// A request may outlive its communicator.
  std::weak_ptr<Accelerator> accelerator;
  int tag;
  bool active = false;
};

/// Never destroyed, like the accelerators.
struct Requests {
  std::mutex mutex;
  std::map<MPI_Request, Ours> by_handle;
  std::vector<int> spare_tags;
  OwnedComm self;
};

/// So that an application without persistent collectives pays one load in each wait.
std::atomic<bool> any_made = false;

Requests& requests() {
  static auto* only = new Requests;
  return *only;
}

/// MPI lets only one thread at a time use a request, so the result needs no lock.
Ours* find(MPI_Request handle) {
  const std::scoped_lock lock(requests().mutex);
  const auto found = requests().by_handle.find(handle);
  return found == requests().by_handle.end() ? nullptr : &found->second;
}

/// Our share of one start, test or wait of the application's. The MPI library does the rest.
class Progress {
 public:
  Progress(int count, const MPI_Request* handles) : count_(count), handles_(handles) {}

  /// The receives must have started.
  void start() {
    for_ours([](Ours& ours) {
      ours.active = true;
      ours.request.start();
    });
  }

  /// Returns whether any of ours has yet to finish.
  bool advance() {
    bool unfinished = false;
    for_ours([&](Ours& ours) {
      if (ours.active && ours.request.test()) {
        if (ours.aliased) ours.aliased->deliver();
        complete(ours);
      }
      unfinished = unfinished || ours.active;
    });
    return unfinished;
  }

  void finish() {
    while (advance()) {
    }
  }

  /// What the application's call returns, given what the library's did.
  int result(int code) const { return error_ != MPI_SUCCESS ? error_ : code; }

 private:
  static void complete(Ours& ours) {
    ours.active = false;
    PMPI_Send(nullptr, 0, MPI_BYTE, 0, ours.tag, requests().self.get());
  }

  /// A request that fails is complete.
  template <class Visit>
  void for_ours(Visit visit) noexcept {
    if (!any_made.load(std::memory_order_relaxed) || handles_ == nullptr) return;
    for (int i = 0; i < count_; ++i) {
      Ours* ours = find(handles_[i]);
      try {
        if (ours != nullptr) visit(*ours);
      } catch (const std::exception& error) {
        complete(*ours);
        const auto accelerator = ours->accelerator.lock();
        error_ = raise_error(accelerator ? accelerator->comm() : MPI_COMM_SELF, error);
      }
    }
  }

  int count_;
  const MPI_Request* handles_;
  int error_ = MPI_SUCCESS;
};

void adopt(Communicator& communicator, const Invocation& call, MPI_Comm comm, MPI_Request* handle) {
  std::optional<AliasedCall> aliased;
  if (AliasedCall::is_needed_for(call))
    aliased.emplace(call, communicator.rank(), communicator.size());
  Persistent request = communicator.init(aliased ? aliased->call() : call);
  Requests& all = requests();
  const std::scoped_lock lock(all.mutex);
  if (!any_made.exchange(true)) all.self = OwnedComm::duplicate(MPI_COMM_SELF);
  if (all.spare_tags.empty()) all.spare_tags.push_back(static_cast<int>(all.by_handle.size()));
  const int tag = all.spare_tags.back();
  all.spare_tags.pop_back();
  if (tag >= tags) throw RunError("too many persistent collectives; free some");
  PMPI_Recv_init(nullptr, 0, MPI_BYTE, 0, tag, all.self.get(), handle);
  all.by_handle.emplace(*handle, Ours{std::move(aliased), std::move(request),
                                      Accelerator::of(comm)->weak_from_this(), tag});
}

void forget(MPI_Request handle) {
  decltype(Requests::by_handle)::node_type gone;
  const std::scoped_lock lock(requests().mutex);
  gone = requests().by_handle.extract(handle);
  if (gone) requests().spare_tags.push_back(gone.mapped().tag);
}

}  // namespace

std::optional<int> offer_for_good(Collective collective, const std::optional<Invocation>& call,
                                  MPI_Comm comm, bool plain, MPI_Request* handle) noexcept {
  if (handle == nullptr) return std::nullopt;
  return offer(
      collective, call, comm, {.plain = plain, .persistent = true},
      [&](Communicator& ours, const Invocation& taken) { adopt(ours, taken, comm, handle); });
}

void close_requests() {
  // Ending an active one would wait for it, which needs the MPI library.
  std::erase_if(requests().by_handle, [](const auto& each) { return !each.second.active; });
}

}  // namespace collsim::native

using namespace collsim::native;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): each MPI has its own names.
extern "C" {

int MPI_Start(MPI_Request* handle) {
  Progress ours(1, handle);
  const int code = PMPI_Start(handle);
  if (code == MPI_SUCCESS) ours.start();
  return ours.result(code);
}

int MPI_Startall(int count, MPI_Request* handles) {
  Progress ours(count, handles);
  const int code = PMPI_Startall(count, handles);
  if (code == MPI_SUCCESS) ours.start();
  return ours.result(code);
}

int MPI_Test(MPI_Request* handle, int* flag, MPI_Status* status) {
  Progress ours(1, handle);
  ours.advance();
  return ours.result(PMPI_Test(handle, flag, status));
}

int MPI_Testall(int count, MPI_Request* handles, int* flag, MPI_Status* statuses) {
  Progress ours(count, handles);
  ours.advance();
  return ours.result(PMPI_Testall(count, handles, flag, statuses));
}

int MPI_Testany(int count, MPI_Request* handles, int* index, int* flag, MPI_Status* status) {
  Progress ours(count, handles);
  ours.advance();
  return ours.result(PMPI_Testany(count, handles, index, flag, status));
}

int MPI_Testsome(int count, MPI_Request* handles, int* finished, int* indices,
                 MPI_Status* statuses) {
  Progress ours(count, handles);
  ours.advance();
  return ours.result(PMPI_Testsome(count, handles, finished, indices, statuses));
}

int MPI_Request_get_status(MPI_Request handle, int* flag, MPI_Status* status) {
  Progress ours(1, &handle);
  ours.advance();
  return ours.result(PMPI_Request_get_status(handle, flag, status));
}

#if MPI_VERSION > 4 || (MPI_VERSION == 4 && MPI_SUBVERSION >= 1)
int MPI_Request_get_status_all(int count, const MPI_Request* handles, int* flag,
                               MPI_Status* statuses) {
  Progress ours(count, handles);
  ours.advance();
  return ours.result(PMPI_Request_get_status_all(count, handles, flag, statuses));
}

int MPI_Request_get_status_any(int count, const MPI_Request* handles, int* index, int* flag,
                               MPI_Status* status) {
  Progress ours(count, handles);
  ours.advance();
  return ours.result(PMPI_Request_get_status_any(count, handles, index, flag, status));
}

int MPI_Request_get_status_some(int count, const MPI_Request* handles, int* finished, int* indices,
                                MPI_Status* statuses) {
  Progress ours(count, handles);
  ours.advance();
  return ours.result(PMPI_Request_get_status_some(count, handles, finished, indices, statuses));
}
#endif

int MPI_Wait(MPI_Request* handle, MPI_Status* status) {
  Progress ours(1, handle);
  ours.finish();
  return ours.result(PMPI_Wait(handle, status));
}

int MPI_Waitall(int count, MPI_Request* handles, MPI_Status* statuses) {
  Progress ours(count, handles);
  ours.finish();
  return ours.result(PMPI_Waitall(count, handles, statuses));
}

int MPI_Waitany(int count, MPI_Request* handles, int* index, MPI_Status* status) {
  Progress ours(count, handles);
  while (ours.advance()) {
    int flag = 0;
    const int code = PMPI_Testany(count, handles, index, &flag, status);
    if (code != MPI_SUCCESS || flag != 0) return ours.result(code);
  }
  return ours.result(PMPI_Waitany(count, handles, index, status));
}

int MPI_Waitsome(int count, MPI_Request* handles, int* finished, int* indices,
                 MPI_Status* statuses) {
  Progress ours(count, handles);
  while (ours.advance()) {
    const int code = PMPI_Testsome(count, handles, finished, indices, statuses);
    if (code != MPI_SUCCESS || *finished != 0) return ours.result(code);
  }
  return ours.result(PMPI_Waitsome(count, handles, finished, indices, statuses));
}

int MPI_Request_free(MPI_Request* handle) {
  Progress ours(1, handle);
  ours.finish();
  if (any_made.load(std::memory_order_relaxed) && handle != nullptr) forget(*handle);
  return ours.result(PMPI_Request_free(handle));
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
