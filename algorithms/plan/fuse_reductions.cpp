#include "algorithms/plan/passes.hpp"
#include "algorithms/plan/rewriting.hpp"

namespace collsim {
namespace {

/// Whether the first's sources last until the second has finished.
bool can_postpone(Rewriting& sweep, int first, int second) {
  for (const Span source : sweep[first].sources) {
    if (!can_reduce_from(sweep[second], source)) return false;
  }
  return std::ranges::all_of(sweep.flow(first).overwriters, [&](int writer) {
    return writer == first || writer == second || sweep.precedes(second, writer);
  });
}

/// Whether the first runs while data for the second are still to come, and so hides its time.
bool overlaps_a_transfer(Rewriting& sweep, int first, int second) {
  return std::ranges::any_of(sweep.flow(second).producers, [&](int producer) {
    return sweep[producer].is_message() && !sweep.precedes(producer, first);
  });
}

void fuse_into_reader(Rewriting& sweep, int first) {
  if (sweep[first].sort != PlanStep::Sort::reduce || !sweep.is_fresh(first)) return;
  const int second = sweep.sole_reader(first);
  if (second == PlanStep::none || !sweep.is_fresh(second)) return;
  const Span partial = sweep[first].target;
  std::vector<Span> rest = sweep[second].sources;
  // Only (a + b) + c and c + (a + b) round as a + b + c does.
  const bool keeps_rounding = rest[0] == partial || rest[1] == partial;
  if (!keeps_rounding || overlaps_a_transfer(sweep, first, second) ||
      !can_postpone(sweep, first, second)) {
    return;
  }
  std::erase(rest, partial);
  std::vector<Span>& sources = sweep.change(second).sources = sweep[first].sources;
  sources.insert(sources.end(), rest.begin(), rest.end());
  sweep.remove(first);
}

}  // namespace

void fuse_reductions(Plan& plan) {
  Rewriting::repeat(plan, fuse_into_reader);
}

void feed_reductions(Plan& plan) {
  const std::vector<DataFlow> flow = follow_data(plan);
  for (int index = 0; index < std::ssize(plan.steps); ++index) {
    PlanStep& step = plan.steps[index];
    if (step.sort == PlanStep::Sort::receive) step.feeds = sole_reader(plan, flow, index);
  }
}

}  // namespace collsim
