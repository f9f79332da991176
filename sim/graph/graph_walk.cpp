#include "sim/graph/graph_walk.hpp"

namespace collsim {

GraphWalk::GraphWalk(const JobGraph& graph) : graph_(&graph), firings_(graph.triggers.size()) {
  Slots used;
  slots_.reserve(graph.ranks());
  for (int rank = 0; rank < graph.ranks(); ++rank) {
    const JobGraph::Role& role = graph.role_of(rank);
    slots_.push_back({used.nodes - role.first, used.repetitions - role.first_repetition});
    used.nodes += role.end - role.first;
    used.repetitions += role.end_repetition - role.first_repetition;
  }
  needs_met_.resize(used.nodes);
  passes_done_.resize(used.repetitions);
  if (graph.has(JobGraph::Kind::send)) has_started_.resize(used.nodes);
}

void GraphWalk::begin_rank(int rank) {
  const JobGraph::Role& role = graph_->role_of(rank);
  auto node = graph_->nodes.begin() + role.first;
  for (NodeIndex index = role.first; index < role.end; ++index, ++node) {
    if (node->needs == 0) ready.push_back({rank, index});
  }
}

void GraphWalk::started(RankNode at) {
  if (!has_started_.empty()) has_started_[slot_of(at)] = true;
  follow_edges(at, true);
}

void GraphWalk::ended(RankNode at) {
  const JobGraph::Node& node = graph_->nodes[at.node];
  if (node.kind == JobGraph::Kind::repeat && repeat(at, node.amount)) return;
  if (node.kind == JobGraph::Kind::signal && graph_->operations[node.operation].includes(at.rank)) {
    fire(node.amount);
  }
  follow_edges(at, false);
}

void GraphWalk::follow_edges(RankNode at, bool from_start) {
  for (const JobGraph::Edge edge : graph_->edges_of(at.node)) {
    if ((edge.from_start != 0) == from_start) meet_need({at.rank, edge.to});
  }
}

bool GraphWalk::repeat(RankNode at, std::size_t repetition) {
  std::int64_t& done = passes_done(at.rank, repetition);
  if (++done == graph_->repetitions[repetition].times) {
    done = 0;  // for the next pass of a repetition around it
    return false;
  }
  ready.push_back({at.rank, graph_->repetitions[repetition].first});
  return true;
}

void GraphWalk::fire(std::size_t trigger) {
  for (const auto& [firings, waiter] :
       std::ranges::equal_range(graph_->triggers[trigger], ++firings_[trigger], {},
                                &JobGraph::Trigger::value_type::first)) {
    meet_need(waiter);
  }
}

std::uint32_t GraphWalk::draw_of(RankNode at) const {
  const JobGraph::Role& role = graph_->role_of(at.rank);
  std::uint32_t draw = graph_->nodes[at.node].label;
  for (std::uint32_t index = role.first_repetition; index < role.end_repetition; ++index) {
    const JobGraph::Repetition& repetition = graph_->repetitions[index];
    if (at.node < repetition.first || at.node > repetition.last) continue;
    draw += repetition.draws_per_pass * passes_done_[slots_[at.rank].repetitions + index];
  }
  return draw;
}

bool GraphWalk::may_yet_send(RankNode at) const {
  return !has_started_[slot_of(at)] || graph_->times_of(graph_->role_of(at.rank), at.node) > 1;
}

}  // namespace collsim
