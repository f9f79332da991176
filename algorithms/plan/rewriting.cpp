#include "algorithms/plan/rewriting.hpp"

namespace collsim {

Rewriting::Rewriting(Plan& plan)
    : plan_(&plan), flow_(follow_data(plan)), precedence_(plan), changed_(plan.steps.size()) {}

void Rewriting::repeat(Plan& plan, void (*rewrite)(Rewriting& sweep, int step)) {
  for (bool changed = true; changed;) {
    Rewriting sweep(plan);
    for (int step = 0; step < std::ssize(plan.steps); ++step) rewrite(sweep, step);
    changed = std::ranges::count(sweep.changed_, true) > 0;
    if (changed) tidy(plan);
  }
}

bool Rewriting::is_fresh(int step) const {
  const auto fresh = [this](const std::vector<int>& steps) {
    return std::ranges::none_of(steps, [this](int other) { return changed_[other]; });
  };
  const DataFlow& data = flow_[step];
  return !changed_[step] && fresh(data.producers) && fresh(data.consumers) &&
         fresh(data.displaced) && fresh(data.overwriters);
}

PlanStep& Rewriting::change(int step) {
  changed_[step] = true;
  return plan_->steps[step];
}

int Rewriting::sole_reader(int writer) const {
  return collsim::sole_reader(*plan_, flow_, writer);
}

int sole_reader(const Plan& plan, const std::vector<DataFlow>& flow, int writer) {
  if (flow[writer].consumers.size() != 1) return PlanStep::none;
  const int index = flow[writer].consumers[0];
  const PlanStep& reader = plan.steps[index];
  const Span data = plan.steps[writer].target;
  const auto touches = [data](Span span) { return span.overlaps(data); };
  const auto replaces_a_part = [&](int other) {
    return other > writer && touches(plan.steps[other].target);
  };
  const bool sole = reader.sort == PlanStep::Sort::reduce &&
                    std::ranges::count(reader.sources, data) == 1 &&
                    std::ranges::count_if(reader.sources, touches) == 1 &&
                    std::ranges::none_of(flow[index].producers, replaces_a_part) &&
                    (is_scratch(data) || reader.target == data);
  return sole ? index : PlanStep::none;
}

}  // namespace collsim
