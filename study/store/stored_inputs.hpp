#pragma once

#include <filesystem>
#include <map>

#include "common/scenario.hpp"

namespace collsim {

/// Protects every file that the scenario names, or that the scenario of one of its jobs extends or
/// names, whether or not this command reads it.
void note_inputs_of(const Scenario& scenario);

/// The files that a scenario names, known by their contents, so that a folder of results can keep
/// copies and recognise them after a move.
class StoredInputs {
 public:
  /// Throws an InputError for a pipe or a missing file.
  explicit StoredInputs(const Scenario& scenario);

  /// By the path of each file that the scenario itself names.
  const std::map<std::string, std::string>& digests() const { return digests_; }
  /// Adds the copies that the folder lacks, as inputs/DIGEST/NAME.
  void copy_to(const std::filesystem::path& folder) const;
  /// The scenario with the paths of the copies, starting from `inputs`.
  Scenario with_copies(Scenario scenario, const std::filesystem::path& inputs) const;

 private:
  std::filesystem::path place_of(const std::string& file) const;

  std::map<std::string, std::string> digests_;
  /// The files that each stands for, by their places beside its copy.
  std::map<std::string, std::map<std::filesystem::path, std::string>> parts_;
  /// For the files that are scenarios of jobs, which name files of their own.
  std::map<std::string, StoredInputs> of_jobs_;
};

}  // namespace collsim
