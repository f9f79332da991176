#pragma once

#include "common/base/flat_map.hpp"
#include "topologies/routing/router.hpp"

namespace collsim {

/// Finds out whether another draw of ECMP's hashes could have given the jobs another time.
class HashedPaths {
 public:
  HashedPaths(const Fabric& fabric, Routing routing)
      : fabric_(&fabric), is_open_(routing == Routing::ecmp) {}

  /// A job's connection, as source NIC, destination NIC and label.
  void note(const PairKey& connection, Router& router) {
    if (is_open_) add(connection, router);
  }
  /// A hash has chosen a connection's path.
  bool any() const { return !first_of_leaves_.empty(); }
  /// Two such connections leave or reach the same leaf, so that they may share a link or not.
  bool can_collide() const { return can_collide_; }

 private:
  void add(const PairKey& connection, Router& router);

  const Fabric* fabric_;
  bool is_open_;
  bool can_collide_ = false;
  /// For each node: the first connection that left it, and the first that reached it.
  std::vector<std::optional<PairKey>> first_of_leaves_;
};

}  // namespace collsim
