#include "cli/program/plugins.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include "algorithms/algorithm.hpp"
#include "common/input/inputs.hpp"

namespace collsim {
namespace {

std::vector<std::filesystem::path> plugins;

[[noreturn]] void refuse_plugin(const std::filesystem::path& file, const std::string& cause) {
  throw InputError("--plugin " + file.string(), cause);
}

}  // namespace

void load_plugin(const std::filesystem::path& file) {
  // The loader would look for a bare name among the system's libraries, and not here.
  const std::filesystem::path path = std::filesystem::absolute(file).lexically_normal();
  if (std::ranges::count(plugins, path) > 0) return;
  const std::vector<const Algorithm*>& algorithms = Registry<Algorithm>::all();
  const std::size_t before = algorithms.size();
  if (dlopen(path.c_str(), RTLD_NOW) == nullptr) {
    refuse_plugin(file, fmt::format("{}; give a shared library that was built with the headers of "
                                    "this collsim, " COLLSIM_VERSION,
                                    dlerror()));
  }
  if (algorithms.size() == before) {
    refuse_plugin(file, "it adds no algorithm; define a Registered<Algorithm> in it");
  }
  for (const Algorithm* algorithm : algorithms) {
    const std::string& name = algorithm->name;
    if (name.empty() ||
        name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos) {
      refuse_plugin(file,
                    fmt::format("'{}' is no name; use lower-case letters, digits and '-'", name));
    }
    if (std::ranges::count(algorithms, name, &Algorithm::name) > 1) {
      refuse_plugin(file, fmt::format("there is an algorithm '{}' already; rename yours", name));
    }
  }
  note_input(path);
  plugins.push_back(path);
}

const std::vector<std::filesystem::path>& loaded_plugins() {
  return plugins;
}

}  // namespace collsim
