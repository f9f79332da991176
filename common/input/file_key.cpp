#include "common/input/file_key.hpp"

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

bool names_a_file(const Declaration& declaration) {
  return file_keys().contains(&declaration);
}

}  // namespace collsim
