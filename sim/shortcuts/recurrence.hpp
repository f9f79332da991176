#pragma once

#include "sim/shortcuts/program.hpp"

namespace collsim {

/// Finds how a whole call goes, from the tape of its shortened loops.
class Recurrence {
 public:
  /// `taped` is how the tape's own rehearsal went.
  Recurrence(const Tape& tape, const Extension& extension, const Cast& cast, const Outcome& taped);

  /// As Stage::play.
  std::optional<Outcome> play(std::span<const Time> arrivals) const;
  const Program& program() const { return program_; }

 private:
  Program program_;
  /// The traffic of the whole call, and a path with the causes that are not followed.
  Outcome common_;
};

}  // namespace collsim
