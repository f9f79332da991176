#pragma once

#include <set>

#include "algorithms/algorithm.hpp"

namespace collsim {

/// Names of what users promise about their program, beyond its being legal.
using Assumptions = std::set<std::string>;

/// The best algorithm for one size.
struct Winner {
  Bytes size;
  /// Where its rule starts: halfway to the size before on a logarithmic scale, or at half the
  /// first.
  Bytes from;
  Choice offer;
  /// The offer with the parameters that it chose, if they were the same under all conditions.
  Choice selected;
};

/// The winners for one job, by ascending size.
struct Ladder {
  Collective collective = Collective::allreduce;
  int ranks = 0;
  int nodes = 0;
  std::vector<Winner> winners{};
};

/// A library that takes rules. Define a `Registered<TuningTarget>` to add one.
struct TuningTarget {
  std::string name;
  std::string help;
  std::string file_name;
  /// The algorithm that stands for the library without rules.
  std::string untuned;
  /// What it can be told to run, the plainest first, which wins a tie.
  std::vector<std::string> (*offers)(Collective collective);
  /// Whether it has every algorithm and parameter of ours, offered or not.
  bool runs_anything = false;
  /// The collectives that its file must cover, if some are not enough.
  std::vector<Collective> must_cover{};
  /// If set: false where it would run something else in the offer's place.
  bool (*honours)(const Choice& offer, const Settings& point, const Job& job, int ranks) = nullptr;
  /// Whether a rule can leave a call to the library's own choice, which then competes too.
  bool can_defer = false;
  /// What users may assume, and which of those must hold for the offer's rule to be right.
  std::vector<std::string> assumptions{};
  Assumptions (*needs)(const Choice& offer, Collective collective) = nullptr;
  /// The ladders ascend by collective, ranks and nodes.
  std::string (*write)(const std::vector<Ladder>& ladders);
};

/// Throws an InputError, from `origin`, for a word that is none of the target's assumptions.
Assumptions assumptions_named(const TuningTarget& target, const std::vector<std::string>& words,
                              const Origin& origin);

/// Every combination of the parameters' values, where "" leaves a parameter open.
std::vector<std::string> variants(
    const std::string& name,
    const std::vector<std::pair<std::string, std::vector<std::string>>>& parameters);

}  // namespace collsim
