#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "test_paths.h"

namespace collsim {

#ifdef __SANITIZE_ADDRESS__
inline constexpr bool is_sanitized = true;
#else
inline constexpr bool is_sanitized = false;
#endif

/// How a program went. Time and memory include the children that it waited for.
struct Finished {
  int status = 0;  ///< 128 plus the signal, if one ended it
  std::string out;
  std::string err;
  double cpu_seconds = 0;
  double wall_seconds = 0;
  double peak_megabytes = 0;  ///< of the largest process, in 10^6 bytes
};

/// Runs a program, which is looked up in PATH, with no shell in between.
Finished run_process(std::vector<std::string> words);
/// Runs the `collsim` of this build.
Finished run_collsim(std::vector<std::string> arguments);

std::string read_file(const std::filesystem::path& file);

/// A folder that goes away with its contents.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  std::string path(const std::string& name = "") const { return root_ / name; }
  /// Returns the file's path.
  std::string write(const std::string& name, const std::string& text) const;

 private:
  std::filesystem::path root_;
};

}  // namespace collsim
