#include "sim/shortcuts/dry_rank.hpp"

namespace collsim {

bool DryRank::has_long_loop(Cut cut) const {
  return std::ranges::any_of(seen_, [cut](const Loop& loop) {
    return cut.passes_to_run(loop.number, loop.depth) < loop.number;
  });
}

Count DryRank::passes_to_run(Count number, int depth) {
  if (number <= passes_run) return number;
  if (seen_.empty() || seen_.back().number != number) seen_.push_back({number, depth});
  open_.push_back({number, depth});
  return passes_run;
}

void DryRank::on_end_of_pass() {
  Loop& loop = open_.back();
  ++loop.done;
  if (has_spawned_in_loop_ && loop.done < passes_run) return;  // its tasks may take turns
  if (loop.done == 1) weight_ *= loop.number - passes_run + 1;
  if (loop.done == 2) weight_ /= loop.number - passes_run + 1;
  if (loop.done == passes_run) open_.pop_back();
}

}  // namespace collsim
