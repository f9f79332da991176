#pragma once

#include "sim/shortcuts/extent.hpp"
#include "sim/shortcuts/footprint.hpp"
#include "sim/shortcuts/recurrence.hpp"

namespace collsim {

/// Finds how one cast's call goes with nothing else on its links. If its loops are long, it
/// simulates their first passes and leaves the rest to a recurrence.
class Rehearsal {
 public:
  /// Without `measures_use`, the footprint is known only for a tape.
  Rehearsal(Stage& stage, const Script& script, Cast cast, bool measures_use);

  bool has_long_loop() const { return levels_ > 0; }
  /// As Stage::play.
  std::optional<Outcome> play(std::span<const Time> arrivals);

  /// After a call: what it was worked out by, or null if that alone does not give it.
  const Recurrence* recurrence() const {
    return extended_ && !was_simulated_ &&
                   extended_->shortfall.ps < length_of(extended_->outcome).ps / 1000
               ? &extended_->recurrence
               : nullptr;
  }
  const Cast& cast() const { return cast_; }
  const Footprint& footprint() const { return footprint_; }
  /// When the last call that was played used each resource, from its last arrival. Empty if only
  /// the ranks' arrivals and exits say so.
  std::vector<std::pair<Time, Time>> spans() const;

  /// Unless routes collide, a tape then needs only to fill its busiest resource or to keep the
  /// simulation's pace, and is trusted whatever the arrivals.
  bool is_rough = false;

 private:
  /// A tape that stands for the whole call.
  struct Extended {
    bool keeps_pace(const std::optional<Extent>& shorter) const;
    /// What a costly call takes with punctual ranks, where the recurrence is too slow.
    std::optional<Outcome> paced_since(const std::optional<Extent>& shorter) const;

    Recurrence recurrence;
    /// With all ranks punctual.
    Outcome outcome;
    /// How much longer that is than the tape, over the most that a resource has more to do.
    double slack = 0;
    /// Whether that needs no longer tape to confirm it.
    bool is_certain = false;
    /// Whether the tape's times also hold when ranks are far out of step.
    bool is_robust = false;
    /// What the busiest resource needs beyond the recurrence's time.
    Time shortfall;
    Extent extent;
    /// Whether a tape with ranks out of step has been held against it.
    bool was_tried_late = false;
  };

  std::optional<Extended> extend(Cut cut);
  bool holds_for(Extended& extended, std::span<const Time> arrivals);
  /// Looks for a recurrence. For punctual ranks it may return the call's outcome instead, and
  /// leave the search to be made again for others.
  std::optional<Outcome> search(bool is_punctual);

  Stage* stage_;
  const Script* script_;
  Cast cast_;
  bool measures_use_;
  Footprint footprint_;
  /// How many levels of Cut shorten a loop.
  int levels_ = 0;
  bool has_searched_ = false;
  std::optional<Extended> extended_;
  bool was_simulated_ = false;
};

}  // namespace collsim
