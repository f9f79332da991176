#include "sim/players/step_clock.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "common/base/text.hpp"

namespace collsim {

StepClock::StepClock(int ranks, int operations)
    : ranks_(ranks), busy_us_(operations), exposed_us_(operations) {}

void StepClock::reset() {
  computing_us_ = 0;
  std::ranges::fill(busy_us_, 0);
  std::ranges::fill(exposed_us_, 0);
}

StepClock::State& StepClock::settle(int rank, Time now) {
  State& state = ranks_[rank];
  const double us = (now - std::exchange(state.since, now)).us();
  const double computing = state.computations > 0 ? 1 : state.computing_share;
  computing_us_ += us * computing;
  // The shares of the time without compute: beside the calls that alternate with it, and apart.
  const double beside = std::min(state.communicating_share, 1 - computing);
  const double apart = 1 - computing - beside;
  const auto all = static_cast<double>(state.communicating.size());
  const double others = state.alternating < 0 ? all : all - 1;
  for (const int operation : state.communicating) {
    const bool alternates = operation == state.alternating;
    busy_us_[operation] += us * (alternates ? state.communicating_share : 1);
    exposed_us_[operation] += (us * beside / all) + (alternates ? 0 : us * apart / others);
  }
  return state;
}

void StepClock::begin_computing(int rank, Time now) {
  ++settle(rank, now).computations;
}

void StepClock::end_computing(int rank, Time now) {
  --settle(rank, now).computations;
}

void StepClock::begin_communicating(int rank, int operation, Time now) {
  settle(rank, now).communicating.push_back(operation);
}

void StepClock::end_communicating(int rank, int operation, Time now) {
  State& state = settle(rank, now);
  std::erase(state.communicating, operation);
  if (state.alternating == operation) alternate(rank, -1, 0, 0);
}

void StepClock::alternate(int rank, int operation, double computing, double communicating) {
  ranks_[rank].alternating = operation;
  ranks_[rank].computing_share = computing;
  ranks_[rank].communicating_share = communicating;
}

void average_steps(Row& row, std::span<const Row> steps, std::span<const CallTimes> times,
                   bool takes_mean) {
  const std::vector<std::size_t> averaged = averaged_calls(times, takes_mean);
  // To the picosecond, which hides the rounding of the sums.
  const auto rounded = [](double us) { return Time::from_seconds(std::max(0.0, us) / 1e6).us(); };
  const auto mean = [&](const auto& of_step) {
    double sum = 0;
    for (const std::size_t step : averaged) sum += of_step(steps[step]);
    return rounded(sum / static_cast<double>(averaged.size()));
  };

  const double step_us = row.time_us.value_or(0);
  const double compute_us = mean([](const Row& step) { return step.compute_us.value_or(0); });
  double exposed_us = 0;
  std::vector<std::string> shares;
  for (std::size_t index = 0; index < row.operations.size(); ++index) {
    OperationShare& operation = row.operations[index];
    operation.busy_us = mean([index](const Row& step) { return step.operations[index].busy_us; });
    operation.exposed_us =
        mean([index](const Row& step) { return step.operations[index].exposed_us; });
    operation.share = step_us > 0 ? operation.exposed_us / step_us : 0;
    exposed_us += operation.exposed_us;
    shares.push_back(fmt::format("{}={:.4g}", operation.name, operation.share));
  }
  row.compute_us = compute_us;
  row.exposed_us = rounded(exposed_us);
  row.waiting_us = rounded(step_us - compute_us - exposed_us);
  row.shares = join(shares, " ");
}

}  // namespace collsim
