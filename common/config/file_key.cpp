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

}  // namespace collsim
