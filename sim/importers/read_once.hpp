#pragma once

#include <map>
#include <memory>
#include <string>

namespace collsim {

/// What `read` returns, or what it returned for this key before, if that is still in use. The
/// points of a sweep and their workers then share one reading, which is all that a pipe allows.
template <class T, class Read>
std::shared_ptr<const T> read_once(const std::string& key, Read read) {
  static std::map<std::string, std::weak_ptr<const T>> known;
  std::shared_ptr<const T> contents = known[key].lock();
  if (!contents) known[key] = contents = std::make_shared<const T>(read());
  return contents;
}

}  // namespace collsim
