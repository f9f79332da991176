#include "sim/run/progress.hpp"

#include <sys/time.h>

#include <csignal>

namespace collsim {
namespace {

std::atomic<SimulationProgress*> own_progress = nullptr;
std::atomic<const Scheduler*> watched = nullptr;
std::atomic<int> unsettled_samples = 0;

void sample_clock(int /*signal*/) {
  const Scheduler* scheduler = watched;
  if (scheduler == nullptr) return;
  SimulationProgress& progress = *own_progress;
  constexpr double settled_share = 0.2;
  if (unsettled_samples > 0 &&
      scheduler->now().seconds() < settled_share * progress.expected_seconds) {
    --unsettled_samples;
    return;
  }
  progress.simulated_ps = scheduler->now().ps;
}

}  // namespace

SimulationProgress::Sampler::Sampler(const Scheduler& scheduler, double expected_seconds,
                                     bool starts_slowly) {
  if (own_progress == nullptr) return;
  constexpr int samples_in_a_minute = 300;
  unsettled_samples = starts_slowly ? samples_in_a_minute : 0;
  own_progress.load()->expected_seconds = expected_seconds;
  watched = &scheduler;
  struct sigaction action{};
  action.sa_handler = sample_clock;
  action.sa_flags = SA_RESTART;
  sigaction(SIGALRM, &action, nullptr);
  constexpr timeval period{.tv_sec = 0, .tv_usec = 200'000};
  const itimerval timer{period, period};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

SimulationProgress::Sampler::~Sampler() {
  watched = nullptr;
}

void SimulationProgress::adopt() {
  own_progress = this;
}

void SimulationProgress::report(const FirstEstimate& estimate) {
  SimulationProgress* progress = own_progress;
  if (progress == nullptr || progress->has_estimate_) return;
  progress->estimate_ = estimate;
  progress->has_estimate_ = true;
  progress->simulated_ps = 0;
}

double SimulationProgress::share_done() const {
  if (expected_seconds <= 0) return 0;
  const double ratio = Time{simulated_ps}.seconds() / expected_seconds;
  constexpr double trusted = 0.8;
  return ratio < trusted ? ratio : 1 - ((1 - trusted) * trusted / ratio);
}

}  // namespace collsim
