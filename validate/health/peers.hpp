#pragma once

#include "validate/health/parts.hpp"

namespace collsim::health {

/// Which runs of one test stand out from their own scatter.
struct PeerComparison {
  double usual_speed = 0;  ///< of the runs that no slow part holds back
  std::vector<bool> is_slow;
  /// Hosts that are surely slower than the others, and surely not by much, with the share they
  /// lose.
  std::vector<std::pair<std::string, double>> slightly_slow;
  /// The slowest of the remaining hosts, for scale.
  std::pair<std::string, double> next_slowest;
};

/// A run goes at the pace of its slowest part. This finds the fewest slow parts that account for
/// the speeds. The more `tests` a campaign has, the more evidence it takes.
PeerComparison compare_peers(std::span<const Site> sites, std::span<const double> speeds,
                             const Racks& racks, std::size_t tests);

}  // namespace collsim::health
