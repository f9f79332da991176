#pragma once

// Late ranks, placement, other tenants, loss and faults are what a scenario asks "what if" about.
// They say nothing of how a measurement was made, so each measurement brings its own.

#include "common/config/settings.hpp"
#include "validate/logs/measurement.hpp"

namespace collsim {

bool is_condition(std::string_view key);

/// Replaces the scenario's conditions by the measurement's.
void take_conditions(const Measurement& measurement, Settings& cluster);

/// Adds the conditions among `stated`, which the user gave along with the measurements, to those
/// that do not state their own. Returns a warning for those of `cluster` that apply to none.
std::optional<std::string> state_conditions(const Settings& cluster, const Settings& stated,
                                            Measurements& measurements);

}  // namespace collsim
