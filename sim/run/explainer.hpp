#pragma once

#include "sim/communicator/ranks.hpp"
#include "sim/explain/link_watch.hpp"
#include "sim/players/allocation.hpp"

namespace collsim {

/// Gathers the critical paths of the timed calls, and holds them against the fabric's lower bound.
class Explainer {
 public:
  /// `hosts` has the host of each of the job's nodes.
  Explainer(const Allocation& allocation, const Problem& problem);

  void add(const CallRecord& call, const CallTimes& times);
  /// Averaged over the same calls as the row's `time_us`.
  Explanation explanation(std::vector<LinkUse> links);

 private:
  struct Bound {
    double seconds = 0;
    std::string cause = "nothing in the fabric";
  };
  struct Timed {
    Explanation::Parts parts_us;
    Bound bound;
  };

  static void raise(Bound& bound, double seconds, const std::string& cause);

  bool takes_mean_;
  int transfers_per_call_;
  Bound punctual_;
  /// What remains to be done after the last arrival, whichever rank's that is.
  double seconds_after_last_ = 0;
  std::vector<CallTimes> times_;
  std::vector<Timed> calls_;
};

}  // namespace collsim
