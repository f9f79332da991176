#pragma once

#include <filesystem>

#include "common/results/json.hpp"

namespace collsim {

/// Where `collsim validate` keeps its comparison for `collsim report`.
class ValidationFolder {
 public:
  /// `inputs` is any text that differs between validations. Throws FolderInUse if the folder holds
  /// other results.
  ValidationFolder(const std::filesystem::path& folder, std::string_view inputs);

  void store(const std::string& title, const Record& summary, const std::vector<Record>& points,
             const Remarks& remarks) const;
  /// `comparison` has at least what `records_json` gives for those.
  void store(const std::string& title, Json comparison) const;

 private:
  std::filesystem::path file_;
  std::string digest_;
};

}  // namespace collsim
