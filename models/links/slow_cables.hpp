#pragma once

#include <map>
#include <optional>

#include "topologies/fabric.hpp"

namespace collsim {

/// The cables that are up, but slower than most of their tier: by a fault, or as a fabric file
/// lists them. A row's bottleneck names such a cable.
class SlowCables {
 public:
  explicit SlowCables(const Fabric& fabric);

  bool any() const { return !cables_.empty(); }
  void set_rate(LinkId link, Rate rate, Time now);
  /// The share of the usual rate that the link's cable had, if it was slow at any time since then.
  std::optional<double> share_of(LinkId link, Time since) const;

 private:
  struct Cable {
    double share = 1;
    Time until = Time::never();
  };

  const Fabric* fabric_;
  std::vector<Rate> usual_rates_;   ///< by tier
  std::map<LinkId, Cable> cables_;  ///< by the first of their two links
};

}  // namespace collsim
