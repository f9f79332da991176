#pragma once

#include "sim/communicator/ranks.hpp"
#include "sim/graph/chains.hpp"
#include "sim/players/resolved_calls.hpp"
#include "sim/players/step_clock.hpp"

namespace collsim {

/// Takes ranks through a job graph's collective nodes, and knows who is in which call.
class CollectiveCalls final : private Handler {
 public:
  /// What takes the ranks through the other nodes. It listens to `ranks`, and also hears of the end
  /// of a skipped call.
  class Player : public Ranks::Listener {
   public:
    /// Of a computation that the rank begins in its present pass.
    virtual Time length_of(RankNode at) const = 0;
    virtual std::int64_t passes_left(int rank, const Chain& chain) = 0;
    /// The rank, which is in the chain's first call, has got to the last call of the last pass.
    virtual void jump(int rank, const Chain& chain) = 0;
  };

  /// Adds a communicator to `ranks` for each collective operation.
  CollectiveCalls(Allocation& allocation, const JobGraph& graph, Ranks& ranks, Player& player,
                  CallLog& log, StepClock& clock);

  /// Returns the reason if an algorithm does not apply. `algorithms` has one for each operation.
  std::optional<std::string> prepare(const std::vector<Choice>& algorithms, Seed seed) {
    return resolved_.make(*allocation_, *graph_, algorithms, seed);
  }
  double expected_seconds(const JobGraph::Node& node) const {
    return node.label * resolved_.of(node.amount, 0).resolved->expected_seconds;
  }

  void begin_step();
  /// Throws a RunError if another rank of the group has made a different call in its place.
  void enter(RankNode at, const CriticalPath& path);
  void prefetch_entry(int rank, const JobGraph::Node& node) const {
    collsim::prefetch(
        communicators_[graph_->operations[node.operation].communicator].members[rank]);
  }
  struct Left {
    NodeIndex node;
    Time since;
    /// False if the rank goes on to the node's next call.
    bool ends_node;
  };
  /// For the listener.
  Left leave(int communicator, int rank, const CriticalPath& path);
  /// Adds the operations of the step that has ended.
  void annotate(Row& row) const;

 private:
  /// A rank in a communicator.
  struct Member {
    /// In this step: the gatherings that it has joined, and the calls that those stand for.
    std::uint32_t gatherings = 0;
    std::uint32_t calls = 0;
    /// Of its node, after the present one.
    std::uint32_t calls_left = 0;
    int place = 0;  ///< in its group
    NodeIndex node = 0;
    bool is_inside = false;
    Time since;
  };
  /// A call that some of its group have entered, but not all. A skipped one is all of its node's.
  struct Gathering {
    std::uint32_t number;
    RankNode first;
    bool is_skipped;
    int entered = 0;
  };
  /// One group of one communicator.
  struct Team {
    int communicator = 0;
    const std::vector<int>* ranks = nullptr;
    Shortcuts::Party* party = nullptr;
    /// Oldest first.
    std::vector<Gathering> gatherings{};
    /// Of a skipped call: the exits by place, the places that have yet to leave, the next one last,
    /// what other traffic has cost it, and the path up to the last arrival and after it.
    std::vector<Time> exits{};
    std::vector<int> leaving{};
    Time last_arrival{};
    Time delay{};
    CriticalPath before{};
    CriticalPath after{};
  };
  struct Communicator {
    int operation;
    std::size_t first_team;
    std::vector<Member> members;  ///< by rank
  };
  /// A rank between two calls of one node.
  struct Pause {
    RankNode at;
    CriticalPath path;
  };

  void join_call(RankNode at, bool begins_node, const CriticalPath& path);
  Gathering& gathering_for(Team& team, RankNode at, bool may_skip);
  void skip(Team& team, const ResolvedCall& resolved, RankNode at, const CriticalPath& of_last);
  /// Moves the team's exits on by one call. Returns null if the attempt has failed.
  const Take* skip_one(Team& team, const ResolvedCall& resolved, std::int64_t call);
  /// The chain that all the team's ranks can finish in one go, if there is one.
  const Chain* chain_at(const Team& team, RankNode at);
  const Take* skip_chain(Team& team, RankNode at, const Chain& chain);
  /// Lets the next ranks leave a team's skipped call.
  void handle(std::uint64_t index) override;
  void resume(std::uint64_t index);

  Allocation* allocation_;
  Scheduler* scheduler_;
  const JobGraph* graph_;
  Ranks* ranks_;
  Player* player_;
  CallLog* log_;
  StepClock* clock_;
  ResolvedCalls resolved_;
  std::vector<Communicator> communicators_;
  std::vector<Team> teams_;
  std::unordered_map<NodeIndex, Chain> chains_;
  /// Of a chain: the calls of a pass, and by call and then by place, the compute that follows.
  std::vector<const ResolvedCall*> chained_;
  std::vector<Time> gaps_;
  Pool<Pause> pauses_;
  MemberHandler<CollectiveCalls, &CollectiveCalls::resume> resume_{*this};
};

}  // namespace collsim
