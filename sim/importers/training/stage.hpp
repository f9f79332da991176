#pragma once

#include "sim/importers/training/traffic.hpp"

namespace collsim::training {

/// Adds the stage's passes, its sums of gradients and its update to the open role.
void add_stage(const Setup& setup, const Traffic& traffic, int stage, StepBuilder& builder);

}  // namespace collsim::training
