#pragma once

#include "sim/graph/job_graph.hpp"

namespace collsim {

/// All ranks' progress through a job graph, without time: which nodes may start.
class GraphWalk {
 public:
  explicit GraphWalk(const JobGraph& graph);

  /// These four add to `ready`.
  void begin_rank(int rank);
  void started(RankNode at);
  void ended(RankNode at);
  /// One of the things that the node waits for has happened.
  void meet_need(RankNode at) {
    const std::uint32_t needs = graph_->nodes[at.node].needs;
    if (needs > 1) {
      std::uint32_t& met = needs_met_[slot_of(at)];
      if (++met < needs) return;
      met = 0;  // for the next pass of a repetition
    }
    ready.push_back(at);
  }

  /// A computation's draw of the jitter in the passes that its rank has reached.
  std::uint32_t draw_of(RankNode at) const;
  std::int64_t& passes_done(int rank, std::size_t repetition) {
    return passes_done_[slots_[rank].repetitions + repetition];
  }
  std::uint32_t firings_of(std::size_t trigger) const { return firings_[trigger]; }
  /// False once a send has started, unless it is repeated.
  bool may_yet_send(RankNode at) const;

  std::vector<RankNode> ready;

 private:
  /// Added to the index of a node or a repetition, these give a rank's slot for it.
  struct Slots {
    std::int64_t nodes = 0;
    std::int64_t repetitions = 0;
  };

  std::size_t slot_of(RankNode at) const { return slots_[at.rank].nodes + at.node; }
  void follow_edges(RankNode at, bool from_start);
  /// Returns whether another pass begins.
  bool repeat(RankNode at, std::size_t repetition);
  void fire(std::size_t trigger);

  const JobGraph* graph_;
  std::vector<Slots> slots_;
  std::vector<std::uint32_t> needs_met_;
  std::vector<std::int64_t> passes_done_;
  /// Kept only for a graph with sends.
  std::vector<bool> has_started_;
  std::vector<std::uint32_t> firings_;
};

}  // namespace collsim
