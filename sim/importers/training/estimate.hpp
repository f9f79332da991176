#pragma once

#include <map>

#include "sim/importers/training/fabric_load.hpp"

namespace collsim::training {

/// A step's time without a simulation, to guide a search or a fit. Each stage has its slowest rank,
/// and a call takes what its algorithm's formula says, or what the fabric needs if that is more. It
/// knows no tenants, and no contention between different calls.
class Estimator {
 public:
  /// Without `load`, the fabric is taken to hold nothing back.
  Estimator(const Settings& settings, const HostSpec& host, int ranks, Choice algorithm,
            FabricLoad* load = nullptr);

  /// For a graph from `build_step` on that many ranks.
  double seconds(const JobGraph& graph);

 private:
  double formula_of(const JobGraph& graph, const JobGraph::Call& call, int rank);
  double cost_of(const JobGraph& graph, const JobGraph::Call& call, int rank);

  Machine machine_;
  Group world_;
  Choice algorithm_;
  FabricLoad* load_;
  /// By collective, bytes, and the group's size and extent.
  std::map<std::tuple<Collective, std::int64_t, std::size_t, int>, double> costs_;
};

}  // namespace collsim::training
