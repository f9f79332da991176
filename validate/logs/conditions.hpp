#pragma once

// Late ranks, placement, other tenants, a neighbour, loss and faults are what a scenario asks "what
// if" about. They say nothing of how a measurement was made, so each measurement brings its own. It
// may also state facts, such as its timing or NCCL's version. Where it does not, the scenario's
// hold.

#include "common/config/settings.hpp"
#include "validate/logs/measurement.hpp"

namespace collsim {

bool is_fact(std::string_view key);
/// A condition or a fact.
bool describes_a_run(std::string_view key);

/// As Measurement::conditions_text, without the facts.
std::string what_ifs_of(Measurement measurement);

/// Replaces the scenario's conditions by the measurement's, and adds its facts.
void take_conditions(const Measurement& measurement, Settings& cluster);

/// Adds the conditions among `stated`, which the user gave along with the measurements, to those
/// that do not state their own. Returns a warning for those of `cluster` that apply to none.
std::optional<std::string> state_conditions(const Settings& cluster, const Settings& stated,
                                            Measurements& measurements);

}  // namespace collsim
