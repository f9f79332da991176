#pragma once

#include <filesystem>
#include <functional>
#include <string>

namespace collsim {

/// Writes report.html into a folder of results or of a validation, and returns its path. `warn`
/// hears of rows that are missing or damaged.
std::filesystem::path write_report(const std::filesystem::path& folder,
                                   const std::function<void(const std::string&)>& warn = {});

}  // namespace collsim
