#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace collsim {

/// What to tune for. docs/tuning.md describes the choices.
struct TuningGoal {
  /// The library that will follow the rules: "collsim", "openmpi" or "nccl".
  std::string target = "collsim";
  /// Picks what is least behind the best at its worst swept point, by the p99 of the repeats.
  bool robust = false;
  /// Promises about every call of the program, which admit more rules.
  std::vector<std::string> assumptions{};
};

/// The best algorithm for one collective, job and size.
struct TunedSize {
  std::string collective;
  int nodes = 0;
  int ranks = 0;
  std::int64_t size_bytes = 0;
  std::string algorithm;
  /// Geometric means over the swept points. The second is infinite if the library does not finish
  /// without rules.
  double time_us = 0;
  double untuned_us = 0;
  /// `untuned_us` over `time_us`.
  double speedup = 1;
  /// The most that it loses at one swept point against the best algorithm there.
  double worst_slowdown = 1;
};

/// What further assumptions would gain for a collective, at the size where they gain most.
struct ForgoneGain {
  std::string collective;
  std::vector<std::string> assumptions;
  double speedup = 1;
};

struct Tuning {
  std::vector<TunedSize> sizes;
  std::vector<ForgoneGain> forgone;
  /// The text of the target's rules file.
  std::string rules;
};

}  // namespace collsim
