#pragma once

#include <string>
#include <string_view>

#include "common/base/units.hpp"

namespace collsim {

// Each parser throws an InputError that gives the cause and an example of the right form.
std::int64_t parse_integer(std::string_view text);
double parse_number(std::string_view text);
double parse_share(std::string_view text);  ///< 0.3 or 30%
double parse_ratio(std::string_view text);  ///< 2 or 2:1
bool parse_flag(std::string_view text);
Bytes parse_size(std::string_view text);
Rate parse_rate(std::string_view text);
Time parse_time(std::string_view text);

// The parsers read these forms back to the same value.
std::string to_text(Bytes size);
std::string to_text(Rate rate);
std::string to_text(Time time);

}  // namespace collsim
