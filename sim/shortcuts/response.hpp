#pragma once

#include "sim/shortcuts/rehearsal.hpp"

namespace collsim {

/// How a call's exits follow its arrivals: for each pair of ranks, how long after the one has
/// entered the other can leave. A rank leaves at the latest of those times, unless the order of
/// arrival changes which messages share a link.
class Response {
 public:
  /// Rehearses the call once for each rank, which is late by `lateness`. Returns nothing if the
  /// call aborts.
  static std::optional<Response> of(Rehearsal& rehearsal, Time lateness);

  /// Gives an outcome other arrivals, and moves each exit by as much as it is expected to move.
  void shift(Outcome& outcome, std::span<const Time> arrivals) const;

 private:
  Time exit_of(std::size_t place, std::span<const Time> arrivals) const;

  /// By the place that leaves, and then by the one that enters.
  std::vector<Time> lags_;
};

}  // namespace collsim
