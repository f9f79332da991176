#pragma once

#include <map>

#include "models/hosts/host_keys.hpp"
#include "models/links/live_fabric.hpp"
#include "sim/graph/job_graph.hpp"

namespace collsim::training {

/// How long a call keeps the busiest link busy, if all the groups of a stage make it at once. It
/// stands for what cost formulas leave out: oversubscription, colliding routes and slow cables.
///
/// A group's nodes form a ring, or in an alltoall all pairs, and traffic keeps to its rail. Where
/// the simulation may do better than that, the load errs on the low side.
class FabricLoad {
 public:
  /// A placement lists the job's hosts in the order of its ranks. The load is the mean over all.
  FabricLoad(const Settings& settings, LiveFabric& fabric, const HostSpec& host,
             std::vector<std::vector<int>> placements);

  /// For the stage that begins with this rank.
  double seconds(const JobGraph& graph, const JobGraph::Call& call, int first_rank);

 private:
  enum class Pattern : std::uint8_t { one_way, gather, allreduce, alltoall };
  using Members = std::span<const int>;

  static Pattern pattern_of(const JobGraph::Operation& operation);
  /// The members on each NVLink domain.
  std::vector<Members> nodes_of(Members group) const;
  void add_group(Pattern pattern, Members group);
  /// From the sender's host to the receiver, which has so many senders, for each byte of the call.
  void add_flow(int sender, int receiver, int senders, double bytes);
  double take_busiest();

  LiveFabric* fabric_;
  const HostSpec* host_;
  std::vector<std::vector<int>> placements_;
  /// The one whose load is being added up.
  std::span<const int> hosts_;
  double efficiency_;
  Route route_;
  /// By the router's resource.
  std::vector<double> bytes_;
  std::vector<int> loaded_;
  /// By pattern, the group's size and extent, and the stage's first rank and size.
  std::map<std::tuple<Pattern, std::size_t, int, int, int>, double> seconds_per_byte_;
};

}  // namespace collsim::training
