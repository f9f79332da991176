#pragma once

#include "tests/support/simulate.hpp"

namespace collsim {

/// One case of a seeded sample of fabrics, hosts, collectives and sizes. It names no algorithm.
Overrides draw_auto_case(std::uint64_t seed, int index, int fewest_ranks, int most_ranks);

/// The fastest row among the other algorithms' names, each with the parameters that it chooses.
/// NCCL's count wherever the ranks are not CPU cores.
Row best_named_row(const Overrides& scenario);

}  // namespace collsim
