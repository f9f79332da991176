#pragma once

#include <map>

#include "models/hosts/host_keys.hpp"
#include "sim/graph/job_graph.hpp"

namespace collsim::training {

/// A step's time without a simulation, to guide a search or a fit. One rank stands for each stage,
/// and a call takes what its algorithm's formula says. So it knows no contention, tenant or fault.
class Estimator {
 public:
  Estimator(const Settings& settings, const HostSpec& host, int ranks, Choice algorithm);

  /// For a graph from `build_step` on that many ranks.
  double seconds(const JobGraph& graph);

 private:
  double cost_of(const JobGraph& graph, const JobGraph::Call& call, int rank);

  Machine machine_;
  Group world_;
  Choice algorithm_;
  /// By collective, bytes, and the group's size and extent.
  std::map<std::tuple<Collective, std::int64_t, std::size_t, int>, double> costs_;
};

}  // namespace collsim::training
