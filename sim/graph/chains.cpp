#include "sim/graph/chains.hpp"

namespace collsim {
namespace {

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
    if (chain.calls++ == 0) chain.first_call = at;
    if (node.amount != graph.nodes[chain.first_call].amount) return std::nullopt;
    chain.last_call = at;
  }
  return chain.calls > 0 ? std::optional(chain) : std::nullopt;
}

}  // namespace

std::unordered_map<NodeIndex, Chain> chains_of(const JobGraph& graph) {
  std::unordered_map<NodeIndex, Chain> chains;
  for (std::size_t index = 0; index < graph.repetitions.size(); ++index) {
    if (const std::optional<Chain> chain = chain_of(graph, index))
      chains[chain->first_call] = *chain;
  }
  return chains;
}

}  // namespace collsim
