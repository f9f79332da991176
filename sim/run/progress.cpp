#include "sim/run/progress.hpp"

#include <sys/time.h>

#include <csignal>

namespace collsim {
namespace {

std::atomic<SimulationProgress*> own_progress = nullptr;
std::atomic<const Scheduler*> watched = nullptr;

void sample_clock(int /*signal*/) {
  if (const Scheduler* scheduler = watched) own_progress.load()->simulated_ps = scheduler->now().ps;
}

}  // namespace

SimulationProgress::Sampler::Sampler(const Scheduler& scheduler, double expected_seconds) {
  if (own_progress == nullptr) return;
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

double SimulationProgress::share_done() const {
  if (expected_seconds <= 0) return 0;
  const double ratio = Time{simulated_ps}.seconds() / expected_seconds;
  constexpr double trusted = 0.8;
  return ratio < trusted ? ratio : 1 - ((1 - trusted) * trusted / ratio);
}

}  // namespace collsim
