#include "sim/shortcuts/dry_rank.hpp"

#include "sim/shortcuts/tape.hpp"

namespace collsim {

bool DryRank::has_long_loop(int window) const {
  return std::ranges::any_of(seen_, [window](const Loop& loop) {
    return Tape::passes_for(loop.number, loop.depth, window) < loop.number;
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
  if (loop.done == 1) weight_ *= loop.number - passes_run + 1;
  if (loop.done == 2) weight_ /= loop.number - passes_run + 1;
  if (loop.done == passes_run) open_.pop_back();
}

}  // namespace collsim
