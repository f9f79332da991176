#pragma once

#include "sim/graph/graph_walk.hpp"

namespace collsim {

/// Why a job graph cannot run to its end.
struct Blockage {
  std::uint32_t line;
  std::string cause;
};

/// Nodes of the role of which each waits for the next, and the last for the first. Empty if its
/// edges have no cycle.
std::vector<NodeIndex> find_cycle(const JobGraph& graph, const JobGraph::Role& role);

/// What keeps the graph's sends and receives from ending, as far as no timing could change that.
std::optional<Blockage> find_blockage(const JobGraph& graph);

/// For a walk in which nothing more can happen. The postings' tickets are nodes. A larger send than
/// `rendezvous` waits for its receive.
std::optional<Blockage> explain_unmatched(const JobGraph& graph, const GraphWalk& walk,
                                          const std::vector<Matcher::Posting>& unmatched,
                                          Bytes rendezvous);

}  // namespace collsim
