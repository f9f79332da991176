#include "sim/players/graph_player.hpp"

#include <fmt/format.h>

#include "common/base/prefetch.hpp"
#include "sim/explain/timeline.hpp"
#include "sim/graph/blockages.hpp"
#include "sim/players/collective_calls.hpp"
#include "sim/players/jitter.hpp"

namespace collsim {
namespace {

/// By rank: its arrival, its nodes, and the puts that it is sent. It leaves after the last of them.
std::vector<std::int64_t> events_of_ranks(const JobGraph& graph) {
  std::vector<std::int64_t> events(graph.ranks(), 1);
  for (int rank = 0; rank < graph.ranks(); ++rank) {
    const JobGraph::Role& role = graph.role_of(rank);
    events[rank] += role.visits;
    if (!graph.has(JobGraph::Kind::put)) continue;
    for (NodeIndex index = role.first; index < role.end; ++index) {
      const JobGraph::Node& node = graph.nodes[index];
      if (node.kind != JobGraph::Kind::put || !graph.operations[node.operation].includes(rank)) {
        continue;
      }
      events[graph.key_of({rank, index}).to] += graph.times_of(role, index);
    }
  }
  return events;
}

class GraphPlayer final : public Activity, private CollectiveCalls::Player {
 public:
  GraphPlayer(Allocation& allocation, const JobGraph& graph, std::vector<Choice> algorithms,
              Seed seed)
      : Activity(allocation.context),
        context_(allocation.context),
        graph_(&graph),
        algorithms_(std::move(algorithms)),
        seed_(seed),
        rendezvous_(allocation.host.costs.rendezvous),
        ranks_(allocation.context, graph.ranks(), rendezvous_, log, *this),
        clock_(graph.ranks(), static_cast<int>(graph.operations.size())),
        calls_(allocation, graph, ranks_, *this, log, clock_) {}

  std::optional<std::string> prepare() override {
    if (graph_->training && graph_->training->refusal) return graph_->training->refusal;
    return calls_.prepare(algorithms_, seed_);
  }

  /// The sum of the first rank's computations and collectives. A trace of sends and receives gets
  /// no guess.
  double expected_seconds() const override {
    if (!graph_->reports_operations) return 0;
    const JobGraph::Role& role = graph_->role_of(0);
    double seconds = 0;
    for (NodeIndex index = role.first; index < role.end; ++index) {
      const JobGraph::Node& node = graph_->nodes[index];
      const auto times = static_cast<double>(graph_->times_of(role, index));
      if (node.kind == NodeKind::compute && !is_launch(node))
        seconds += times * Time{node.amount}.seconds();
      if (node.kind == NodeKind::collective) seconds += times * calls_.expected_seconds(node);
    }
    return seconds;
  }

  void begin_call(const std::vector<Time>& delays, Seed draws, Handler& ended) override {
    draws_ = draws;
    walk_.reset();  // first, so that there are never two
    walk_ = std::make_unique<GraphWalk>(*graph_);
    events_left_ = events_of_ranks(*graph_);
    clock_.reset();
    calls_.begin_step();
    if (graph_->has(NodeKind::receive)) ranks_.allow_wildcards(graph_->receive_patterns());
    log.begin(delays, arrive_, ended);
    for (const auto& [at, delay] : graph_->timed_starts) {
      wake_at(log.record.arrivals[at.rank] + delay, start_timed_, at);
    }
  }

  void check_finished() const override {
    if (const auto blockage = explain_unmatched(*graph_, *walk_, ranks_.unmatched(), rendezvous_)) {
      throw RunError(fmt::format("{}:{}: {}", graph_->file, blockage->line, blockage->cause));
    }
    ranks_.check_finished();
  }

  void annotate(Row& row) const override {
    if (!graph_->reports_operations) return;
    row.compute_us = clock_.compute_us();
    const CriticalPath& path = log.record.path;
    row.bottleneck = path.describe(*context_.fabric, stalls_of(*graph_, clock_, path));
    calls_.annotate(row);
  }

 private:
  using NodeKind = JobGraph::Kind;

  /// A stream serves its nodes in the order in which they become ready. Computations book it ahead,
  /// since their lengths are known. Behind a collective, nodes have to queue.
  struct Stream {
    Time booked_until;
    /// The turn that lasts until then, while that lies ahead.
    std::uint32_t last_turn = 0;
    bool is_held = false;
  };
  /// A node that waits for its booked start, or a computation that runs.
  struct Turn {
    RankNode at;
    Time length;
    bool has_begun = false;
    bool on_cpu = false;
    /// Up to its start.
    CriticalPath path;
  };

  Time now() const { return context_.scheduler->now(); }
  bool is_launch(const JobGraph::Node& node) const {
    return graph_->training && graph_->operations[node.operation].on_cpu;
  }

  void wake_at(Time when, Handler& handler, RankNode at) {
    log.hold();
    context_.scheduler->at(when, handler, (static_cast<std::uint64_t>(at.rank) << 32) | at.node);
  }
  static RankNode woken(std::uint64_t argument) {
    return {static_cast<int>(argument >> 32), static_cast<NodeIndex>(argument)};
  }

  void arrive(std::uint64_t index) {
    const auto rank = static_cast<int>(index);
    const CriticalPath path = log.enter(rank);
    count_down(rank, path);
    walk_->begin_rank(rank);
    advance(path);
    log.release();
  }
  void start_timed(std::uint64_t argument) {
    walk_->meet_need(woken(argument));
    advance(log.path_of_late_start());
    log.release();
  }
  /// For a node that a trigger started before its rank had arrived.
  void start_postponed(std::uint64_t argument) {
    walk_->ready.push_back(woken(argument));
    advance(log.path_of_late_start());
    log.release();
  }

  /// Starts all that is ready. A node that ends at once only adds to the lists, so the stack stays
  /// flat. The path is a copy, since entering a call overwrites the rank's own.
  void advance(const CriticalPath path) {
    if (std::exchange(is_advancing_, true)) return;
    for (std::size_t next = 0; !freed_.empty() || next < walk_->ready.size();) {
      if (freed_.empty()) {
        admit(walk_->ready[next++], path);
      } else {
        const PairKey stream = freed_.back();
        freed_.pop_back();
        serve_queue(stream, path);
      }
    }
    walk_->ready.clear();
    is_advancing_ = false;
  }

  PairKey stream_of(int rank, const JobGraph::Node& node) const {
    if (node.kind != NodeKind::collective) return {rank, rank, node.stream};
    constexpr std::uint32_t first_unnamed = UINT16_MAX + 1;
    const std::optional<std::uint16_t> named = graph_->operations[node.operation].stream;
    return {rank, rank, named ? *named : first_unnamed + node.operation};
  }

  void admit(RankNode at, const CriticalPath& path) {
    const JobGraph::Node& node = graph_->nodes[at.node];
    if (const Time arrival = log.record.arrivals[at.rank]; arrival > now()) {
      wake_at(arrival, start_postponed_, at);
    } else if (!graph_->operations[node.operation].includes(at.rank)) {
      walk_->started(at);
      end(at, path);
    } else if (node.kind != NodeKind::compute && node.kind != NodeKind::collective &&
               node.kind != NodeKind::send) {
      begin(at, node, path);
    } else if (Stream& stream = streams_.insert(stream_of(at.rank, node)).first->value;
               !stream.is_held) {
      book(stream, at, node, path);
    } else {
      const std::uint32_t slot = queued_.acquire();
      queued_[slot] = at;
      queues_.push(stream_of(at.rank, node), slot);
    }
  }

  void serve_queue(const PairKey& key, const CriticalPath& path) {
    Stream& stream = streams_.find(key)->value;
    stream.is_held = false;
    for (std::uint32_t slot = queues_.first(key); slot != KeyedQueues::none && !stream.is_held;) {
      const RankNode at = queued_[slot];
      queued_.release(std::exchange(slot, queues_.pop(key)));
      book(stream, at, graph_->nodes[at.node], path);
    }
  }

  Time length_of(RankNode at, const JobGraph::Node& node) const {
    double factor = graph_->slowness.empty() ? 1 : graph_->slowness[at.rank];
    if (const auto& load = graph_->operations[node.operation].load; !load.empty())
      factor *= load[at.rank];
    if (graph_->jitter > 0) {
      factor *= jitter_factor(log_variance_, draws_.child(walk_->draw_of(at)).child(at.rank));
    }
    return factor == 1 ? Time{node.amount} : Time{node.amount} * factor;
  }

  Time length_of(RankNode at) const override { return length_of(at, graph_->nodes[at.node]); }

  std::int64_t passes_left(int rank, const Chain& chain) override {
    return graph_->repetitions[chain.repetition].times - walk_->passes_done(rank, chain.repetition);
  }
  void jump(int rank, const Chain& chain) override {
    const JobGraph::Repetition& repetition = graph_->repetitions[chain.repetition];
    const std::int64_t passes = passes_left(rank, chain) - 1;
    walk_->passes_done(rank, chain.repetition) += passes;
    events_left_[rank] -= (passes * (repetition.last - repetition.first + 1)) +
                          (chain.calls.back() - chain.calls.front());
  }

  void book(Stream& stream, RankNode at, const JobGraph::Node& node, const CriticalPath& path) {
    Time length = node.kind == NodeKind::compute ? length_of(at, node) : Time{};
    const bool on_cpu = is_launch(node);
    // A computation's length is fixed when it is booked, so the next one bears what it has lost.
    if (graph_->interference > 0 && length > Time{} && !on_cpu) {
      length += clock_.take_overlap(at.rank, now()) * graph_->interference;
    }
    const Time start = std::max(now(), stream.booked_until);
    stream.is_held = node.kind == NodeKind::collective;
    if (start == now() && length == Time{}) {
      begin(at, node, path);
      return;
    }
    const std::uint32_t slot = turns_.acquire();
    turns_[slot] = {at, length, false, on_cpu,
                    start == now() ? path : path_after(turns_[stream.last_turn])};
    if (length > Time{}) stream = {start + length, slot};
    log.hold();
    if (start == now()) {
      begin_computing(slot);
    } else {
      context_.scheduler->at(start, resume_, slot);
    }
  }

  static CriticalPath path_after(const Turn& turn) {
    CriticalPath path = turn.path;
    path.add(turn.on_cpu ? Cause::launch : Cause::compute, turn.length);
    return path;
  }

  /// A recorded CPU may only be waiting for its GPU. A model's launches hold the step up.
  bool hides_calls(RankNode at) const {
    return graph_->training || !graph_->operations[graph_->nodes[at.node].operation].on_cpu;
  }

  void begin_computing(std::uint32_t slot) {
    Turn& turn = turns_[slot];
    turn.has_begun = true;
    walk_->started(turn.at);
    if (hides_calls(turn.at)) clock_.begin_computing(turn.at.rank, turn.on_cpu, now());
    context_.scheduler->after(turn.length, resume_, slot);
  }

  void resume(std::uint64_t argument) {
    const auto slot = static_cast<std::uint32_t>(argument);
    const Turn turn = turns_[slot];
    if (!turn.has_begun && turn.length > Time{}) {
      begin_computing(slot);
      advance(turn.path);
      return;
    }
    turns_.release(slot);
    const CriticalPath path = path_after(turn);
    if (turn.has_begun) {
      if (hides_calls(turn.at)) clock_.end_computing(turn.at.rank, turn.on_cpu, now());
      show(turn.at, now() - turn.length);
      end(turn.at, path);
    } else {
      begin(turn.at, graph_->nodes[turn.at.node], path);
    }
    advance(path);
    log.release();
  }

  /// In a large job, a rank's state has left the cache by the end of its computation.
  bool prefetch_turn(std::uint64_t slot, int depth) const {
    const Turn& turn = turns_[slot];
    if (depth == 0) {
      prefetch(turn);
      return true;
    }
    clock_.prefetch(turn.at.rank);
    for (const JobGraph::Edge edge : graph_->edges_of(turn.at.node)) {
      const JobGraph::Node& next = graph_->nodes[edge.to];
      streams_.prefetch(stream_of(turn.at.rank, next));
      if (next.kind == NodeKind::collective) calls_.prefetch_entry(turn.at.rank, next);
    }
    return false;
  }

  /// For any node but a computation that takes time.
  void begin(RankNode at, const JobGraph::Node& node, const CriticalPath& path) {
    walk_->started(at);
    switch (node.kind) {
      case NodeKind::collective:
        calls_.enter(at, path);
        break;
      case NodeKind::send:
        ranks_.send({at.rank, graph_->key_of(at).to, node.stream, {node.amount}}, node.label,
                    at.node, path);
        break;
      case NodeKind::put:
        ranks_.put({at.rank, graph_->key_of(at).to, node.label, {node.amount}}, at.node, path);
        break;
      case NodeKind::receive:
        if (ranks_.receive(graph_->key_of(at), at.node, path)) end(at, path);
        break;
      default:
        end(at, path);
    }
  }

  void left(int communicator, int rank, const CriticalPath& path) override {
    const auto [node, since, ends_node] = calls_.leave(communicator, rank, path);
    show({rank, node}, since);
    if (!ends_node) return;
    freed_.push_back(stream_of(rank, graph_->nodes[node]));
    end({rank, node}, path);
    advance(path);
  }

  void arrived(const Envelope& envelope) override {
    end({envelope.message.from, envelope.send}, envelope.path);
    if (envelope.has_receive) end({envelope.message.to, envelope.receive}, envelope.path);
    if (envelope.is_put) count_down(envelope.message.to, envelope.path);
    advance(envelope.path);
  }

  void end(RankNode at, const CriticalPath& path) {
    walk_->ended(at);
    count_down(at.rank, path);
  }
  void count_down(int rank, const CriticalPath& path) {
    if (--events_left_[rank] == 0) log.leave(rank, path);
  }

  void show(RankNode at, Time since) const {
    if (context_.timeline == nullptr) return;
    context_.timeline->ran(at.rank, graph_->operations[graph_->nodes[at.node].operation].name,
                           since);
  }

  RankContext context_;
  const JobGraph* graph_;
  std::vector<Choice> algorithms_;
  Seed seed_;
  Seed draws_;
  double log_variance_ = std::log1p(graph_->jitter * graph_->jitter);
  Bytes rendezvous_;
  Ranks ranks_;
  StepClock clock_;
  CollectiveCalls calls_;
  std::unique_ptr<GraphWalk> walk_;
  std::vector<std::int64_t> events_left_;
  bool is_advancing_ = false;

  FlatMap<Stream> streams_;
  Pool<Turn> turns_;
  /// By stream: the nodes behind a collective.
  KeyedQueues queues_;
  Pool<RankNode> queued_;
  /// Streams whose collective has just ended.
  std::vector<PairKey> freed_;

  MemberHandler<GraphPlayer, &GraphPlayer::arrive> arrive_{*this};
  MemberHandler<GraphPlayer, &GraphPlayer::start_timed> start_timed_{*this};
  MemberHandler<GraphPlayer, &GraphPlayer::start_postponed> start_postponed_{*this};
  MemberHandler<GraphPlayer, &GraphPlayer::resume, &GraphPlayer::prefetch_turn> resume_{*this};
};

}  // namespace

std::unique_ptr<Activity> make_graph_player(Allocation& allocation, const JobGraph& graph,
                                            std::vector<Choice> algorithms, Seed seed) {
  return std::make_unique<GraphPlayer>(allocation, graph, std::move(algorithms), seed);
}

}  // namespace collsim
