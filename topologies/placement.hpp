#pragma once

#include <vector>

#include "common/base/random.hpp"
#include "common/config/settings.hpp"
#include "topologies/fabric.hpp"

namespace collsim {

/// Which hosts a job gets. Its ranks fill them in order.
class Placement {
 public:
  /// Throws an InputError if the job does not fit.
  Placement(const Settings& settings, int fabric_hosts, int ranks_per_host);

  int ranks() const { return ranks_; }
  int nodes() const { return nodes_; }
  /// The host of each of the job's nodes.
  std::vector<int> hosts(const Fabric& fabric, Seed seed) const;

 private:
  std::string rule_;
  std::vector<int> listed_;
  int ranks_;
  int nodes_;
};

namespace keys {
extern const Key<std::string> placement;
}

}  // namespace collsim
