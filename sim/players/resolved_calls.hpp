#pragma once

#include <deque>
#include <map>

#include "sim/graph/job_graph.hpp"
#include "sim/players/activity.hpp"

namespace collsim {

/// How one group makes one of a graph's calls.
struct ResolvedCall {
  Task run(Comm comm) const;

  const JobGraph::Operation* operation;
  Job job;
  /// Resolved, unless the call is one way.
  Choice choice;
  PointToPoint one_way{};
  double expected_seconds = 0;
  Script script{};
  /// Whether shortcuts can work out its exits once all its ranks have entered.
  bool can_skip = false;
};

/// The resolved calls of all calls and groups. Groups that lie alike on their hosts share one.
class ResolvedCalls {
 public:
  /// Returns the reason if an algorithm does not apply. `algorithms` has one for each operation.
  std::optional<std::string> make(const Allocation& allocation, const JobGraph& graph,
                                  const std::vector<Choice>& algorithms, Seed seed);

  struct OfGroup {
    const ResolvedCall* resolved;
    /// As the algorithm numbers its ranks, which is with the root first.
    const Group* group;
  };
  const OfGroup& of(std::int64_t call, int group) const { return by_call_[call][group]; }
  /// The algorithms that an operation's calls run, without their parameters.
  std::vector<std::string> selected(const JobGraph::Operation& operation) const;

 private:
  const std::vector<int>& renumbered(const Group& world, const std::vector<int>& group, int root);

  std::deque<ResolvedCall> resolved_;
  std::vector<std::vector<OfGroup>> by_call_;
  /// By group and root.
  std::map<std::pair<const std::vector<int>*, int>, std::vector<int>> renumbered_;
};

/// A group of the job's ranks, as its communicator sees it.
const Group& group_within(const Group& world, const std::vector<int>& members);

}  // namespace collsim
