#pragma once

#include <fmt/format.h>

#include <cmath>

#include "tests/support/process.hpp"

namespace collsim {

/// Runs a scenario made of overrides on one core. Its output is CSV. Exits if it fails.
inline Finished measure(const std::vector<std::string>& overrides,
                        const std::string& program = COLLSIM_BIN_DIR "/collsim") {
  std::vector<std::string> words{program, "run", "/dev/null", "-j1", "--format=csv"};
  words.insert(words.end(), overrides.begin(), overrides.end());
  const Finished run = run_process(words);
  if (run.status == 0 && run.out.find(",ok,") != std::string::npos) return run;
  fmt::print(stderr, "{} failed:\n{}{}", program, run.out, run.err);
  std::exit(1);
}

/// The same with every message simulated.
inline Finished measure_exactly(std::vector<std::string> overrides) {
  overrides.emplace_back("exact=true");
  return measure(overrides);
}

/// How many times as fast that is as a `collsim` that has no shortcuts. The two take turns. Other
/// work on the machine only ever adds time, so the least of each counts.
inline double exact_gain_over(const std::string& program, const std::vector<std::string>& overrides,
                              int rounds) {
  double theirs = INFINITY;
  double ours = INFINITY;
  for (int round = 0; round < rounds; ++round) {
    theirs = std::min(theirs, measure(overrides, program).cpu_seconds);
    ours = std::min(ours, measure_exactly(overrides).cpu_seconds);
  }
  fmt::print("{:.2f} CPU s against {:.2f}\n", ours, theirs);
  return theirs / ours;
}

/// Prints figures beside their targets, and remembers a miss for the exit status.
class Targets {
 public:
  void at_least(std::string_view what, double figure, double target) {
    report(what, figure, "at least", target, figure >= target);
  }
  void at_most(std::string_view what, double figure, double target) {
    report(what, figure, "at most", target, figure <= target);
  }
  int status() const { return missed_ ? 1 : 0; }

 private:
  void report(std::string_view what, double figure, std::string_view bound, double target,
              bool met) {
    fmt::print("{:<58} {:>8.2f}  ({} {:g}){}\n", what, figure, bound, target,
               met ? "" : "  MISSED");
    missed_ = missed_ || !met;
  }

  bool missed_ = false;
};

}  // namespace collsim
