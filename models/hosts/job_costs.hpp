#pragma once

#include "common/config/settings.hpp"
#include "common/machine/machine.hpp"

/// What a host's costs become in a particular job.
namespace collsim {

/// The share of a pair's network rate that a job on this many nodes keeps. A collective goes at the
/// pace of its slowest NIC or path, and the slowest of N, whose delays have an exponential tail,
/// loses the same with each doubling of N.
double pace_of_slowest(const Settings& settings, int nodes);

}  // namespace collsim
