#pragma once

#include <map>

#include "sim/shortcuts/tape.hpp"

namespace collsim {

/// How a tape stands for the whole call: which of its steps repeat, and what they add up to.
struct Extension {
  /// The steps of a line from `first` up to `end` run so many more times.
  struct Repeat {
    std::uint32_t first = 0;
    std::uint32_t end = 0;
    Count times = 0;
    bool is_outermost = false;
  };

  /// Returns nothing if the passes of some loop are not alike.
  static std::optional<Extension> of(const Tape& tape);

  /// By line, in the order of their ends.
  std::vector<std::vector<Repeat>> repeats;
  std::int64_t messages = 0;
  Bytes bytes_sent;
  /// How many times as much the whole call does as the tape: by connection, and by rank.
  std::vector<double> growth;
  std::map<int, double> growth_of_rank;
  /// The most time that a connection's kernel gains.
  double added_pushing = 0;
};

}  // namespace collsim
