#pragma once

#include <cmath>
#include <numbers>

#include "common/base/random.hpp"

namespace collsim {

/// Log-normal with mean 1. `variance` is that of its logarithm.
inline double jitter_factor(double variance, Seed seed) {
  Random random(seed);
  const double radius = std::sqrt(2 * random.exponential(1));
  const double normal = radius * std::cos(2 * std::numbers::pi * random.uniform());
  return std::exp((std::sqrt(variance) * normal) - (variance / 2));
}

}  // namespace collsim
