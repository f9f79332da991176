#include "sim/graph/blockages.hpp"

#include <fmt/format.h>

#include "algorithms/blocked_ranks.hpp"

namespace collsim {
namespace {

/// In the order of the file.
std::vector<RankNode> side_of(const std::vector<Matcher::Posting>& unmatched, bool sends) {
  std::vector<RankNode> found;
  for (const Matcher::Posting& posting : unmatched) {
    if (posting.is_send != sends) continue;
    found.push_back({sends ? posting.key.from : posting.key.to, posting.ticket});
  }
  std::ranges::sort(found, {}, [](RankNode at) { return std::pair(at.node, at.rank); });
  return found;
}

template <class Visit>
void for_each_of_kind(const JobGraph& graph, JobGraph::Kind kind, Visit visit) {
  for (int rank = 0; rank < graph.ranks(); ++rank) {
    const JobGraph::Role& role = graph.role_of(rank);
    for (NodeIndex index = role.first; index < role.end; ++index) {
      const JobGraph::Node& node = graph.nodes[index];
      if (node.kind == kind && graph.operations[node.operation].includes(rank))
        visit(RankNode{rank, index});
    }
  }
}

/// By the key of each open receive: the first send that it could still take.
FlatMap<std::optional<NodeIndex>> sends_to_come(const JobGraph& graph, const GraphWalk& walk,
                                                const std::vector<RankNode>& receives) {
  FlatMap<std::optional<NodeIndex>> sends;
  for (const RankNode receive : receives) sends.insert(graph.key_of(receive));
  for_each_of_kind(graph, JobGraph::Kind::send, [&](RankNode send) {
    if (!walk.may_yet_send(send)) return;
    for (int pattern = 0; pattern < Matcher::patterns; ++pattern) {
      if (auto* entry = sends.find(Matcher::widened(graph.key_of(send), pattern))) {
        entry->value = std::min(send.node, entry->value.value_or(send.node));
      }
    }
  });
  return sends;
}

std::optional<Blockage> blocked_receive(const JobGraph& graph, const GraphWalk& walk,
                                        const std::vector<RankNode>& open, bool only_unmatched) {
  if (open.empty()) return std::nullopt;
  FlatMap<std::optional<NodeIndex>> sends = sends_to_come(graph, walk, open);
  std::vector<std::string> waits;
  for (const RankNode receive : open) {
    const PairKey key = graph.key_of(receive);
    const std::uint32_t line = graph.nodes[receive.node].line;
    const std::optional<NodeIndex> send = sends.find(key)->value;
    if (!send) {
      const std::string peer =
          key.from == Matcher::any_sender ? "any rank" : fmt::format("rank {}", key.from);
      const bool has_wildcards = graph.role_of(receive.rank).patterns > Matcher::only_exact;
      return Blockage{
          line, fmt::format("unmatched receive: no send from {} to rank {} with its tag is left "
                            "for it; add one, or correct the peer or the tag{}",
                            peer, receive.rank,
                            has_wildcards ? ". A receive with -1 may have taken it" : "")};
    }
    waits.push_back(fmt::format("rank {} waits on line {} for the send on line {}", receive.rank,
                                line, graph.nodes[*send].line));
  }
  if (only_unmatched) return std::nullopt;
  return Blockage{graph.nodes[open[0].node].line,
                  fmt::format("the ranks wait for each other in a cycle: {}. Let one of these "
                              "sends start before its rank's receive ends",
                              list_blocked_ranks(waits))};
}

/// With wildcards, another timing may match differently and get through, if each rank has as many
/// receives as it is sent messages.
bool depends_on_timing(const JobGraph& graph) {
  if (std::ranges::max(graph.receive_patterns()) <= Matcher::only_exact) return false;
  std::vector<std::int64_t> surplus(graph.ranks());
  for (const JobGraph::Kind kind : {JobGraph::Kind::send, JobGraph::Kind::receive}) {
    for_each_of_kind(graph, kind, [&](RankNode at) {
      const std::int64_t times = graph.times_of(graph.role_of(at.rank), at.node);
      surplus[graph.key_of(at).to] += kind == JobGraph::Kind::send ? times : -times;
    });
  }
  return std::ranges::count(surplus, 0) == graph.ranks();
}

/// Ends the node at once, unless it is a receive whose send has not started.
void run_without_time(const JobGraph& graph, GraphWalk& walk, Matcher& matcher, RankNode at) {
  const JobGraph::Node& node = graph.nodes[at.node];
  const bool takes_part = graph.operations[node.operation].includes(at.rank);
  walk.started(at);
  if (takes_part && node.kind == JobGraph::Kind::receive &&
      !matcher.post_receive(graph.key_of(at), at.node)) {
    return;
  }
  walk.ended(at);
  if (!takes_part || node.kind != JobGraph::Kind::send) return;
  const PairKey key = graph.key_of(at);
  if (const auto receive = matcher.post_send(key, at.node)) walk.ended({key.to, *receive});
}

}  // namespace

std::vector<NodeIndex> find_cycle(const JobGraph& graph, const JobGraph::Role& role) {
  std::vector<std::uint32_t> needs(role.end - role.first);
  for (NodeIndex node = role.first; node < role.end; ++node) {
    for (const JobGraph::Edge edge : graph.edges_of(node)) ++needs[edge.to - role.first];
  }
  std::vector<NodeIndex> free;
  for (NodeIndex node = role.first; node < role.end; ++node) {
    if (needs[node - role.first] == 0) free.push_back(node);
  }
  for (std::size_t at = 0; at < free.size(); ++at) {
    for (const JobGraph::Edge edge : graph.edges_of(free[at])) {
      if (--needs[edge.to - role.first] == 0) free.push_back(edge.to);
    }
  }
  if (free.size() == needs.size()) return {};

  // Each node that is left waits for another such, so going back ends up on a cycle.
  std::vector<NodeIndex> waits_for(needs.size());
  NodeIndex start = 0;
  for (NodeIndex node = role.first; node < role.end; ++node) {
    if (needs[node - role.first] == 0) continue;
    start = node;
    for (const JobGraph::Edge edge : graph.edges_of(node)) waits_for[edge.to - role.first] = node;
  }
  for (std::size_t hop = 0; hop < needs.size(); ++hop) start = waits_for[start - role.first];
  std::vector<NodeIndex> cycle{start};
  while (waits_for[cycle.back() - role.first] != start) {
    cycle.push_back(waits_for[cycle.back() - role.first]);
  }
  return cycle;
}

std::optional<Blockage> find_blockage(const JobGraph& graph) {
  if (!graph.has(JobGraph::Kind::send) && !graph.has(JobGraph::Kind::receive)) return std::nullopt;
  if (depends_on_timing(graph)) return std::nullopt;
  GraphWalk walk(graph);
  Matcher matcher(graph.receive_patterns());
  for (int rank = 0; rank < graph.ranks(); ++rank) walk.begin_rank(rank);
  for (const JobGraph::TimedStart& start : graph.timed_starts) walk.meet_need(start.at);
  for (std::vector<RankNode> round; !walk.ready.empty(); round.clear()) {
    std::swap(round, walk.ready);
    for (const RankNode at : round) run_without_time(graph, walk, matcher, at);
  }
  return explain_unmatched(graph, walk, matcher.unmatched(), {INT64_MAX});
}

std::optional<Blockage> explain_unmatched(const JobGraph& graph, const GraphWalk& walk,
                                          const std::vector<Matcher::Posting>& unmatched,
                                          Bytes rendezvous) {
  const std::vector<RankNode> sends = side_of(unmatched, true);
  const auto held = std::ranges::find_if(
      sends, [&](RankNode send) { return graph.nodes[send.node].amount > rendezvous.count; });
  if (auto found = blocked_receive(graph, walk, side_of(unmatched, false), held != sends.end())) {
    return found;
  }
  if (held != sends.end()) {
    return Blockage{graph.nodes[held->node].line,
                    "deadlock: this send is above host.rendezvous, so it waits for a receive that "
                    "is never posted; post the receive sooner, or raise host.rendezvous"};
  }
  if (sends.empty()) return std::nullopt;
  const PairKey key = graph.key_of(sends[0]);
  return Blockage{graph.nodes[sends[0].node].line,
                  fmt::format("unmatched send: rank {} has no receive from rank {} with its tag "
                              "left for it; add one, or correct the peer or the tag",
                              key.to, key.from)};
}

}  // namespace collsim
