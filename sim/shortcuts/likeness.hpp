#pragma once

#include "sim/shortcuts/rehearsal.hpp"

namespace collsim {

/// How a group stands to one that was rehearsed.
struct Likeness {
  /// What it has in place of that one's resources, in the footprint's order.
  std::vector<ResourceId> resources;
  /// How far its routes' latencies are from that one's, as a share of their sum.
  double latency_difference = 0;
};

/// Groups are alike if they lie alike on their hosts, and their routes have the same rates and meet
/// in the same way. Links that are never a bottleneck count only with `every_link`.
std::optional<Likeness> likeness_of(const Stage& stage, const Rehearsal& rehearsed,
                                    const Group& group, bool every_link);

}  // namespace collsim
