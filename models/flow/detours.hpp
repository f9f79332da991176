#pragma once

#include "topologies/routing/router.hpp"

namespace collsim {

/// Adaptive routing on a dragonfly, for flows. A flow is split when it starts, and each part takes
/// the shortest paths or one of a few detours, whichever adds least to the overload of links.
class Detours {
 public:
  /// It forgets all flows.
  void reset(Router& router);
  /// Replaces a flow's shortest route, and counts the flow on the new one.
  void add(std::uint32_t token, NicId source, NicId destination, Seed draws, Route& route);
  void remove(std::uint32_t token);

 private:
  void count(std::span<const Route::Hop> hops, double flows);
  double cost_of(const Route& route, double part, double usual) const;

  Router* router_ = nullptr;
  /// By resource: the flows on it, each by its share.
  std::vector<double> flows_on_;
  std::vector<std::vector<Route::Hop>> hops_;  ///< by token
  std::array<Route, 7> candidates_;
};

}  // namespace collsim
