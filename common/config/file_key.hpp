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

/// The value with each file that it names replaced: all of a FileKey's, or an algorithm's parameter
/// `file`.
std::string with_files_renamed(const Declaration& declaration, std::string value,
                               const std::function<std::string(const std::string&)>& new_path);

}  // namespace collsim
