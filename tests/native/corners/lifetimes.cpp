// Communicators that come and go, and what runs while they do.

#include <dlfcn.h>

#include <array>
#include <atomic>
#include <cmath>
#include <thread>

#include "tests/native/corners/world.hpp"

namespace {

std::atomic<int> splits = 0;

}  // namespace

/// The preloaded library splits a communicator whenever it sets up.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): each MPI has its own names.
int PMPI_Comm_split(MPI_Comm comm, int colour, int key, MPI_Comm* part) {
  ++splits;
  const auto next = reinterpret_cast<decltype(&PMPI_Comm_split)>(dlsym(RTLD_NEXT, __func__));
  return next(comm, colour, key, part);
}

namespace collsim {
namespace {

class Lifetime : public World {
 protected:
  /// The callback runs collectives on `used`, or without one on the communicator that ends.
  static void on_deletion_of(MPI_Comm comm, MPI_Comm* used = nullptr) {
    const auto callback = [](MPI_Comm ending, int /*key*/, void* value, void* /*extra*/) {
      MPI_Comm all = value == nullptr ? ending : *static_cast<MPI_Comm*>(value);
      int size = 0;
      int own = 0;
      MPI_Comm_size(all, &size);
      MPI_Comm_rank(all, &own);
      bool right = sum_over(all, 1, MPI_INT) == size && sum_over(all, 1.0, MPI_DOUBLE) == size;
      // An MPI library drops the NaN of one rank or of the other.
      for (const int odd_one : {0, 1}) {
        double most = own == odd_one ? NAN : 1.0;
        MPI_Allreduce(MPI_IN_PLACE, &most, 1, MPI_DOUBLE, MPI_MAX, all);
        right = right && std::isnan(most);
      }
      if (!right) MPI_Abort(MPI_COMM_WORLD, 3);
      ++callbacks;
      return MPI_SUCCESS;
    };
    int key = MPI_KEYVAL_INVALID;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, callback, &key, nullptr);
    MPI_Comm_set_attr(comm, key, static_cast<void*>(used));
  }

  static inline int callbacks = 0;
};

TEST_F(Lifetime, ADeleteCallbackMayUseTheCommunicatorThatEnds) {
  for (const int calls : {0, 1, many_calls}) {
    // Whether the callback comes before or after the library's own can differ between ranks.
    for (const bool early : {true, false, rank == 0}) {
      MPI_Comm comm = duplicate();
      if (early) on_deletion_of(comm);
      for (int call = 0; call < calls; ++call) EXPECT_EQ(sum_over(comm, 1.0, MPI_DOUBLE), ranks);
      if (!early) on_deletion_of(comm);
      MPI_Comm_free(&comm);
    }
  }
  EXPECT_EQ(callbacks, 9);
}

TEST_F(Lifetime, ACallbackOfFinalizeMayUseCommunicators) {
  static std::array<MPI_Comm, 2> comms{world, duplicate()};
  for (MPI_Comm& comm : comms) on_deletion_of(MPI_COMM_SELF, &comm);
  EXPECT_EQ(sum_over(world, 1, MPI_INT), ranks);
}

TEST_F(Lifetime, ShortLivedCommunicatorsAreSetUpOnce) {
  std::vector<float> floats(1 << 18);
  std::vector<int> ints(1 << 18);
  const auto live_briefly = [&](int at_once) {
    std::vector<MPI_Comm> comms(at_once);
    for (MPI_Comm& comm : comms) {
      comm = duplicate();
      floats.back() = 1;
      ints.back() = 1;
      MPI_Allreduce(MPI_IN_PLACE, floats.data(), 1 << 18, MPI_FLOAT, MPI_SUM, comm);
      MPI_Allreduce(MPI_IN_PLACE, ints.data(), 1 << 18, MPI_INT, MPI_SUM, comm);
      EXPECT_EQ(floats.back(), ranks);
      EXPECT_EQ(ints.back(), ranks);
    }
    for (MPI_Comm& comm : comms) MPI_Comm_free(&comm);
  };
  live_briefly(1);
  const int before = splits;
  for (const int at_once : {1, 1, 5}) live_briefly(at_once);
  EXPECT_EQ(splits, before);
  EXPECT_GT(before, 0);
}

TEST_F(Lifetime, RanksInAnotherOrderAreAnotherGroup) {
  for (int round = 0; round < 2 * ranks; ++round) {
    MPI_Comm comm = MPI_COMM_NULL;
    const int position = (rank + round) % ranks;
    MPI_Comm_split(world, 0, position, &comm);
    double sum = 1;
    const double own = 1;
    MPI_Reduce(&own, &sum, 1, MPI_DOUBLE, MPI_SUM, 0, comm);
    EXPECT_EQ(sum, position == 0 ? ranks : 1);
    MPI_Comm_free(&comm);
  }
}

using Threads = World;

TEST_F(Threads, UseDuplicatesAtTheSameTime) {
  int level = MPI_THREAD_SINGLE;
  MPI_Query_thread(&level);
  ASSERT_EQ(level, MPI_THREAD_MULTIPLE);
  std::vector<MPI_Comm> comms(18);
  for (MPI_Comm& comm : comms) comm = duplicate();
  std::array<std::jthread, 3> threads;
  for (std::size_t first = 0; first < threads.size(); ++first) {
    threads.at(first) = std::jthread([&, first] {
      for (std::size_t index = first; index < comms.size(); index += threads.size()) {
        for (std::size_t call = 0; call < 2 * index; ++call) {
          const auto own = static_cast<double>((100 * index) + call);
          EXPECT_EQ(sum_over(comms[index], own, MPI_DOUBLE), own * ranks);
        }
        MPI_Comm_free(&comms[index]);
      }
    });
  }
}

}  // namespace
}  // namespace collsim
