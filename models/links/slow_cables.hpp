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
  struct Spell {
    double share;  ///< of the usual rate
    Time longest;  ///< that it can have been slow
  };
  /// Empty unless the link's cable was slow at some time from `since` to `now`.
  std::optional<Spell> spell_of(LinkId link, Time since, Time now) const;

 private:
  struct Cable {
    double share = 1;
    /// Its last spell, and the length of those before.
    Time from{};
    Time until = Time::never();
    Time earlier{};
  };

  const Fabric* fabric_;
  std::vector<Rate> usual_rates_;   ///< by tier
  std::map<LinkId, Cable> cables_;  ///< by the first of their two links
};

}  // namespace collsim
