#include "native/pmpi/executor.hpp"

#include <algorithm>
#include <bit>
#include <mutex>
#include <set>

#include "native/device/call_memory.hpp"
#include "native/mpi/ranks.hpp"
#include "native/pmpi/errors.hpp"
#include "native/pmpi/preferences.hpp"
#include "native/pmpi/race.hpp"

namespace collsim::native {
namespace {

/// Each takes a file descriptor, and half a MiB for each rank.
constexpr int most_with_shared_memory = 64;
/// Ending an executor is collective, and a pooled one has no later call in which its ranks meet. So
/// these last until MPI_Finalize, and further ones end with their communicator.
constexpr int most_pooled = 32;

/// Never destroyed: a rank that exits without MPI_Finalize must look dead to the others.
struct Pool {
  std::mutex mutex;
  std::set<Executor*> all;
  std::vector<std::shared_ptr<Executor>> idle;  ///< the most recently used last
  std::int64_t last_serial = 0;
};

Pool& pool() {
  static auto* only = new Pool;
  return *only;
}

void require_equal_preferences(MPI_Comm comm) {
  std::string first = preferences().text();
  share_text(comm, first);
  if (first != preferences().text()) {
    throw InputError(
        "the COLLSIM_ variables or the rules differ between ranks; give every rank the same");
  }
}

}  // namespace

Executor::Executor(MPI_Comm comm) {
  require_equal_preferences(comm);
  std::unique_lock lock(pool().mutex);
  std::array<std::int64_t, 4> most{++pool().last_serial,
                                   std::ranges::count_if(pool().all, &Executor::is_pooled_),
                                   std::ranges::count_if(pool().all, &Executor::has_shared_memory_),
                                   CallMemory::may_be_on_a_gpu() ? 1 : 0};
  lock.unlock();
  // The first rank's count alone is sure never to come again in this group.
  if (rank_in(comm) != 0) most[0] = 0;
  PMPI_Allreduce(MPI_IN_PLACE, most.data(), most.size(), MPI_INT64_T, MPI_MAX, comm);
  const auto [serial, pooled, sharing, drivers] = most;

  Options options{.ranks_per_node = preferences().ranks_per_node, .background_progress = true};
  options.shared_memory = sharing < most_with_shared_memory;
  try {
    ours_ = std::make_unique<Communicator>(comm, options);
  } catch (const SharedError& error) {
    if (preferences().take == Preferences::Take::always) throw;
    warn_once(comm, std::string("the MPI library carries our messages: ") + error.what());
    options.shared_memory = false;
    ours_ = std::make_unique<Communicator>(comm, options);
  }
  ours_->use(preferences().algorithm);
  ours_->follow(preferences().rules);
  PMPI_Comm_group(comm, &group_);
  serial_ = serial;
  is_pooled_ = pooled < most_pooled;
  has_shared_memory_ = options.shared_memory;
  may_meet_devices_ = drivers > 0;
  lock.lock();
  pool().all.insert(this);
}

Executor::~Executor() {
  int ended = 0;
  PMPI_Finalized(&ended);
  if (ended == 0) PMPI_Group_free(&group_);
  const std::scoped_lock lock(pool().mutex);
  pool().all.erase(this);
}

bool Executor::serves(MPI_Group group) const {
  int likeness = MPI_UNEQUAL;
  PMPI_Group_compare(group_, group, &likeness);
  return likeness == MPI_IDENT;
}

Executor::Loan Executor::borrow(MPI_Comm comm) {
  MPI_Group group = MPI_GROUP_NULL;
  PMPI_Comm_group(comm, &group);
  std::shared_ptr<Executor> found;
  {
    const std::scoped_lock lock(pool().mutex);
    auto& idle = pool().idle;
    for (auto each = idle.rbegin(); each != idle.rend(); ++each) {
      if (!(*each)->serves(group)) continue;
      found = std::move(*each);
      idle.erase(std::next(each).base());
      break;
    }
  }
  PMPI_Group_free(&group);

  const std::int64_t serial = found ? found->serial_ : 0;
  std::array<std::int64_t, 2> most{serial, -serial};
  PMPI_Allreduce(MPI_IN_PLACE, most.data(), most.size(), MPI_INT64_T, MPI_MAX, comm);
  const bool agreed = most[0] == -most[1];
  if (found && agreed) return {found, false};
  if (found) give_back(std::move(found));
  // Threads that borrow at the same time can find different ones on different ranks. They would do
  // so again and again if they gave the new one back.
  auto made = std::make_shared<Executor>(comm);
  return {made, !agreed || !made->is_pooled_};
}

void Executor::give_back(std::shared_ptr<Executor> executor) {
  if (!executor->is_pooled_ || !executor->ours_ || executor->ours_->has_failed()) return;
  const std::scoped_lock lock(pool().mutex);
  pool().idle.push_back(std::move(executor));
}

void Executor::close_all() {
  const std::scoped_lock lock(pool().mutex);
  for (Executor* each : pool().all) each->ours_.reset();
}

Executor::Verdict& Executor::verdict(Collective collective, Count bytes) {
  const auto size_class = std::bit_width(static_cast<std::uint64_t>(std::min(bytes, longest_race)));
  return verdicts_[static_cast<int>(collective)][size_class];
}

}  // namespace collsim::native
