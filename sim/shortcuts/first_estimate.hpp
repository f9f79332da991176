#pragma once

#include "common/base/units.hpp"
#include "sim/shortcuts/limits.hpp"

namespace collsim {

/// A step's time that was too doubtful to keep, for those who now have to wait for a better one.
struct FirstEstimate {
  /// A cheaper attempt is over before anyone would break it off.
  static constexpr std::int64_t least_messages = 20 * affordable_messages;

  Time time;
  Time doubt;
  /// What the next attempt costs, for each step.
  std::int64_t messages = 0;
};

}  // namespace collsim
