#include "cli/study/output_file.hpp"

#include <fmt/format.h>
#include <unistd.h>

namespace collsim {

namespace fs = std::filesystem;

std::optional<fs::path> output_file(const Settings& flags, const Parameter<std::string>& flag,
                                    const std::vector<std::string>& inputs) {
  const std::optional<std::string> file = flags.find(flag);
  if (!file) return std::nullopt;
  std::error_code missing;
  if (fs::is_directory(*file, missing)) {
    flags.refuse(flag, fmt::format("'{}' is a folder; name a file in it", *file));
  }
  const fs::path folder = fs::absolute(*file, missing).parent_path();
  if (access((fs::exists(*file, missing) ? fs::path(*file) : folder / ".").c_str(), W_OK) != 0 ||
      file->empty()) {
    flags.refuse(
        flag,
        fmt::format("cannot write '{}'; name a file in a folder of yours that exists", *file));
  }
  for (const std::string& input : inputs) {
    if (!fs::equivalent(*file, input, missing)) continue;
    flags.refuse(flag, fmt::format("'{}' is an input; name another file", *file));
  }
  return *file;
}

std::vector<std::string> files_read_by(const Scenario& scenario) {
  std::vector<std::string> files = scenario.files();
  for (const auto& [key, assignment] : scenario.named_files()) {
    files.push_back(to_text(assignment.value));
  }
  return files;
}

}  // namespace collsim
