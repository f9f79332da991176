#pragma once

#include "common/config/settings.hpp"

namespace collsim {

/// A scenario key whose value is a file. A relative path starts at the scenario that holds it, or
/// for an override in the working folder. The value is made absolute, so that a stored scenario
/// runs from anywhere.
struct FileKey : Key<std::string> {
  explicit FileKey(Declaration declaration);

  /// Its value. Throws an InputError if there is no such file.
  std::string existing_in(const Settings& settings) const;
};

bool names_a_file(const Declaration& declaration);

}  // namespace collsim
