#pragma once

#include "common/parameter.hpp"

namespace collsim {

/// A scenario key whose value is a file. A relative path starts at the scenario that holds it, or
/// for an override in the working folder. The value is made absolute, so that a stored scenario
/// runs from anywhere.
struct FileKey : Key<std::string> {
  explicit FileKey(Declaration declaration);
};

bool names_a_file(const Declaration& declaration);

}  // namespace collsim
