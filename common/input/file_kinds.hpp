#pragma once

#include <string>
#include <string_view>

namespace collsim {

inline constexpr std::string_view fabric_file_kind = "a fabric file";

/// What a text is, such as "the output of iblinkinfo", for a reader that cannot use it and has to
/// say why. Empty if it is of no kind that people mix up with collsim's inputs.
std::string kind_of_text(std::string_view text);
/// The same for a file on a disk. Empty for a pipe, which can be read only once.
std::string kind_of_file(const std::string& path);

}  // namespace collsim
