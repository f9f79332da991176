#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace collsim {

/// Slurm's notation: "n[08-10,12],rack[0-1]-gpu[1-4]". Brackets around the whole, as a YAML list
/// has them, mean nothing. Throws an InputError.
std::vector<std::string> expand_hostlist(std::string_view text);
/// Reads back as the same names in the same order.
std::string compress_hostlist(std::span<const std::string> names);
/// For messages: the same, cut short if it is long.
std::string mention_names(std::span<const std::string> names);

/// The order in which node9 comes before node10.
bool in_natural_order(const std::string& a, const std::string& b);

}  // namespace collsim
