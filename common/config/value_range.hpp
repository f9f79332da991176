#pragma once

#include <map>

#include "common/parameter.hpp"

namespace collsim {

bool has_ranges(Kind kind);

/// The values of a range, given the texts of `from`, `to`, and `factor` or `step`. Throws an
/// InputError for a bad one.
std::vector<Value> range_values(const Declaration& key,
                                const std::map<std::string, std::string>& parts);

}  // namespace collsim
