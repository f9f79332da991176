#pragma once

#include "validate/health/parts.hpp"

namespace collsim::health {

struct Culprit {
  /// With all its runs. A host or a NIC has several hosts where the runs cannot tell them apart.
  Part part;
  std::vector<std::size_t> bad_runs;
  /// Those of them that no other culprit has.
  std::vector<std::size_t> own_runs;
};

struct Blame {
  std::vector<Culprit> culprits;
  /// Bad runs that are too many, and have too little in common, to name anything.
  std::size_t scattered = 0;
};

/// The fewest parts that account for the bad runs. A host is named if all its runs are bad, or if
/// too many with different partners are. What is left is laid on each run's own hosts.
Blame find_culprits(std::span<const Site> sites, const std::vector<bool>& is_bad, Racks racks);

}  // namespace collsim::health
