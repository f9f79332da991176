#pragma once

#include "common/base/units.hpp"

namespace collsim {

/// A step's time that was too doubtful to keep, for those who now have to wait for a better one.
struct FirstEstimate {
  Time time;
  Time doubt;
  /// What the next attempt costs, for all steps together.
  std::int64_t messages = 0;
};

}  // namespace collsim
