#pragma once

#include "sim/shortcuts/extension.hpp"

namespace collsim {

/// An extended tape, in the compact form that a recurrence runs.
struct Program {
  /// Only the main causes are followed along the chains of waits.
  static constexpr int followed = 4;
  using Parts = std::array<float, followed>;

  /// As Tape::Timing, in picoseconds.
  struct Delays {
    float posting, answer, pushing, pushed, proxy, proxy_overlap, lead, service, latency;
    int most_ahead = 0;
    /// What a picosecond of all but the latency adds to each cause that is followed.
    Parts shares{};
  };
  struct Line {
    std::uint32_t first_step = 0;
    /// Its latest operations have a ring of `mask` + 1 results.
    std::uint32_t first_result = 0;
    std::uint32_t mask = 0;
    /// In the cast.
    int member = 0;
    bool is_first = false;
  };

  Program(const Tape& tape, const Extension& extension, const Cast& cast);

  /// The first two are late arrival and latency.
  std::array<int, followed> causes{};
  /// The subject of a repeat is the step to go back to, and its timing an index into `repeats`.
  std::vector<Tape::Step> steps;
  std::vector<Delays> delays;
  std::vector<Line> lines;
  std::vector<Extension::Repeat> repeats;
  /// The ranks and the lane of each.
  std::vector<PairKey> connections;
  std::uint32_t results = 0;

 private:
  void choose_causes(const Tape& tape);
  void add_line(const Tape& tape, std::size_t index, std::span<const Extension::Repeat> repeated);
  Delays delays_of(const Tape::Timing& timing) const;
};

}  // namespace collsim
