#pragma once

#include "sim/shortcuts/stage.hpp"

namespace collsim {

/// The outcome of a call on all of a job's ranks, all punctual, found from a few hosts that stand
/// for the others. That needs every host or pair of hosts to run the same program but for the names
/// of its peers, and the switches to hold nothing back. Returns nothing otherwise.
std::optional<Outcome> play_mirrored(SharedFabric& fabric, const Seating& seating,
                                     const Script& script, const Group& world);

}  // namespace collsim
