#pragma once

#include <string>
#include <vector>

namespace collsim {

/// Reads "[0, 4, 8-11]", with or without brackets. Its InputErrors call an index a `noun`.
std::vector<int> parse_index_list(std::string_view text, std::string_view noun);
/// Such as "0-3,7". A range keeps the leading zeros of its first numeral.
std::string ranges_text(const std::vector<std::string>& numerals);
std::string ranges_text(const std::vector<int>& indices);

}  // namespace collsim
