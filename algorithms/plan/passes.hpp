#pragma once

#include <span>
#include <string_view>

#include "algorithms/algorithm.hpp"
#include "algorithms/plan/plan.hpp"

namespace collsim {

// No pass changes a message's length, peer or tag, or makes a step wait for one that the algorithm
// did not already wait for, directly or not. So none can cause a deadlock.

/// Reads a copy's source in place of its target, or writes its target in place of its source.
void remove_copies(Plan& plan);
/// Merges a reduction into the one that takes its result further, unless it overlaps a transfer.
void fuse_reductions(Plan& plan);
/// Drops unused scratch, and lets buffers whose lives do not overlap share memory.
void reuse_scratch(Plan& plan);
/// Keeps only the waits that the data need, and those of one message for another, which set the
/// algorithm's pace.
void drop_waits(Plan& plan);
/// Marks the receives that one reduction alone reads. See PlanStep::feeds.
void feed_reductions(Plan& plan);

struct Pass {
  std::string_view name;
  void (*run)(Plan& plan);
  /// Where an algorithm declares the flag that can forbid this pass.
  const Parameter<bool>* Algorithm::* permission = nullptr;

  /// The flag of the choice, or of one of its parts, that is false and so forbids it. Else null.
  const Parameter<bool>* forbidden_by(const Choice& choice) const;
};

/// In the order in which they run.
std::span<const Pass> all_passes();

/// Records one rank's run of a resolved choice, and runs the passes that it allows.
Plan compile(const Choice& choice, const Problem& problem, int rank, bool in_place);

}  // namespace collsim
