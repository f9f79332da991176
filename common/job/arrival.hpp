#pragma once

#include <vector>

#include "common/base/random.hpp"
#include "common/config/settings.hpp"

namespace collsim {

/// When each rank enters a call.
class ArrivalPattern {
 public:
  /// Throws an InputError for keys that contradict each other.
  explicit ArrivalPattern(const Settings& settings);

  bool has_skew() const { return skew_ > Time{} || imbalance_ > 0; }
  bool needs_message_time() const { return imbalance_ > 0; }
  /// Each rank's delay after the first arrival. `message_time` is the time to send one message of
  /// the job's size, which an imbalance factor multiplies.
  std::vector<Time> delays(int ranks, Time message_time, Seed seed) const;

 private:
  double (*lateness_)(int rank, int last, Random& random);
  Time skew_;
  double imbalance_;
};

}  // namespace collsim
