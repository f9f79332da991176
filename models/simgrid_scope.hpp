#pragma once

#include "common/config/settings.hpp"

namespace collsim {

/// Refuses what the simgrid model cannot do. It is here, so that checking needs no SimGrid.
void check_for_simgrid(const Settings& settings);

}  // namespace collsim
