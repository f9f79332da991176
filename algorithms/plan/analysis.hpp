#pragma once

#include "algorithms/plan/plan.hpp"

namespace collsim {

/// How one step's data relate to the other steps'. Each list is sorted.
struct DataFlow {
  std::vector<int> producers;  ///< wrote what it reads
  std::vector<int> consumers;  ///< read what it wrote
  /// Were the last to read or write where it writes.
  std::vector<int> displaced;
  /// Are the next to write where it reads. It may be one of them itself.
  std::vector<int> overwriters;
};

/// By step.
std::vector<DataFlow> follow_data(const Plan& plan);

/// Says whether one step always finishes before another starts. Questions about the same later step
/// share their work.
class Precedence {
 public:
  explicit Precedence(const Plan& plan) : plan_(&plan), marks_(plan.steps.size()) {}

  bool holds(int earlier, int later);

 private:
  const Plan* plan_;
  std::vector<int> marks_;  ///< equal to `search_` for the steps found before `later_`
  int search_ = 0;
  int later_ = PlanStep::none;
  int scanned_down_to_ = 0;
};

void sort_and_deduplicate(std::vector<int>& steps);

/// Removes the waits that nothing needs and the orderings that others imply, and renumbers.
void tidy(Plan& plan);

}  // namespace collsim
