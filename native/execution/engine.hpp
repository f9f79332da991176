#pragma once

#include <chrono>
#include <exception>
#include <mutex>
#include <thread>

#include "native/execution/activity.hpp"
#include "native/shared/counter_barrier.hpp"

namespace collsim::native {

/// Advances all the calls of a communicator that are under way. Callers hold its lock.
class Engine {
 public:
  using Lock = std::unique_lock<std::mutex>;

  /// Collective.
  Engine(MPI_Comm comm, const Options& options);

  /// Until there is a persistent request only one thread comes here, and short calls are spared the
  /// lock.
  Lock lock() { return has_requests_ ? Lock(mutex_) : Lock(); }
  void expect_requests() {
    if (!has_requests_) has_requests_ = true;
  }

  void start(Activity& activity);
  void abandon(const Activity& activity) { std::erase(active_, &activity); }
  /// One turn, without waiting.
  void poll(Lock& lock) {
    guard([&] { turn() ? void(idle_turns_ = 0) : idle(lock); });
  }
  void wait(const Activity& activity, Lock& lock) {
    while (activity.active()) poll(lock);
  }
  /// Waits for the ranks of this node.
  void meet_node(Lock& lock);
  void start_background_progress();
  bool has_failed() const { return static_cast<bool>(failure_); }

  Backend backend;
  Planner planner;
  Activity blocking;

 private:
  using Clock = std::chrono::steady_clock;

  /// An error in the middle of a call leaves the ranks out of step. Every later step throws it
  /// again, and so touches no buffer that its caller has taken back.
  template <class Step>
  void guard(Step step) {
    if (failure_) std::rethrow_exception(failure_);
    try {
      step();
    } catch (...) {
      fail();
      throw;
    }
  }
  /// Keeps the exception that is being handled.
  void fail();
  bool turn();
  void idle(Lock& lock);
  bool relieve(bool thoroughly);
  void look_after_requests(const std::stop_token& stop);

  std::mutex mutex_;
  bool has_requests_ = false;
  std::exception_ptr failure_;
  std::vector<Activity*> active_;
  std::optional<CounterBarrier> barrier_;
  std::uint64_t turns_ = 0;
  std::uint64_t idle_turns_ = 0;
  Clock::time_point idle_since_;
  Clock::time_point last_check_;
  std::jthread background_;
};

}  // namespace collsim::native
