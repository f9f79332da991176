#include "native/execution/engine.hpp"

namespace collsim::native {
namespace {

using namespace std::chrono_literals;

/// A rank with a processor of its own spins for this many turns, some tens of microseconds, before
/// it lets others run.
constexpr std::uint64_t spinning_turns = 4096;
constexpr std::uint64_t turns_between_reliefs = 128;
constexpr auto time_between_checks = 100ms;

}  // namespace

Engine::Engine(MPI_Comm comm, const Options& options)
    : backend(comm, options),
      planner(backend.ranks(), options),
      blocking(backend, planner, 0, options.cached_plans) {
  const Ranks& ranks = backend.ranks();
  if (backend.host().has_shared_memory()) {
    barrier_.emplace(backend.host().memory(), ranks.local_index[ranks.rank]);
  }
}

void Engine::start(Activity& activity) {
  guard([&activity] {
    activity.start();
    activity.advance();
  });
  if (activity.active()) active_.push_back(&activity);
  idle_turns_ = 0;
}

void Engine::fail() {
  failure_ = std::current_exception();
  backend.host().announce_failure();
}

bool Engine::turn() {
  ++turns_;
  bool moved = backend.poll();
  for (Activity* activity : active_) moved = activity->advance() || moved;
  if (moved) std::erase_if(active_, [](const Activity* each) { return !each->active(); });
  return moved;
}

bool Engine::relieve(bool thoroughly) {
  // A sender that has run ahead into a later call can wait. Taking in all that it sends could fill
  // this rank's memory.
  return backend.host().relieve([this, thoroughly](const Label& label) {
    return !thoroughly && std::ranges::any_of(active_, [&label](const Activity* each) {
      return each->label().context == label.context && each->label().round != label.round;
    });
  });
}

void Engine::idle(Lock& lock) {
  const bool crowded = backend.ranks().crowded;
  const std::uint64_t spins = crowded ? 0 : spinning_turns;
  if (++idle_turns_ <= spins) {
    if (idle_turns_ % turns_between_reliefs == 0) relieve(false);
    return;
  }
  const Clock::time_point now = Clock::now();
  if (idle_turns_ == spins + 1) idle_since_ = last_check_ = now;
  const bool check_due = now - last_check_ > time_between_checks;
  if (check_due) {
    last_check_ = now;
    backend.host().check_neighbours();
  }
  if (relieve(check_due)) return;
  // A peer may be waiting for one of the application's own messages before it joins this call.
  if (idle_turns_ % 16 == 0) backend.host().mpi().nudge();
  const bool sleeps = crowded && now - idle_since_ > 200us;
  const bool locked = lock.owns_lock();
  if (locked) lock.unlock();
  sleeps ? std::this_thread::sleep_for(20us) : std::this_thread::yield();
  if (locked) lock.lock();
}

void Engine::meet_node(Lock& lock) {
  if (!barrier_) return;
  idle_turns_ = 0;
  for (barrier_->arrive(); !barrier_->passed();) poll(lock);
}

void Engine::start_background_progress() {
  if (background_.joinable()) return;
  background_ = std::jthread([this](const std::stop_token& stop) { look_after_requests(stop); });
}

/// Steps in only when nobody else has made a turn since it last looked.
void Engine::look_after_requests(const std::stop_token& stop) {
  std::uint64_t seen = 0;
  while (!stop.stop_requested()) {
    std::this_thread::sleep_for(2ms);
    const Lock lock(mutex_, std::try_to_lock);
    if (!lock || std::exchange(seen, turns_) != turns_ || blocking.active()) continue;
    // This thread's current device need not be the rank's.
    if (failure_ || std::ranges::any_of(active_, &Activity::on_device)) continue;
    try {
      for (std::uint64_t idle = 0; !active_.empty() && idle < spinning_turns;) {
        idle = turn() || relieve(false) ? 0 : idle + 1;
      }
    } catch (const std::exception&) {
      fail();  // the rank's next test or wait throws it
    }
    seen = turns_;
  }
}

}  // namespace collsim::native
