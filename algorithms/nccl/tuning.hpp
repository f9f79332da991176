#pragma once

#include "algorithms/nccl/plan.hpp"

namespace collsim::nccl {

/// Decides what the parameters leave open, as the scenario's NCCL would for this pattern.
Plan tune(Pattern pattern, const Problem& problem, const Settings& parameters);

/// The plan with the lowest estimate among all the patterns that NCCL has for the call.
Plan tune(const Problem& problem, const Settings& parameters);

/// The `choose` of an algorithm that has one pattern.
template <Pattern Which>
Choice choose_within(const Problem& problem, const Settings& parameters) {
  return choice_of(tune(Which, problem, parameters), problem, parameters);
}

}  // namespace collsim::nccl
