#pragma once

#include <fmt/format.h>

#include <cstdlib>

#include "common/base/random.hpp"
#include "common/scenario.hpp"
#include "tests/support/simulate.hpp"

namespace collsim {

/// Draws a scenario key by key.
class RandomOverrides {
 public:
  using Texts = std::vector<std::string>;

  RandomOverrides(std::uint64_t number, std::string_view stream)
      : random(Seed{number}.child(stream)) {
    set("seed", number);
  }

  bool chance(double share) { return random.uniform() < share; }
  std::string set(const std::string& key, const auto& value) {
    overrides.push_back(fmt::format("{}={}", key, value));
    return fmt::format("{}", value);
  }
  std::string choose(const std::string& key, const Texts& values) {
    return set(key, values[random.below(static_cast<int>(values.size()))]);
  }
  /// Whatever is registered, so that new entries are drawn too.
  std::string choose_any(const std::string& key) {
    return choose(key, find_scenario_key(key)->option_names());
  }

  Overrides overrides;
  Random random;
};

inline std::uint64_t from_environment(const char* name, std::uint64_t otherwise) {
  const char* text = std::getenv(name);
  return text == nullptr ? otherwise : std::stoull(text);
}

}  // namespace collsim
