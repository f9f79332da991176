#include <fmt/format.h>

#include <fstream>
#include <set>
#include <sstream>

#include "cli/commands/output_file.hpp"
#include "cli/program/command.hpp"
#include "common/base/shipped_files.hpp"
#include "study/store/files.hpp"

namespace collsim::init_command {
namespace {

namespace fs = std::filesystem;

const Parameter<std::string> output{{.key = "--output",
                                     .help = "The file to write, which must be new.",
                                     .when_absent = "standard output"}};

fs::path template_of(const std::string& kind) {
  const fs::path folder = shipped_folder() / "scenarios/clusters";
  std::set<std::string> kinds;
  for (const fs::directory_entry& file : fs::directory_iterator(folder)) {
    kinds.insert(file.path().stem());
  }
  const std::vector<std::string> names(kinds.begin(), kinds.end());
  if (kind.empty()) throw InputError("name a kind of cluster, one of: " + join(names));
  if (!kinds.contains(kind)) throw InputError(unknown_name("kind of cluster", kind, names));
  return folder / (kind + ".yaml");
}

int run(const Arguments& arguments) {
  std::ostringstream text;
  text << "# yaml-language-server: $schema=" << (shipped_folder() / "scenario.schema.json").string()
       << '\n'
       << std::ifstream(template_of(canonical_name(arguments.subject))).rdbuf();
  const std::optional<std::string> file = output_file(arguments.flags, output);
  if (!file) {
    fmt::print("{}", text.str());
    return 0;
  }
  if (fs::exists(*file)) {
    arguments.flags.refuse(output, fmt::format("'{}' exists; name a new file", *file));
  }
  write_whole_file(*file, text.str(), IfPresent::keep);
  fmt::print(stderr, "wrote {}; `collsim run` takes it as it is\n", *file);
  return 0;
}

const Registered<Command> command{
    {.name = "init",
     .help = "Writes a short, commented scenario for a kind of cluster.",
     .example = "dgx-h100 --output cluster.yaml",
     .subject = {"KIND", "Such as dgx-h100, roce or cpu. Leave it out to see them all."},
     .flags = {&output},
     .run = run}};

}  // namespace
}  // namespace collsim::init_command
