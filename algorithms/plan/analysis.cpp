#include "algorithms/plan/analysis.hpp"

#include <map>
#include <ranges>

namespace collsim {
namespace {

/// Who last wrote each part of a buffer, and who has read it since.
class BufferHistory {
 public:
  struct Part {
    int writer = PlanStep::none;
    std::vector<int> readers;
  };

  auto parts(Span span) {
    const auto first = cut(span.offset);
    return std::ranges::subrange(first, cut(span.end()));
  }
  void write(Span span, int step) {
    const auto old = parts(span);
    parts_.erase(old.begin(), old.end());
    parts_[span.offset].writer = step;
  }

 private:
  std::map<Count, Part>::iterator cut(Count at) {
    return parts_.try_emplace(at, std::prev(parts_.upper_bound(at))->second).first;
  }

  std::map<Count, Part> parts_{{0, {}}};
};

void follow_read(BufferHistory& buffer, Span source, int step, std::vector<DataFlow>& flow) {
  for (auto& [offset, part] : buffer.parts(source)) {
    part.readers.push_back(step);
    if (part.writer == PlanStep::none) continue;
    flow[step].producers.push_back(part.writer);
    flow[part.writer].consumers.push_back(step);
  }
}

void follow_write(BufferHistory& buffer, Span target, int step, std::vector<DataFlow>& flow) {
  for (const auto& [offset, part] : buffer.parts(target)) {
    if (part.writer != PlanStep::none) flow[step].displaced.push_back(part.writer);
    for (const int reader : part.readers) {
      flow[reader].overwriters.push_back(step);
      if (reader != step) flow[step].displaced.push_back(reader);
    }
  }
  buffer.write(target, step);
}

/// A wait earns its place only where it joins several steps to several others.
void dissolve_waits(Plan& plan) {
  std::vector<PlanStep>& steps = plan.steps;
  std::vector<int> followers(steps.size());
  const auto is_wait = [&](int step) { return steps[step].sort == PlanStep::Sort::wait; };
  for (int step = static_cast<int>(steps.size()) - 1; step >= 0; --step) {
    if (is_wait(step) && followers[step] == 0) continue;
    for (const int earlier : steps[step].after) ++followers[earlier];
  }

  std::vector<std::vector<int>> replacement(steps.size());
  std::vector<PlanStep> kept;
  for (int step = 0; step < std::ssize(steps); ++step) {
    std::vector<int> after;
    for (const int earlier : steps[step].after) {
      after.insert(after.end(), replacement[earlier].begin(), replacement[earlier].end());
    }
    sort_and_deduplicate(after);
    if (is_wait(step) &&
        followers[step] * std::ssize(after) <= followers[step] + std::ssize(after)) {
      replacement[step] = std::move(after);
      continue;
    }
    replacement[step] = {static_cast<int>(kept.size())};
    kept.push_back(std::move(steps[step]));
    kept.back().after = std::move(after);
  }
  for (PlanStep& step : kept) {
    if (step.feeds != PlanStep::none) step.feeds = replacement[step.feeds][0];
  }
  steps = std::move(kept);
}

void drop_implied_orderings(Plan& plan) {
  std::vector<int> implied_for(plan.steps.size(), PlanStep::none);
  for (int step = 0; step < std::ssize(plan.steps); ++step) {
    std::vector<int>& after = plan.steps[step].after;
    if (after.size() < 2) continue;
    sort_and_deduplicate(after);
    for (int earlier = after.back(); earlier > after.front(); --earlier) {
      if (implied_for[earlier] != step && !std::ranges::binary_search(after, earlier)) continue;
      for (const int before : plan.steps[earlier].after) implied_for[before] = step;
    }
    std::erase_if(after, [&](int earlier) { return implied_for[earlier] == step; });
  }
}

}  // namespace

std::vector<DataFlow> follow_data(const Plan& plan) {
  std::vector<DataFlow> flow(plan.steps.size());
  std::map<int, BufferHistory> buffers;
  for (int index = 0; index < std::ssize(plan.steps); ++index) {
    const PlanStep& step = plan.steps[index];
    for (const Span source : step.sources) {
      if (!source.empty()) follow_read(buffers[source.buffer], source, index, flow);
    }
    if (!step.target.empty()) follow_write(buffers[step.target.buffer], step.target, index, flow);
  }
  for (DataFlow& each : flow) {
    for (auto* list : {&each.producers, &each.consumers, &each.displaced, &each.overwriters}) {
      sort_and_deduplicate(*list);
    }
  }
  return flow;
}

bool Precedence::holds(int earlier, int later) {
  if (earlier >= later) return false;
  if (later != later_) {
    later_ = scanned_down_to_ = later;
    marks_[later] = ++search_;
  }
  for (; scanned_down_to_ > earlier; --scanned_down_to_) {
    if (marks_[scanned_down_to_] != search_) continue;
    for (const int before : plan_->steps[scanned_down_to_].after) marks_[before] = search_;
  }
  return marks_[earlier] == search_;
}

void sort_and_deduplicate(std::vector<int>& steps) {
  std::ranges::sort(steps);
  steps.erase(std::ranges::unique(steps).begin(), steps.end());
}

void tidy(Plan& plan) {
  drop_implied_orderings(plan);
  dissolve_waits(plan);
  drop_implied_orderings(plan);
}

}  // namespace collsim
