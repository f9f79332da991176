#pragma once

#include <filesystem>

#include "study/sweeps/sweep.hpp"

namespace collsim {

/// What a folder of results says about itself. That is all that printing its rows needs.
struct Manifest {
  static constexpr int format_version = 2;
  static constexpr const char* file_name = "manifest.json";
  static constexpr const char* scenario_name = "scenario.json";
  static constexpr const char* validation_name = "validation.json";

  /// Throws an InputError unless the folder holds results that this program can read.
  static Manifest read(const std::filesystem::path& folder);
  /// Writes the sweep's manifest into the folder, or checks the one that is there. Throws
  /// FolderInUse if that is of other results. The plug-ins count as input files.
  static Manifest claim(const std::filesystem::path& folder, const Sweep& sweep,
                        const std::vector<std::filesystem::path>& plugins);

  /// Another version's models may give other times, so no row can be added to its folder.
  bool is_of_this_collsim() const;

  std::filesystem::path folder;
  std::string collsim;  ///< the version that wrote it
  std::string title;
  std::vector<std::string> overview;
  /// Overview::fields. Format version 1 does not hold them.
  std::optional<std::vector<std::string>> fields;
  std::size_t rows = 0;
  /// As it was first run, with the paths that its files had then.
  Scenario scenario;
  std::string scenario_text;
  /// A digest of all that can change a row, which each row carries. Empty in format version 1.
  std::string fingerprint;
  /// After `claim`: for the present path of each file, the one in `scenario`.
  std::map<std::string, std::string> first_paths{};
};

/// Whether the path is, or would be, one of the files in which a folder keeps its results.
bool is_stored_result(const std::filesystem::path& file);

}  // namespace collsim
