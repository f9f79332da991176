#pragma once

#include <functional>
#include <map>

#include "sim/graph/job_graph.hpp"

namespace collsim {

/// Makes a job graph, one role after another. A rank that gets no role does nothing.
class GraphBuilder {
 public:
  /// For what is too large to simulate. `refuse` throws the importer's own error.
  struct Limit {
    std::int64_t most = INT64_MAX;
    std::function<void()> refuse{};
  };

  explicit GraphBuilder(int ranks);

  int add_operation(JobGraph::Operation operation);

  /// The nodes up to `end_role` are run by each of these ranks.
  void begin_role(std::span<const int> ranks);
  const JobGraph::Role& end_role();

  /// A new draw of the jitter, for a computation.
  std::uint32_t next_draw() { return ++draws_; }
  NodeIndex add_compute(int operation, Time time, std::uint32_t draw = 0, std::uint16_t stream = 0);
  /// Throws an InputError for a root or counts that do not fit the operation. The ranks of a
  /// group must agree on `times`.
  NodeIndex add_collective(const JobGraph::Call& call, std::uint32_t times = 1);
  /// A send, a receive or a put; see JobGraph::Node.
  NodeIndex add_message(JobGraph::Kind kind, int operation, int distance, Bytes size,
                        std::uint32_t label = 0, std::uint16_t stream = 0);
  NodeIndex add_signal(int operation, int trigger);
  NodeIndex add_join(int operation);
  /// Both are nodes of the open role.
  void order(NodeIndex first, NodeIndex second, bool from_start = false);

  /// The nodes up to `end_repetition` run this often. Repetitions nest. Edges may enter one only at
  /// its first node, and each of its other nodes must follow that.
  void begin_repetition(std::int64_t times, bool owns_streams = false);
  /// Returns the node that ends a pass. Order it after what a pass waits for; only its edges may
  /// leave the repetition.
  NodeIndex end_repetition();

  /// These are for a node that is neither repeated nor shared, once its role has ended.
  void start_after(RankNode at, Time delay);
  void start_on_trigger(RankNode at, int trigger, std::uint32_t firings);

  JobGraph finish();

  JobGraph graph;
  /// Of the nodes that are added next.
  std::uint32_t line = 0;
  Limit operation_limit;
  /// On the nodes of all roles, each pass counted.
  Limit visit_limit;

 private:
  struct Dependency {
    NodeIndex first;
    JobGraph::Edge edge;
  };
  struct OpenRepetition {
    std::size_t index;
    std::uint32_t draws_before;
  };

  NodeIndex add_node(JobGraph::Node node);
  void check(const JobGraph::Call& call) const;
  void check_repetitions(const JobGraph::Role& role) const;
  void add_outside_need(RankNode at);
  JobGraph::Trigger& trigger_at(int index);

  std::vector<Dependency> dependencies_;
  std::map<std::tuple<int, Count, int, const PeerCounts*>, int> call_numbers_;
  std::vector<OpenRepetition> open_repetitions_;
  /// The product of their times.
  std::int64_t passes_ = 1;
  std::int64_t visits_ = 0;
  std::uint32_t draws_ = 0;
  int communicators_ = 0;
};

}  // namespace collsim
