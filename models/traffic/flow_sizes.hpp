#pragma once

#include <vector>

#include "common/base/random.hpp"
#include "common/config/settings.hpp"

namespace collsim {

/// The distribution of other tenants' flow sizes.
class FlowSizes {
 public:
  /// Sizes spread evenly from `low` to `high`.
  struct Band {
    double low;
    double high;
    double chance;
  };

  explicit FlowSizes(const Settings& settings);

  Bytes draw(Random& random) const;
  Bytes mean() const;
  Bytes largest() const;

 private:
  std::vector<Band> bands_;
};

}  // namespace collsim
