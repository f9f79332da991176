#include "algorithms/plan/plan.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

#include "algorithms/checker/checked_memory.hpp"

namespace collsim {
namespace {

std::string message_text(const PlanStep& step) {
  const bool sends = step.sort == PlanStep::Sort::send;
  std::string text = fmt::format("{} {} {} {}", sends ? "send" : "receive",
                                 step.payload().empty() ? "nothing" : describe(step.payload()),
                                 sends ? "to" : "from", step.peer);
  if (step.tag != 0) text += fmt::format(", tag {}", step.tag);
  if (step.feeds != PlanStep::none) text += fmt::format(", feeding {}", step.feeds);
  return text;
}

std::string step_text(const PlanStep& step) {
  if (step.sort == PlanStep::Sort::wait) return "wait";
  if (step.is_message()) return message_text(step);
  std::vector<std::string> sources;
  sources.reserve(step.sources.size());
  for (const Span source : step.sources) sources.push_back(describe(source));
  const char* moving = step.is_copy() ? "copy" : "stage";
  return fmt::format("{} {} = {}", sources.size() > 1 ? "reduce" : moving, describe(step.target),
                     join(sources, " + "));
}

}  // namespace

Count Plan::scratch_total() const {
  return std::accumulate(scratch.begin(), scratch.end(), Count{0});
}

std::string Plan::text() const {
  std::string text;
  for (std::size_t index = 0; index < steps.size(); ++index) {
    const PlanStep& step = steps[index];
    const std::string after =
        step.after.empty() ? "" : fmt::format("after {}", fmt::join(step.after, " "));
    text += fmt::format("{:>4}  {:<14}  {}{}\n", index, after, step_text(step),
                        step.on_cpu ? ", on the CPU" : "");
  }
  return text;
}

std::string Plan::summary() const {
  int messages = 0;
  int reductions = 0;
  int copies = 0;
  std::size_t waits = 0;
  for (const PlanStep& step : steps) {
    waits += step.after.size();
    if (step.is_message()) {
      ++messages;
    } else if (step.sort != PlanStep::Sort::wait) {
      ++(step.sources.size() == 1 ? copies : reductions);
    }
  }
  const auto fed = std::ranges::count_if(
      steps, [](const PlanStep& step) { return step.feeds != PlanStep::none; });
  return fmt::format("messages {}, feeding {}, reductions {}, copies {}, waits {}, scratch {}",
                     messages, fed, reductions, copies, waits, scratch_total());
}

}  // namespace collsim
