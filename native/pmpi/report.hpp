#pragma once

#include "algorithms/algorithm.hpp"

// What COLLSIM_REPORT prints: where this rank's calls went.
namespace collsim::native {

void count_call(Collective collective, bool ours);
void count_call_by_rule(Collective collective, const Choice& rule);
void print_report();

}  // namespace collsim::native
