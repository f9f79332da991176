#include "algorithms/plan/passes.hpp"

#include "algorithms/plan/recorder.hpp"
#include "algorithms/selection.hpp"

namespace collsim {

const Parameter<bool>* Pass::forbidden_by(const Choice& choice) const {
  if (permission == nullptr) return nullptr;
  const Parameter<bool>* flag = choice.algorithm->*permission;
  if (flag != nullptr && !choice.parameters.find(*flag).value_or(true)) return flag;
  for (const Parameter<std::string>* part : choice.algorithm->parts) {
    if (!choice.parameters.given(*part)) continue;
    if (const auto* inner = forbidden_by(part_named(choice.parameters[*part]))) return inner;
  }
  return nullptr;
}

std::span<const Pass> all_passes() {
  // The first three gain from the order that drop-waits gives up.
  static constexpr std::array passes{
      Pass{"remove-copies", remove_copies},
      Pass{"fuse-reductions", fuse_reductions, &Algorithm::allows_fusion},
      Pass{"reuse-scratch", reuse_scratch},
      Pass{"drop-waits", drop_waits, &Algorithm::allows_overlap},
      Pass{"feed-reductions", feed_reductions, &Algorithm::allows_overlap}};
  return passes;
}

Plan compile(const Choice& choice, const Problem& problem, int rank, bool in_place) {
  Plan plan = record(choice, problem, rank, in_place);
  for (const Pass& pass : all_passes()) {
    if (pass.forbidden_by(choice) == nullptr) pass.run(plan);
  }
  return plan;
}

}  // namespace collsim
