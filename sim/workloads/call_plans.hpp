#pragma once

#include <deque>

#include "sim/activity.hpp"
#include "sim/workloads/program.hpp"

namespace collsim {

/// How one group makes one of a program's calls.
struct CallPlan {
  Task run(Comm comm) const;

  const Program::Operation* operation;
  Job job;
  /// Resolved, unless the call is one way.
  Choice choice;
  double expected_seconds = 0;
  /// If it need not be simulated again: how it went when all ranks arrived at time 0.
  std::optional<CallRecord> rehearsal{};
};

/// The plans of all calls and groups. Groups that lie alike on their hosts share one.
class CallPlans {
 public:
  /// Returns the reason if an algorithm does not apply. `algorithm` is the job's.
  std::optional<std::string> make(const Allocation& allocation, const Program& program,
                                  const Choice& algorithm, Seed seed);

  const CallPlan& of(int call, int group) const { return *by_call_[call][group]; }
  /// The algorithms that an operation's calls run, without their parameters.
  std::vector<std::string> selected(const Program::Operation& operation) const;

 private:
  std::deque<CallPlan> plans_;
  std::vector<std::vector<const CallPlan*>> by_call_;
};

/// A group of the job's ranks, as its communicator sees it.
const Group& group_within(const Group& world, const std::vector<int>& members);

}  // namespace collsim
