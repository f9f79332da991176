#include "sim/importers/traces/recorded_job.hpp"

#include <fmt/format.h>

#include <numeric>

#include "algorithms/blocked_ranks.hpp"
#include "sim/graph/blockages.hpp"
#include "sim/importers/traces/matched_calls.hpp"

namespace collsim {
namespace {

/// Such as "1, 3-7", cut short if it is long.
std::string ranges_of(const std::vector<int>& numbers) {
  std::vector<std::string> ranges;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    if (ranges.size() == 8) return join(ranges) + " and more";
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    ranges.push_back(first == last ? std::to_string(numbers[first])
                                   : fmt::format("{}-{}", numbers[first], numbers[last]));
  }
  return join(ranges);
}

/// Runs a graph without time, with each collective as a barrier of its group.
class DryRun {
 public:
  DryRun(const RecordedJob& recording, const JobGraph& graph)
      : recording_(&recording), graph_(&graph), stand_ins_(recording.stand_ins()), walk_(graph) {
    for (int rank = 0; rank < graph.ranks(); ++rank) walk_.begin_rank(rank);
    for (std::vector<RankNode> round; !walk_.ready.empty(); round.clear()) {
      std::swap(round, walk_.ready);
      for (const RankNode at : round) run(at);
    }
  }

  void refuse_blockage() const {
    std::vector<std::pair<RankNode, std::string>> waits;
    for (const Matcher::Posting& posting : matcher_.unmatched()) {
      if (posting.is_send) continue;
      waits.emplace_back(RankNode{posting.key.to, posting.ticket},
                         fmt::format("a message from rank {}", posting.key.from));
    }
    for (const auto& [group, entered] : in_calls_) {
      if (entered.empty()) continue;
      waits.emplace_back(entered[0], "its group's " + graph_->operations[group.first].name);
    }
    if (waits.empty()) return;
    std::ranges::sort(waits, {},
                      [](const auto& each) { return std::pair(each.first.rank, each.first.node); });
    std::vector<std::string> texts;
    texts.reserve(waits.size());
    for (const auto& [at, what] : waits) {
      texts.push_back(fmt::format("rank {} waits for {} ({})", at.rank, what,
                                  recording_->origin(recording_->ranks.at(stand_ins_[at.rank]),
                                                     graph_->nodes[at.node].line)));
    }
    throw InputError(recording_->path,
                     "the ranks wait for each other in a cycle: " + list_blocked_ranks(texts));
  }

 private:
  void run(RankNode at) {
    const JobGraph::Node& node = graph_->nodes[at.node];
    walk_.started(at);
    if (node.kind == JobGraph::Kind::collective) {
      const JobGraph::Operation& operation = graph_->operations[node.operation];
      const int group = operation.group_of[at.rank];
      std::vector<RankNode>& entered = in_calls_[{node.operation, group}];
      entered.push_back(at);
      if (entered.size() < operation.groups[group].size()) return;
      for (const RankNode each : std::exchange(entered, {})) walk_.ended(each);
      return;
    }
    const bool is_message =
        node.kind == JobGraph::Kind::send || node.kind == JobGraph::Kind::receive;
    // What a wildcard takes depends on timing, so its rank's messages are left to the run.
    if (is_message && graph_->role_of(graph_->key_of(at).to).patterns <= Matcher::only_exact) {
      const PairKey key = graph_->key_of(at);
      if (node.kind == JobGraph::Kind::receive) {
        if (!matcher_.post_receive(key, at.node)) return;
      } else if (const auto receive = matcher_.post_send(key, at.node)) {
        walk_.ended({key.to, *receive});
      }
    }
    walk_.ended(at);
  }

  const RecordedJob* recording_;
  const JobGraph* graph_;
  std::vector<int> stand_ins_;
  GraphWalk walk_;
  Matcher matcher_;
  /// By operation and group.
  std::map<std::pair<int, int>, std::vector<RankNode>> in_calls_;
};

/// Counts the messages of each pair and tag, whatever their order.
void refuse_unmatched_messages(const RecordedJob& recording, const JobGraph& graph) {
  if (!graph.has(JobGraph::Kind::send) && !graph.has(JobGraph::Kind::receive)) return;
  Matcher matcher;
  for (int rank = 0; rank < graph.ranks(); ++rank) {
    for (NodeIndex node = graph.role_of(rank).first; node < graph.role_of(rank).end; ++node) {
      const JobGraph::Kind kind = graph.nodes[node].kind;
      if (kind != JobGraph::Kind::send && kind != JobGraph::Kind::receive) continue;
      const PairKey key = graph.key_of({rank, node});
      if (graph.role_of(key.to).patterns > Matcher::only_exact) continue;
      kind == JobGraph::Kind::send ? matcher.post_send(key, node) : matcher.post_receive(key, node);
    }
  }
  const std::vector<Matcher::Posting> left = matcher.unmatched();
  if (left.empty()) return;
  const auto [key, node, is_send] = std::ranges::min(left, {}, &Matcher::Posting::ticket);
  const std::vector<int> stand_ins = recording.stand_ins();
  const int peer = is_send ? key.to : key.from;
  throw InputError(
      recording.origin(recording.ranks.at(stand_ins[is_send ? key.from : key.to]),
                       graph.nodes[node].line),
      fmt::format("unmatched {}: rank {} has no {} for it; is {} complete?",
                  is_send ? "send" : "receive", peer, is_send ? "receive" : "send",
                  stand_ins[peer] == peer ? recording.ranks.at(peer).file : recording.path));
}

void refuse_cycle(const RecordedJob& recording, const RecordedJob::Rank& rank,
                  const JobGraph& graph) {
  const std::vector<NodeIndex> cycle = find_cycle(graph, graph.role_of(rank.number));
  if (cycle.empty()) return;
  std::vector<std::string> places;
  for (std::size_t at = 0; at <= std::min<std::size_t>(cycle.size(), 8); ++at) {
    places.push_back(std::to_string(graph.nodes[cycle[at % cycle.size()]].line));
  }
  throw InputError(recording.origin(rank, graph.nodes[cycle[0]].line),
                   fmt::format("its dependencies form a cycle: {}{}", join(places, " waits for "),
                               cycle.size() > 8 ? " ..." : ""));
}

/// The operations that are no collectives.
struct PlainOperations {
  int compute;
  int cpu;
  int message;
};

void add_nodes(GraphBuilder& builder, const RecordedJob::Rank& rank,
               const std::vector<JobGraph::Call>& calls, PlainOperations plain) {
  const auto first = static_cast<NodeIndex>(builder.graph.nodes.size());
  std::map<int, NodeIndex> last_calls;
  auto call = calls.begin();
  for (const RecordedJob::Event& event : rank.events) {
    builder.line = event.place;
    if (event.kind == JobGraph::Kind::compute) {
      builder.add_compute(event.on_cpu ? plain.cpu : plain.compute, {event.amount}, 0,
                          event.stream);
    } else if (event.kind == JobGraph::Kind::join) {
      builder.add_join(plain.compute);
    } else if (event.kind == JobGraph::Kind::collective) {
      const NodeIndex node = builder.add_collective(*call);
      const auto [last, is_first] = last_calls.try_emplace(call++->operation, node);
      if (!is_first) builder.order(std::exchange(last->second, node), node);
    } else {
      builder.add_message(event.kind, plain.message,
                          event.peer == Matcher::any_sender ? event.peer : event.peer - rank.number,
                          {event.amount}, event.tag, event.stream);
    }
  }
  for (const auto& [earlier, later] : rank.edges) builder.order(first + earlier, first + later);
}

}  // namespace

RecordedJob::RecordedJob(std::string trace, int size, std::string before_place)
    : path(std::move(trace)), world_size(size), before_place_(std::move(before_place)) {
  constexpr int most_ranks = 1 << 17;
  if (size > most_ranks) {
    throw InputError(path, fmt::format("it has {} ranks, above the limit of {}", size, most_ranks));
  }
  std::vector<int>& all = groups.emplace_back(size);
  std::iota(all.begin(), all.end(), 0);
}

int RecordedJob::group_of(const std::string& name, std::vector<int> members, const Rank& own) {
  if (members.empty()) members = groups[everyone];
  std::ranges::sort(members);
  if (members.front() < 0 || members.back() >= world_size ||
      std::ranges::adjacent_find(members) != members.end() ||
      !std::ranges::binary_search(members, own.number)) {
    throw InputError(own.file,
                     fmt::format("group '{}' has the ranks {}; they must be distinct, lie from 0 "
                                 "to {}, and include this rank, {}",
                                 name, ranges_of(members), world_size - 1, own.number));
  }
  const auto [known, is_new] = group_numbers_.try_emplace({name, members}, groups.size());
  if (is_new) groups.push_back(std::move(members));
  return known->second;
}

void RecordedJob::add(Rank rank) {
  if (rank.number < 0 || rank.number >= world_size) {
    throw InputError(rank.file,
                     fmt::format("it is rank {}, but the job has {}; is it from another run?",
                                 rank.number, counted(world_size, "rank")));
  }
  if (const auto other = ranks.find(rank.number); other != ranks.end()) {
    throw InputError(rank.file, fmt::format("it is rank {}, and so is {}; keep one file a rank",
                                            rank.number, other->second.file));
  }
  events_ += rank.events.size();
  if (events_ > most_events) {
    throw InputError(path, fmt::format("it has more than {} events; record less", most_events));
  }
  ranks.emplace(rank.number, std::move(rank));
}

std::vector<int> RecordedJob::stand_ins() const {
  std::vector<int> found(world_size);
  for (int rank = 0, last = ranks.begin()->first; rank < world_size; ++rank) {
    found[rank] = last = ranks.contains(rank) ? rank : last;
  }
  return found;
}

std::string RecordedJob::origin(const Rank& rank, std::uint32_t place) const {
  return fmt::format("{}{}{}", rank.file, before_place_, place);
}

TraceFile RecordedJob::finish() const {
  GraphBuilder builder(world_size);
  builder.graph.file = path;
  const PlainOperations plain{builder.add_operation({"compute"}),
                              builder.add_operation({.name = "cpu", .on_cpu = true}),
                              builder.add_operation({"message"})};
  const std::map<int, std::vector<JobGraph::Call>> calls = match_calls(*this, builder);

  std::map<int, std::vector<int>> copies;
  std::vector<int> missing;
  std::vector<Time> arrivals;
  std::size_t visits = 0;
  for (int rank = 0; const int recorded : stand_ins()) {
    if (rank != recorded) missing.push_back(rank);
    copies[recorded].push_back(rank++);
    arrivals.push_back(ranks.at(recorded).arrival);
    visits += ranks.at(recorded).events.size();
  }
  if (visits > 10 * most_events) {
    throw InputError(path, fmt::format("its {} ranks would run more than {} events; record less",
                                       world_size, 10 * most_events));
  }
  std::vector<int> present;
  for (const auto& [number, rank] : ranks) {
    builder.begin_role(copies[number]);
    add_nodes(builder, rank, calls.at(number), plain);
    builder.end_role();
    refuse_cycle(*this, rank, builder.graph);
    present.push_back(number);
  }

  TraceFile trace{.graph = builder.finish(), .summary = {}, .arrivals = std::move(arrivals)};
  trace.graph.reports_operations = trace.graph.has(Kind::collective);
  refuse_unmatched_messages(*this, trace.graph);
  // Copies of one rank make their calls in one order.
  if (ranks.size() > 1 || trace.graph.has(Kind::receive)) {
    DryRun(*this, trace.graph).refuse_blockage();
  }
  if (missing.empty()) return trace;
  trace.warnings.push_back(fmt::format(
      "{}: there is no file for rank {}, so {} for them. Waits for slower ranks are then not "
      "replayed",
      path, ranges_of(missing),
      present.size() == 1
          ? fmt::format("rank {} stands", present[0])
          : fmt::format("the nearest lower of ranks {} stands", ranges_of(present))));
  return trace;
}

}  // namespace collsim
