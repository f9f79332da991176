#pragma once

#include <filesystem>

#include "common/config/settings.hpp"

namespace collsim {

/// The file that the flag names, if it is given. Refuses, before any work is done, one that cannot
/// be written, that another flag names, that stored results need, or that is among the inputs read
/// so far.
std::optional<std::filesystem::path> output_file(const Settings& flags,
                                                 const Parameter<std::string>& flag);

}  // namespace collsim
