#pragma once

#include "validate/comparison/prediction.hpp"

namespace collsim {

struct Health {
  bool is_healthy = true;
  /// Sentences: what is far from the scenario's predictions, and what usually causes that.
  std::vector<std::string> findings;
  /// False where the cluster is so much faster than the scenario that a fault would not show.
  bool is_conclusive = true;
};

/// Takes the predictions as what the cluster should achieve.
Health judge_health(const Settings& cluster, std::span<const Point> points);

}  // namespace collsim
