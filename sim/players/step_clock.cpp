#include "sim/players/step_clock.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "common/base/text.hpp"

namespace collsim {

StepClock::StepClock(int ranks, int operations)
    : ranks_(ranks), busy_us_(operations), exposed_us_(operations) {}

void StepClock::reset() {
  for (State& state : ranks_) state.computing_us = state.overlap_us = 0;
  std::ranges::fill(busy_us_, 0);
  std::ranges::fill(exposed_us_, 0);
}

StepClock::State& StepClock::settle(int rank, Time now) {
  State& state = ranks_[rank];
  const double us = (now - std::exchange(state.since, now)).us();
  const double on_gpu = state.computations > 0 ? 1 : state.computing_share;
  const double computing = state.on_cpu > 0 ? 1 : on_gpu;
  state.computing_us += us * computing;
  // The shares of the time without compute: beside the calls that alternate with it, and apart.
  const double beside = std::min(state.communicating_share, 1 - computing);
  const double apart = 1 - computing - beside;
  const auto all = static_cast<double>(state.communicating.size());
  const double others = state.alternating < 0 ? all : all - 1;
  if (others > 0) state.overlap_us += us * on_gpu;
  for (const int operation : state.communicating) {
    const bool alternates = operation == state.alternating;
    busy_us_[operation] += us * (alternates ? state.communicating_share : 1);
    exposed_us_[operation] += (us * beside / all) + (alternates ? 0 : us * apart / others);
  }
  return state;
}

void StepClock::begin_computing(int rank, bool on_cpu, Time now) {
  State& state = settle(rank, now);
  ++(on_cpu ? state.on_cpu : state.computations);
}

void StepClock::end_computing(int rank, bool on_cpu, Time now) {
  State& state = settle(rank, now);
  --(on_cpu ? state.on_cpu : state.computations);
}

Time StepClock::take_overlap(int rank, Time now) {
  return Time::from_seconds(std::exchange(settle(rank, now).overlap_us, 0) / 1e6);
}

double StepClock::compute_us() const {
  double sum = 0;
  for (const State& state : ranks_) sum += state.computing_us;
  return sum / static_cast<double>(ranks_.size());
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

std::vector<CriticalPath::Stall> stalls_of(const JobGraph& graph, const StepClock& clock,
                                           const CriticalPath& path) {
  // The path goes through whoever computes while the others wait.
  double waited_us =
      ((path[static_cast<int>(Cause::compute)] + path[static_cast<int>(Cause::launch)]) / 1e6) -
      clock.compute_us();
  double usual_us = 0;
  double slow_us = 0;
  int slowest = 0;
  bool has_uneven_load = false;
  for (int rank = 0; rank < graph.ranks(); ++rank) {
    const double us = clock.compute_us(rank);
    if (graph.slowness.empty() || graph.slowness[rank] == 1) {
      usual_us = std::max(usual_us, us);
    } else if (us > slow_us) {
      slow_us = us;
      slowest = rank;
    }
  }
  for (const JobGraph::Operation& operation : graph.operations) {
    has_uneven_load = has_uneven_load || !operation.load.empty();
  }
  std::vector<CriticalPath::Stall> stalls;
  if (const double us = std::min(slow_us - usual_us, waited_us); usual_us > 0 && us > 0) {
    stalls.push_back({fmt::format("straggler rank {}", slowest), us * 1e6});
    waited_us -= us;
  }
  std::vector<std::string> causes;
  if (graph.training && graph.training->has_pipeline) causes.emplace_back("pipeline bubble");
  if (has_uneven_load) causes.emplace_back("the busiest experts");
  if (!graph.training && std::ranges::any_of(graph.operations, &JobGraph::Operation::on_cpu))
    causes.emplace_back("the CPU or slower ranks");
  if (causes.empty() && graph.jitter > 0) {
    // Beyond that many deviations, ranks wait because they have less to do.
    constexpr double most_deviations = 5;
    waited_us = std::min(waited_us, most_deviations * graph.jitter * usual_us);
    causes.emplace_back("stragglers from jitter");
  }
  if (!causes.empty()) stalls.push_back({join(causes, " and "), waited_us * 1e6});
  return stalls;
}

}  // namespace collsim
