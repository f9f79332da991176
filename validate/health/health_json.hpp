#pragma once

#include "common/results/json.hpp"
#include "validate/health/health.hpp"

namespace collsim {

/// An object with `suspects` and `runs`.
Json to_json(const Health& health);

}  // namespace collsim
