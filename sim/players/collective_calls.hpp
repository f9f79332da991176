#pragma once

#include "sim/communicator/ranks.hpp"
#include "sim/players/resolved_calls.hpp"
#include "sim/players/step_clock.hpp"

namespace collsim {

/// Takes ranks through a job graph's collective nodes, and knows who is in which call.
class CollectiveCalls {
 public:
  /// Adds a communicator to `ranks` for each collective operation. `listener` must be that of
  /// `ranks`, since a call that goes as its rehearsal did ends without them.
  CollectiveCalls(Allocation& allocation, const JobGraph& graph, Ranks& ranks,
                  Ranks::Listener& listener, CallLog& log, StepClock& clock);

  /// Returns the reason if an algorithm does not apply. `algorithms` has one for each operation.
  std::optional<std::string> prepare(const std::vector<Choice>& algorithms, Seed seed) {
    return resolved_.make(*allocation_, *graph_, algorithms, seed);
  }
  double expected_seconds(const JobGraph::Node& node) const {
    return resolved_.of(node.amount, 0).resolved->expected_seconds;
  }

  void begin_step();
  /// Throws a RunError if another rank of the group has made a different call in its place.
  void enter(RankNode at, const CriticalPath& path);
  /// For the listener: the node that the rank has left, and when it entered.
  std::pair<NodeIndex, Time> leave(int communicator, int rank);
  /// Adds the operations of the step that has ended.
  void annotate(Row& row) const;

 private:
  /// A rank in a communicator.
  struct Member {
    std::optional<Comm> comm;
    const std::vector<int>* comm_members = nullptr;
    std::uint32_t calls = 0;  ///< that it has entered in this step
    bool is_inside = false;
    NodeIndex node = 0;
    Time since;
    /// With which it will leave a rehearsed call.
    CriticalPath path;
  };
  /// A call that some of its group have entered, but not all.
  struct Gathering {
    RankNode first;
    int entered = 0;
  };
  struct Communicator {
    int operation;
    std::vector<Member> members;  ///< by rank
    /// By group, and the number of the call.
    std::vector<std::map<std::uint32_t, Gathering>> gatherings;
  };

  /// Returns whether the rank is the last of its group.
  bool gather(Communicator& communicator, int group, RankNode at);
  void follow_rehearsal(int communicator, const std::vector<int>& members,
                        const CallRecord& rehearsal, const CriticalPath& of_last);
  void end_rehearsed(std::uint64_t argument);

  Allocation* allocation_;
  Scheduler* scheduler_;
  const JobGraph* graph_;
  Ranks* ranks_;
  Ranks::Listener* listener_;
  CallLog* log_;
  StepClock* clock_;
  ResolvedCalls resolved_;
  std::vector<int> communicator_of_;  ///< by operation
  std::vector<Communicator> communicators_;
  MemberHandler<CollectiveCalls, &CollectiveCalls::end_rehearsed> end_rehearsed_{*this};
};

}  // namespace collsim
