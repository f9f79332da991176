#pragma once

#include <algorithm>

#include "common/base/units.hpp"

namespace collsim::packet {

/// When a sender that hears nothing tries again. Each wait is twice the last, up to the longest.
struct RetrySchedule {
  /// Starts with a short wait, but gives up no sooner than with full ones.
  static RetrySchedule ramping(Time first, Time full, int retries) {
    RetrySchedule schedule{std::min(first, full), full, 0};
    const double patience = full.seconds() * (retries + 1) * (1 - 1e-9);
    for (double waited = schedule.first.seconds(); waited < patience;) {
      waited += schedule.wait_after(++schedule.most_timeouts).seconds();
    }
    return schedule;
  }

  /// After so many timeouts in a row.
  Time wait_after(int timeouts) const {
    Time wait = first;
    for (; timeouts > 0 && wait < longest; --timeouts) wait += wait;
    return std::min(wait, longest);
  }

  Time first;
  Time longest;
  /// At the next one in a row, it gives up.
  int most_timeouts = 0;
};

}  // namespace collsim::packet
