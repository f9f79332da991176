#pragma once

#include "validate/health/examined_run.hpp"

namespace collsim::health {

/// Without its domain. An address stays whole.
std::string short_host_name(const std::string& name);

/// Gives each host one name throughout the campaign, and finds the hosts of the runs that died
/// before they listed them.
void settle_hosts(std::vector<ExaminedRun>& runs);

}  // namespace collsim::health
