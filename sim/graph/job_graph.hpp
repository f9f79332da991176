#pragma once

#include <deque>
#include <memory>
#include <span>

#include "algorithms/algorithm.hpp"
#include "sim/communicator/matcher.hpp"

namespace collsim {

using NodeIndex = std::uint32_t;

/// A node as one rank runs it. Ranks that share a role share its nodes.
struct RankNode {
  int rank = 0;
  NodeIndex node = 0;
};

/// What a job's ranks do in one step of a workload, or in one pass through a trace. An edge orders
/// two nodes of one rank. Ranks wait for each other in messages, collectives and triggers.
///
/// Make one with a GraphBuilder.
struct JobGraph {
  enum class Kind : std::uint8_t {
    compute,     ///< holds its stream for a time
    collective,  ///< holds its stream until the rank returns from the call
    send,        ///< waits for its stream without holding it, and ends on delivery
    receive,     ///< needs no stream
    put,         ///< a send that needs neither a stream nor a receive
    signal,      ///< fires a trigger
    join,        ///< only gathers edges
    repeat,      ///< ends a pass through a repetition
  };

  /// A trace can have hundreds of millions of these.
  struct Node {
    /// Picoseconds of compute, bytes of a message, or an index into `calls`, `triggers` or
    /// `repetitions`.
    std::int64_t amount = 0;
    /// How far ahead of the rank a message's peer lies, around the ring of all ranks, so that ranks
    /// can share the node. Matcher::any_sender for a receive from anyone.
    int distance = 0;
    /// The tag of a send or a receive, or the connection of a put. Computations with the same label
    /// get the same jitter, as the parts of one backward pass do. A collective is made this many
    /// times in a row.
    std::uint32_t label = 0;
    std::uint32_t line = 0;  ///< in `file`
    /// The edges, timed starts and triggers that it waits for.
    std::uint32_t needs = 0;
    int operation = 0;
    /// Of a computation or a send. Sends on different streams have different connections.
    std::uint16_t stream = 0;
    Kind kind = Kind::join;
  };
  struct Edge {
    NodeIndex to : 31;
    /// The other node may start as soon as this one has, not only after its end.
    NodeIndex from_start : 1;
  };

  /// What a name in the results stands for. Each collective operation is a communicator.
  struct Operation {
    static constexpr int outside = -1;

    bool includes(int rank) const { return group_of.empty() || group_of[rank] != outside; }

    std::string name;
    /// Each group makes the calls by itself, and other ranks pass the operation's nodes at once.
    /// Empty stands for one group of all ranks.
    std::vector<std::vector<int>> groups{};
    std::optional<Collective> collective{};
    Bytes element_size{1};
    /// In place of the job's.
    std::optional<Choice> algorithm{};
    /// A collective without one runs on a stream of its own.
    std::optional<std::uint16_t> stream{};
    /// A collective works on host memory. A computation is the launching of a GPU's kernels.
    bool on_cpu = false;
    /// The first of each pair sends to the second, and gets nothing back.
    bool is_one_way = false;
    /// By rank, unless it is empty: what the times of its computations are multiplied by.
    std::vector<double> load{};
    /// The builder fills these in. By rank: its group or `outside`.
    std::vector<int> group_of{};
    /// Only collectives are numbered, so the first has the connections, and with them the hashes,
    /// that it has as a job of its own.
    int communicator = 0;
  };
  /// The arguments of a collective. All ranks of a group must make the same calls in one order.
  struct Call {
    int operation = 0;
    Count count = 0;  ///< of the whole vector; the builder takes it from `peer_counts`
    /// For a broadcast, reduce or gather: its place in the group.
    int root = 0;
    /// For an alltoall. The ranks of a call share one object.
    std::shared_ptr<const PeerCounts> peer_counts{};
  };

  /// "This, N times": the nodes from `first` to `last`, which is of Kind::repeat. That starts
  /// `first` again, and after the last pass its own successors. A node that `last` does not wait
  /// for, such as a send that nothing needs, may run on beside the next pass.
  struct Repetition {
    NodeIndex first = 0;
    NodeIndex last = 0;
    std::int64_t times = 1;
    std::uint32_t draws_per_pass = 0;
    /// No other node of the rank uses the streams of its nodes meanwhile.
    bool owns_streams = false;
  };
  /// "These ranks alike": the nodes from `first` up to `end`, which each of its ranks runs.
  struct Role {
    int ranks = 0;
    NodeIndex first = 0;
    NodeIndex end = 0;
    /// Its part of `repetitions`.
    std::uint32_t first_repetition = 0;
    std::uint32_t end_repetition = 0;
    /// The nodes that a rank runs, each pass counted.
    std::int64_t visits = 0;
    /// Of its receives.
    Matcher::PatternSet patterns = 0;
  };

  /// What a row says of a model's training step.
  struct Training {
    double tokens = 0;
    /// Of the model's operations on all GPUs at their peak.
    double ideal_seconds = 0;
    Bytes peak_memory{};
    std::string to_fit{};
    /// Why it does not fit. The graph then has no nodes.
    std::optional<std::string> refusal{};
    bool has_pipeline = false;
  };

  /// The node starts no sooner than this long after its rank's arrival.
  struct TimedStart {
    RankNode at;
    Time delay;
  };
  /// A counter that signals of any rank raise. It lists, in rising order, who waits for which
  /// count.
  using Trigger = std::vector<std::pair<std::uint32_t, RankNode>>;

  int ranks() const { return static_cast<int>(role_of_rank.size()); }
  const Role& role_of(int rank) const { return roles[role_of_rank[rank]]; }
  std::span<const Edge> edges_of(NodeIndex node) const {
    return {edges.data() + first_edges[node], edges.data() + first_edges[node + 1]};
  }
  std::span<const Repetition> repetitions_of(const Role& role) const {
    return {repetitions.data() + role.first_repetition, repetitions.data() + role.end_repetition};
  }
  /// How often each rank of the role runs the node.
  std::int64_t times_of(const Role& role, NodeIndex node) const;
  /// The sender, receiver and label of a message.
  PairKey key_of(RankNode at) const {
    const Node& node = nodes[at.node];
    if (node.distance == Matcher::any_sender) return {node.distance, at.rank, node.label};
    const int peer = wrap(at.rank + node.distance, ranks());
    return node.kind == Kind::receive ? PairKey{peer, at.rank, node.label}
                                      : PairKey{at.rank, peer, node.label};
  }
  bool has(Kind kind) const { return (kinds >> static_cast<int>(kind) & 1) != 0; }
  /// By rank, for a Matcher.
  std::vector<Matcher::PatternSet> receive_patterns() const;
  Bytes largest_call() const;

  std::vector<std::uint32_t> role_of_rank;
  std::vector<Role> roles;
  /// A deque never holds two copies of itself while it grows.
  std::deque<Node> nodes;
  std::vector<NodeIndex> first_edges{0};
  std::vector<Edge> edges;
  /// Bit k is set if there is a node of kind k.
  std::uint32_t kinds = 0;
  std::vector<Operation> operations;
  std::vector<Call> calls;
  std::vector<Repetition> repetitions;
  /// Those that fall on one instant start in this order.
  std::vector<TimedStart> timed_starts;
  std::vector<Trigger> triggers;

  /// The deviation of each computation's length, as a share of it.
  double jitter = 0;
  /// By rank, unless it is empty: what its compute times are multiplied by.
  std::vector<double> slowness;
  /// What compute loses for each second that a collective runs beside it, in seconds.
  double interference = 0;
  std::optional<Training> training;
  /// Whether a row splits the time into compute, exposed communication and waiting.
  bool reports_operations = false;
  /// For error messages: what it was read from.
  std::string file;
  /// For the heading of a table.
  std::vector<std::string> facts;
};

static_assert(sizeof(JobGraph::Node) == 32);

}  // namespace collsim
