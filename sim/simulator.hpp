#pragma once

#include <vector>

#include "common/row.hpp"
#include "common/scenario.hpp"

namespace collsim {

/// The rows that `collsim run` prints. Throws an InputError for a scenario that it would refuse.
/// Each row runs in a forked process, `workers` at a time, so call it before starting threads.
/// It is short for `run_sweep` in study/study.hpp, and defined beside that.
std::vector<Row> simulate_scenario(Scenario scenario, int workers = 1);

}  // namespace collsim
