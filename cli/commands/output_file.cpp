#include "cli/commands/output_file.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "common/input/inputs.hpp"
#include "study/store/manifest.hpp"

namespace collsim {

namespace fs = std::filesystem;

std::optional<fs::path> output_file(const Settings& flags, const Parameter<std::string>& flag) {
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
  if (is_stored_result(*file)) {
    flags.refuse(flag, fmt::format("'{}' belongs to stored results; write to another file", *file));
  }
  try {
    refuse_to_replace_input(*file);
  } catch (const InputError& error) {
    flags.refuse(flag, error.what());
  }
  static std::map<fs::path, std::string> flags_by_file;
  const std::string& first =
      flags_by_file.try_emplace(fs::weakly_canonical(fs::absolute(*file), missing), flag.key)
          .first->second;
  if (first != flag.key)
    flags.refuse(flag, fmt::format("{} writes that file; name another", first));
  return *file;
}

}  // namespace collsim
