#pragma once

#include <optional>
#include <span>
#include <vector>

#include "common/base/prefetch.hpp"
#include "topologies/routing/router.hpp"

namespace collsim {

/// The resources that a flow has to itself, and until when. Such a flow needs no solver, and no
/// event but its arrival, unless another comes its way.
class LoneFlows {
 public:
  using Hops = std::span<const Route::Hop>;

  explicit LoneFlows(std::size_t resources) : claims_(resources) {}

  /// The token of a flow that is still on one of the resources.
  std::optional<std::uint32_t> in_the_way(Hops hops, Time now) const {
    for (const Route::Hop& hop : hops) {
      if (claims_[hop.resource].until > now) return claims_[hop.resource].token;
    }
    return std::nullopt;
  }
  void prefetch(int resource) const { collsim::prefetch(&claims_[resource], 1); }
  void claim(Hops hops, Time until, std::uint32_t token) {
    for (const Route::Hop& hop : hops) claims_[hop.resource] = {until, token};
  }
  /// Returns when the flow would have drained.
  Time release(Hops hops) {
    const Time until = claims_[hops.front().resource].until;
    claim(hops, {}, 0);
    return until;
  }

 private:
  struct Claim {
    Time until;
    std::uint32_t token = 0;
  };

  std::vector<Claim> claims_;
};

}  // namespace collsim
