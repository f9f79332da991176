#pragma once

#include "algorithms/algorithm.hpp"

namespace collsim {

/// Roughly the work of simulating a resolved choice that takes no tickets, in messages that have
/// their links to themselves. Counting stops once it has passed `enough`.
double simulation_effort(const Choice& choice, const Problem& problem, double enough);

}  // namespace collsim
