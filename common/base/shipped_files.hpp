#pragma once

#include <filesystem>
#include <string_view>

namespace collsim {

inline constexpr std::string_view shipped_prefix = "collsim:";

/// Where the scenarios, profiles and schema that come with collsim are, whatever its prefix.
std::filesystem::path shipped_folder();

/// The file that a user's path means: a shipped one after `collsim:`, else one from `folder`.
std::filesystem::path locate(const std::filesystem::path& path,
                             const std::filesystem::path& folder = {});

}  // namespace collsim
