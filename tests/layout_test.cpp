// Holds the source tree to its layers.

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <optional>
#include <set>

#include "test_paths.h"

namespace collsim {
namespace {

namespace fs = std::filesystem;
using Names = std::set<std::string>;

/// What a folder may include besides itself, fmt and the C and C++ libraries.
const std::map<std::string, Names> allowed{
    {"common", {"yaml-cpp", "nlohmann"}},
    {"algorithms", {"common", "pugixml.hpp"}},
    {"topologies", {"common", "boost"}},
    {"models", {"common", "topologies"}},
    {"sim", {"common", "algorithms", "topologies", "models", "simgrid", "nlohmann", "protozero"}},
    {"native", {"common", "algorithms", "mpi", "cuda"}},
    {"nccl_plugin", {}},
    {"study", {"common", "algorithms", "topologies", "models", "sim", "nlohmann"}},
    {"validate",
     {"common", "algorithms", "topologies", "models", "sim", "study", "nlohmann", "boost"}},
    {"cli",
     {"common", "algorithms", "topologies", "models", "sim", "study", "native", "validate",
      "yaml-cpp", "CLI", "nlohmann", "boost"}},
    {"scripts", {"clang"}}};

/// The parts of each folder, lowest first: a file includes only its own part and earlier ones. A
/// file belongs to the first part that its path starts with, and "." stands for those in no
/// sub-folder. Public headers stay where users find them, and count with the sub-folder beside
/// their name.
const std::map<std::string, std::vector<Names>> parts{
    {"common",
     {{"base/", "error."},
      {"input/"},
      {"config/", "parameter.", "scenario."},
      {"job/"},
      {"machine/"},
      {"results/", "row."}}},
    {"algorithms",
     {{"."},
      {"checker/"},
      {"plan/"},
      {"patterns/"},
      {"classic/"},
      {"papers/"},
      {"nccl/"},
      {"msccl/"},
      {"choosers/"},
      {"library/"}}},
    {"topologies", {{"."}, {"routing/"}, {"builders/"}, {"survey/"}, {"files/"}, {"devices/"}}},
    {"models",
     {{"events/"}, {"links/"}, {"."}, {"packet/"}, {"flow/"}, {"gpu/"}, {"hosts/"}, {"traffic/"}}},
    {"sim",
     {{"simgrid/"},
      {"explain/"},
      {"communicator/"},
      {"shortcuts/"},
      {"graph/"},
      {"players/"},
      {"importers/"},
      {"run/"},
      {"simulator."}}},
    {"study",
     {{"workers/"}, {"sweeps/"}, {"store/"}, {"report/"}, {"tuning/"}, {"layouts/"}, {"study."}}},
    {"validate", {{"logs/"}, {"comparison/"}, {"health/"}, {"fit/"}, {"steps/"}, {"lab/"}}},
    {"native",
     {{"reduction/"},
      {"shared_error.", "length_error.", "device/device.", "options.", "operation."},
      {"shared/"},
      {"mpi/"},
      {"host_link."},
      {"device/", "cuda/"},
      {"execution/"},
      {"communicator."},
      {"harness/"},
      {"pmpi/"}}},
    {"cli",
     {{"program/"}, {"output/"}, {"sweeps/"}, {"slurm/"}, {"commands/"}, {"native/"}, {"main."}}},
    {"nccl_plugin", {{"."}}},
    {"scripts", {{"."}}}};

std::string first_part(const std::string& path) {
  return path.substr(0, path.find('/'));
}

/// The folder or library that a header belongs to; empty for those that are open to all.
std::string owner_of(const std::string& header) {
  const std::string first = first_part(header);
  if (first == "xbt" || first == "smpi") return "simgrid";
  if (header == "mpi.h") return "mpi";
  if (header.starts_with("cuda") || header == "nccl.h") return "cuda";
  if (first == "fmt" || first == "sys" || first == "linux") return "";
  return first == header && !header.ends_with(".hpp") ? "" : first;
}

/// Empty for a file that no part takes.
std::optional<std::size_t> level_of(const std::string& file) {
  const std::string inside = file.substr(file.find('/') + 1);
  const std::vector<Names>& levels = parts.at(first_part(file));
  for (std::size_t level = 0; level < levels.size(); ++level) {
    for (const std::string& start : levels[level]) {
      if (start == "." ? first_part(inside) == inside : inside.starts_with(start)) return level;
    }
  }
  return std::nullopt;
}

bool may_include(const std::string& file, const std::string& header) {
  const std::string folder = first_part(file);
  const std::string owner = owner_of(header);
  if (header.find("..") != std::string::npos) return false;
  if (folder == "tests") return owner != "simgrid" || file.starts_with("tests/bench/");
  // The algorithms are known by their names, through the registry.
  for (const char* library : {"classic", "papers", "nccl", "patterns"}) {
    if (folder != "algorithms" && header.starts_with(std::string("algorithms/") + library))
      return false;
  }
  if (!allowed.contains(folder) || !level_of(file)) return false;
  if (owner == folder) return level_of(header) <= level_of(file);
  return owner.empty() || allowed.at(folder).contains(owner);
}

struct Source {
  std::string path;
  Names includes;
  int lines = 0;
  /// In its code, apart from comments and texts.
  bool names_nccl = false;
};

Source read_source(const fs::path& file) {
  Source source{file.lexically_relative(COLLSIM_SOURCE_DIR).string(), {}};
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line); ++source.lines) {
    bool is_text = false;
    std::string code;
    for (const unsigned char letter : line.substr(0, line.find("//"))) {
      is_text = is_text != (letter == '"');
      if (!is_text) code += static_cast<char>(std::tolower(letter));
    }
    source.names_nccl = source.names_nccl || code.find("nccl") != std::string::npos;
    if (!line.starts_with("#include")) continue;
    const std::size_t start = line.find_first_of("<\"") + 1;
    source.includes.insert(line.substr(start, line.find_first_of(">\"", start) - start));
  }
  return source;
}

std::vector<Source> read_sources() {
  std::vector<Source> sources;
  for (fs::recursive_directory_iterator entry(COLLSIM_SOURCE_DIR); entry != end(entry); ++entry) {
    const std::string name = entry->path().filename().string();
    if (entry.depth() == 0 && (name.starts_with('.') || name.starts_with("build") ||
                               fs::exists(entry->path() / "CMakeCache.txt"))) {
      entry.disable_recursion_pending();
    } else if (name.ends_with(".cpp") || name.ends_with(".hpp") || name.ends_with(".cu")) {
      sources.push_back(read_source(entry->path()));
    }
  }
  return sources;
}

TEST(Layout, TheRulesCatchEachKindOfBreach) {
  EXPECT_FALSE(may_include("common/base/a.cpp", "models/network.hpp"));
  EXPECT_FALSE(may_include("common/base/a.cpp", "common/scenario.hpp"));
  EXPECT_FALSE(may_include("sim/communicator/a.cpp", "sim/graph/job_graph.hpp"));
  EXPECT_TRUE(may_include("sim/graph/a.cpp", "sim/communicator/ranks.hpp"));
  EXPECT_FALSE(may_include("sim/unlisted/a.cpp", "vector"));
  EXPECT_FALSE(may_include("sim/run/a.cpp", "algorithms/nccl/plan.hpp"));
  EXPECT_FALSE(may_include("models/flow/a.cpp", "algorithms/comm.hpp"));
  EXPECT_FALSE(may_include("models/a.cpp", "common/../sim/a.hpp"));
  EXPECT_FALSE(may_include("algorithms/a.cpp", "mpi.h"));
  EXPECT_FALSE(may_include("sim/a.cpp", "study/workers/worker_pool.hpp"));
  EXPECT_FALSE(may_include("cli/commands/a.cpp", "simgrid/s4u.hpp"));
  EXPECT_FALSE(may_include("tests/sim/a.cpp", "xbt/log.h"));
  EXPECT_FALSE(may_include("unlisted/a.cpp", "vector"));
}

TEST(Layout, FoldersIncludeOnlyTheLayersBelowThem) {
  const std::vector<Source> sources = read_sources();
  EXPECT_THAT(sources, testing::Contains(testing::Field(
                           &Source::includes, testing::Contains("common/base/units.hpp"))));
  for (const Source& source : sources) {
    for (const std::string& header : source.includes) {
      EXPECT_TRUE(may_include(source.path, header)) << source.path << " includes " << header;
    }
  }
}

TEST(Layout, TheModelsDoNotKnowNccl) {
  Names folders;
  for (const Source& source : read_sources()) {
    if (source.names_nccl) folders.insert(first_part(source.path));
  }
  EXPECT_THAT(folders, testing::Contains("algorithms"));
  EXPECT_THAT(folders,
              testing::Each(testing::Not(testing::AnyOf("common", "topologies", "models", "sim"))));
}

TEST(Layout, FilesAreShort) {
  for (const Source& source : read_sources()) EXPECT_LT(source.lines, 400) << source.path;
}

// The compiler and clang-tidy see a header only through a file that includes it.
TEST(Layout, EveryHeaderIsIncluded) {
  const std::vector<Source> sources = read_sources();
  Names included;
  for (const Source& source : sources)
    included.insert(source.includes.begin(), source.includes.end());
  for (const Source& source : sources) {
    EXPECT_TRUE(!source.path.ends_with(".hpp") || included.contains(source.path)) << source.path;
  }
}

}  // namespace
}  // namespace collsim
