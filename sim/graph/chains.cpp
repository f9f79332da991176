#include "sim/graph/chains.hpp"

namespace collsim {
namespace {

bool are_alike(const JobGraph& graph, const JobGraph::Node& one, const JobGraph::Node& other) {
  if (graph.calls[one.amount].count != graph.calls[other.amount].count) return false;
  const JobGraph::Operation& first = graph.operations[one.operation];
  const JobGraph::Operation& second = graph.operations[other.operation];
  return &first == &second ||
         (first.stream && first.stream == second.stream &&
          first.element_size == second.element_size && first.group_of == second.group_of);
}

std::optional<Chain> chain_of(const JobGraph& graph, std::size_t index) {
  const JobGraph::Repetition& repetition = graph.repetitions[index];
  if (!repetition.owns_streams || repetition.draws_per_pass > 0) return std::nullopt;
  Chain chain{index};
  for (NodeIndex at = repetition.first; at < repetition.last; ++at) {
    const JobGraph::Node& node = graph.nodes[at];
    const std::span<const JobGraph::Edge> edges = graph.edges_of(at);
    if (edges.size() != 1 || edges[0].to != at + 1 || edges[0].from_start != 0) return std::nullopt;
    if (node.kind == JobGraph::Kind::compute && graph.operations[node.operation].groups.empty())
      continue;
    if (node.kind != JobGraph::Kind::collective || node.label != 1) return std::nullopt;
    chain.calls.push_back(at);
    if (!are_alike(graph, graph.nodes[chain.calls.front()], node)) return std::nullopt;
  }
  return chain.calls.empty() ? std::nullopt : std::optional(chain);
}

}  // namespace

std::unordered_map<NodeIndex, Chain> chains_of(const JobGraph& graph) {
  std::unordered_map<NodeIndex, Chain> chains;
  for (std::size_t index = 0; index < graph.repetitions.size(); ++index) {
    if (const std::optional<Chain> chain = chain_of(graph, index))
      chains[chain->calls.front()] = *chain;
  }
  return chains;
}

}  // namespace collsim
