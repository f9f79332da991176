#pragma once

#include "common/config/settings.hpp"
#include "models/packet/paths.hpp"

namespace collsim::packet {

/// The switches' buffers and flow control, without marking. `longest` is the fabric's longest path.
SwitchPolicy buffers_of(const Settings& settings, const PathScale& longest);
/// With the user's thresholds in place of a congestion control's.
Marking with_given_thresholds(const Settings& settings, const Marking& usual);
bool has_virtual_channels(const Settings& settings, const Fabric& fabric);
Overflow overflow_of(const Settings& settings);
/// Throws an InputError for keys that make no sense together.
void check_buffers(const Settings& settings);

}  // namespace collsim::packet
