#pragma once

#include "sim/shortcuts/script.hpp"

namespace collsim {

/// How far into a call a tape got. Two tapes of different lengths show the simulation's pace.
struct Extent {
  /// Whether the whole call can take this many seconds, at the pace since the shorter tape.
  bool allows(double length, const Extent& shorter) const;
  /// The whole call, if that pace was the busiest resource's and every rank kept it. The rest of
  /// the call then takes as long as that resource needs. `whole` is the recurrence's outcome.
  std::optional<Outcome> at_full_load(const Extent& shorter, const Outcome& whole) const;

  Outcome taped;
  /// In seconds: the most that a resource has to do beyond the tape.
  double load_left = 0;
  bool is_link_busiest = false;
};

}  // namespace collsim
