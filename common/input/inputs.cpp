#include "common/input/inputs.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <mutex>
#include <set>

#include "common/error.hpp"

namespace collsim {
namespace {

// The native library reads rules files in its callers' threads.
std::mutex inputs_lock;
std::set<std::string> noted_inputs;

}  // namespace

void note_input(const std::string& path) {
  const std::scoped_lock lock(inputs_lock);
  noted_inputs.insert(path);
}

void refuse_to_replace_input(const std::string& path) {
  const std::scoped_lock lock(inputs_lock);
  for (const std::string& input : noted_inputs) {
    if (std::error_code missing; std::filesystem::equivalent(path, input, missing)) {
      throw InputError(fmt::format("'{}' is an input; write to another file", path));
    }
  }
}

}  // namespace collsim
