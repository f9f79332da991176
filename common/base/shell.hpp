#pragma once

#include <string>

namespace collsim {

/// A word that a shell reads back unchanged.
inline std::string for_shell(const std::string& word) {
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return quoted + "'";
}

}  // namespace collsim
