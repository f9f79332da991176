#include "common/config/file_key.hpp"

#include <filesystem>
#include <set>

namespace collsim {
namespace {

std::set<const Declaration*>& file_keys() {
  static std::set<const Declaration*> keys;
  return keys;
}

}  // namespace

FileKey::FileKey(Declaration declaration) : Key<std::string>(std::move(declaration)) {
  file_keys().insert(this);
}

std::string FileKey::existing_in(const Settings& settings) const {
  std::string file = settings[*this];
  if (std::error_code missing; std::filesystem::exists(file, missing)) return file;
  throw InputError(settings.origin_of(*this),
                   key + ": there is no file '" + file + "'; check the path");
}

bool names_a_file(const Declaration& declaration) {
  return file_keys().contains(&declaration);
}

std::string with_files_renamed(const Declaration& declaration, std::string value,
                               const std::function<std::string(const std::string&)>& new_path) {
  if (names_a_file(declaration)) return new_path(value);
  constexpr std::string_view parameter = ":file=";
  const std::size_t found = value.find(parameter);
  if (!declaration.key.ends_with("algorithm") || found == std::string::npos) return value;
  const std::size_t start = found + parameter.size();
  const std::string file = value.substr(start, value.find(':', start) - start);
  return file.empty() ? value : value.replace(start, file.size(), new_path(file));
}

}  // namespace collsim
