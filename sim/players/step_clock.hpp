#pragma once

#include <span>

#include "common/base/prefetch.hpp"
#include "common/row.hpp"
#include "sim/explain/critical_path.hpp"
#include "sim/graph/job_graph.hpp"

namespace collsim {

/// Splits each rank's step into compute, exposed communication and waiting.
class StepClock {
 public:
  StepClock(int ranks, int operations);

  void reset();
  void prefetch(int rank) const { collsim::prefetch(ranks_[rank]); }
  /// A CPU that launches kernels counts as computing, but no collective slows it.
  void begin_computing(int rank, bool on_cpu, Time now);
  void end_computing(int rank, bool on_cpu, Time now);
  /// How long the rank has computed beside collectives since it was last asked.
  Time take_overlap(int rank, Time now);
  /// The rank is in a call of the operation, and so are or were all the others of its group.
  void begin_communicating(int rank, int operation, Time now);
  /// Until that ends, the rank spends these shares of its time computing and in the operation's
  /// calls, in turns that are not simulated. It waits for the rest.
  void alternate(int rank, int operation, double computing, double communicating);
  /// Does nothing if that never began.
  void end_communicating(int rank, int operation, Time now);

  /// Means over the ranks. Calls that are exposed together share the time equally.
  double compute_us() const;
  double busy_us(int operation) const {
    return busy_us_[operation] / static_cast<double>(ranks_.size());
  }
  double exposed_us(int operation) const {
    return exposed_us_[operation] / static_cast<double>(ranks_.size());
  }
  double compute_us(int rank) const { return ranks_[rank].computing_us; }

 private:
  struct State {
    Time since;
    int computations = 0;
    int on_cpu = 0;
    double computing_us = 0;
    double overlap_us = 0;
    std::vector<int> communicating;
    /// See `alternate`.
    int alternating = -1;
    double computing_share = 0;
    double communicating_share = 0;
  };

  State& settle(int rank, Time now);

  std::vector<State> ranks_;
  /// Summed over the ranks.
  std::vector<double> busy_us_;
  std::vector<double> exposed_us_;
};

/// For the step that has ended, whose critical path this is.
std::vector<CriticalPath::Stall> stalls_of(const JobGraph& graph, const StepClock& clock,
                                           const CriticalPath& path);

/// Gives the row the split of the steps that its `time_us` is the average of. `steps` have the
/// compute and the operations of each.
void average_steps(Row& row, std::span<const Row> steps, std::span<const CallTimes> times,
                   bool takes_mean);

}  // namespace collsim
