#pragma once

#include <span>

#include "common/base/prefetch.hpp"
#include "common/row.hpp"

namespace collsim {

/// Splits each rank's step into compute, exposed communication and waiting.
class StepClock {
 public:
  StepClock(int ranks, int operations);

  void reset();
  void prefetch(int rank) const { collsim::prefetch(ranks_[rank]); }
  void begin_computing(int rank, Time now);
  void end_computing(int rank, Time now);
  /// The rank is in a call of the operation, and so are or were all the others of its group.
  void begin_communicating(int rank, int operation, Time now);
  /// Until that ends, the rank spends these shares of its time computing and in the operation's
  /// calls, in turns that are not simulated. It waits for the rest.
  void alternate(int rank, int operation, double computing, double communicating);
  /// Does nothing if that never began.
  void end_communicating(int rank, int operation, Time now);

  /// Means over the ranks. Calls that are exposed together share the time equally.
  double compute_us() const { return computing_us_ / static_cast<double>(ranks_.size()); }
  double busy_us(int operation) const {
    return busy_us_[operation] / static_cast<double>(ranks_.size());
  }
  double exposed_us(int operation) const {
    return exposed_us_[operation] / static_cast<double>(ranks_.size());
  }

 private:
  struct State {
    Time since;
    int computations = 0;
    std::vector<int> communicating;
    /// See `alternate`.
    int alternating = -1;
    double computing_share = 0;
    double communicating_share = 0;
  };

  State& settle(int rank, Time now);

  std::vector<State> ranks_;
  /// Summed over the ranks.
  double computing_us_ = 0;
  std::vector<double> busy_us_;
  std::vector<double> exposed_us_;
};

/// Gives the row the split of the steps that its `time_us` is the average of. `steps` have the
/// compute and the operations of each.
void average_steps(Row& row, std::span<const Row> steps, std::span<const CallTimes> times,
                   bool takes_mean);

}  // namespace collsim
