#include "common/base/shipped_files.hpp"

#include <dlfcn.h>

#include "common/error.hpp"

namespace collsim {

namespace fs = std::filesystem;

fs::path shipped_folder() {
  // This code is in a program in PREFIX/bin, or in a library in PREFIX/lib. Only for a library is
  // the loader's name a path: for a program, it is what the user typed.
  static constexpr char anchor = 0;
  Dl_info binary{};
  dladdr(&anchor, &binary);
  const bool in_library = fs::path(binary.dli_fname).filename().string().starts_with("libcollsim");
  const fs::path file = fs::canonical(in_library ? binary.dli_fname : "/proc/self/exe");
  fs::path folder = file.parent_path().parent_path() / "share/collsim";
  if (!fs::is_directory(folder)) {
    throw RunError("collsim's own files are not in " + folder.string() +
                   "; copy bin, lib and share together");
  }
  return folder;
}

fs::path locate(const fs::path& path, const fs::path& folder) {
  const std::string& text = path.native();
  return text.starts_with(shipped_prefix) ? shipped_folder() / text.substr(shipped_prefix.size())
                                          : folder / path;
}

}  // namespace collsim
