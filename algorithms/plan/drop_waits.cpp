#include "algorithms/plan/analysis.hpp"
#include "algorithms/plan/passes.hpp"

namespace collsim {

void drop_waits(Plan& plan) {
  const std::vector<DataFlow> flow = follow_data(plan);
  // Step i becomes step 2i + 1. Step 2i is a wait for the messages that it came after, however
  // indirectly; only messages heed those waits.
  std::vector<PlanStep> steps;
  for (std::size_t index = 0; index < plan.steps.size(); ++index) {
    PlanStep step = plan.steps[index];
    PlanStep pace;
    for (const int earlier : step.after) {
      pace.after.push_back((2 * earlier) + (plan.steps[earlier].is_message() ? 1 : 0));
    }
    step.after.clear();
    if (step.is_message()) step.after.push_back(static_cast<int>(steps.size()));
    for (const auto* needed : {&flow[index].producers, &flow[index].displaced}) {
      for (const int earlier : *needed) step.after.push_back((2 * earlier) + 1);
    }
    if (step.feeds != PlanStep::none) step.feeds = (2 * step.feeds) + 1;
    steps.push_back(std::move(pace));
    steps.push_back(std::move(step));
  }
  plan.steps = std::move(steps);
  tidy(plan);
}

}  // namespace collsim
