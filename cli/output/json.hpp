#pragma once

#include <nlohmann/json_fwd.hpp>

#include "cli/output/summary.hpp"

namespace collsim {

using Json = nlohmann::ordered_json;

/// Numbers and flags as such; anything with a unit as text.
Json to_json(const Value& value);
Json to_json(const Cells& cells);
Json to_json(const Row& row);
Json to_json(const Explanation& explanation);

enum class Defaults : std::uint8_t { filled_in, left_out };
/// It reads back as a scenario that gives the same rows.
Json to_json(const Scenario& scenario, Defaults defaults = Defaults::filled_in);
/// Undoes `to_json`. Names and paths are taken as they stand, so it needs no file or plug-in.
Scenario scenario_from(const Json& json, const Origin& origin);

/// Compact without an indent. Bytes that are not UTF-8 become U+FFFD.
std::string json_text(const Json& json, int indent = -1);

}  // namespace collsim
