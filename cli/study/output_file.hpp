#pragma once

#include <filesystem>

#include "common/scenario.hpp"

namespace collsim {

/// The file that the flag names, if it is given. Refuses, before any work is done, one that cannot
/// be written or is among the command's inputs.
std::optional<std::filesystem::path> output_file(const Settings& flags,
                                                 const Parameter<std::string>& flag,
                                                 const std::vector<std::string>& inputs);

/// The scenario's own files, and those that its keys name.
std::vector<std::string> files_read_by(const Scenario& scenario);

}  // namespace collsim
