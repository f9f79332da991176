#pragma once

#include <nlohmann/json.hpp>

#include "tests/support/simulate.hpp"

namespace collsim {

/// The overrides that select the point of a row of JSON results.
inline Overrides keys_of(const nlohmann::json& row) {
  Overrides keys;
  for (const auto& [key, value] : row.at("point").items())
    keys.push_back(key + "=" + (value.is_string() ? value.get<std::string>() : value.dump()));
  return keys;
}

}  // namespace collsim
