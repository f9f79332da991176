#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace collsim {

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
bool is_numeral(std::string_view text);

/// Splits at each separator outside brackets and braces, and trims the parts.
std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator = ", ");

/// Names ignore letter case, and `_` equals `-`. Values are spelt with `-`, keys with `_`.
std::string canonical_name(std::string_view name);
std::string canonical_key(std::string_view key);

/// "1 switch" or "2 switches".
std::string counted(std::size_t count, const std::string& noun);
/// The number that its text with this many significant digits reads back as.
double rounded_to_digits(double number, int digits);

/// The candidate with the least edit distance from `name`.
std::string nearest(std::string_view name, const std::vector<std::string>& candidates);

/// "unknown WHAT 'NAME'; did you mean ...", with all the candidates.
std::string unknown_name(std::string_view what, std::string_view name,
                         const std::vector<std::string>& candidates);

}  // namespace collsim
