#include "study/store/manifest.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <set>

#include "common/input/text_file.hpp"
#include "common/results/json.hpp"
#include "study/store/files.hpp"
#include "study/store/stored_inputs.hpp"

namespace collsim {
namespace {

namespace fs = std::filesystem;

/// By path, or for a plug-in by name.
using Digests = std::map<std::string, std::string>;

Json read_json(const fs::path& folder) {
  const fs::path file = folder / Manifest::file_name;
  if (std::error_code error; !fs::exists(file, error)) {
    throw InputError(
        fmt::format("'{}' holds no results: it has no {}. Store some with `collsim "
                    "run --output`",
                    folder.string(), Manifest::file_name));
  }
  Json json = Json::parse(InputFile{file, 256}.bytes(), nullptr, false);
  if (!json.is_object() || !json.contains("scenario") || !json.contains("version")) {
    throw InputError(file.string(), "is damaged, or not collsim's; use another folder");
  }
  if (json["version"] != 1 && json["version"] != Manifest::format_version) {
    throw InputError(file.string(),
                     fmt::format("has format version {}, and this collsim reads up to {}; use the "
                                 "collsim that wrote it, or another folder",
                                 json["version"].dump(), Manifest::format_version));
  }
  return json;
}

Manifest manifest_from(const fs::path& folder, const Json& json) {
  const std::string file = folder / Manifest::file_name;
  const Json rows = json.value("rows", Json());
  if (!rows.is_number_unsigned() || rows.get<std::uint64_t>() > Scenario::max_rows) {
    throw InputError(file, "is damaged: its count of rows cannot be");
  }
  try {
    Manifest manifest{.folder = folder,
                      .collsim = json.at("collsim"),
                      .title = json.at("title"),
                      .overview = json.at("overview"),
                      .fields = {},
                      .rows = rows,
                      .scenario = scenario_from(json.at("scenario"), file),
                      .scenario_text = json_text(json.at("scenario"), 2),
                      .fingerprint = {}};
    if (json.at("version") == 1) return manifest;
    manifest.fields = json.at("fields").get<std::vector<std::string>>();
    manifest.fingerprint = json.at("fingerprint");
    return manifest;
  } catch (const std::exception& error) {
    throw InputError(file, fmt::format("is damaged: {}", error.what()));
  }
}

/// What decides the rows, wherever the files lie: the scenario with each file's digest for its
/// path, and the plug-ins.
Json identity_of(Scenario scenario, Digests digests) {
  const auto files = scenario.named_files();
  scenario.rename_files([&digests](const std::string& file) { return digests[file]; });
  for (const auto& [key, file] : files) digests.erase(to_text(file.value));
  Json identity = to_json(scenario);
  // Version 1 has this default written out. Without transports or a neighbour, it still holds.
  if (Json& job = identity["job"]; job.is_object() && job.value("warmup", Json()) == 0 &&
                                   identity["network"].value("model", Json()) == "flow" &&
                                   scenario.fixed().text_of("neighbour.collective") == "none") {
    job.erase("warmup");
  }
  for (const auto& [name, digest] : digests) identity["plug-ins"].push_back(digest);
  return identity;
}

/// The first thing in which two identities differ, in words.
std::string difference(const Json& stored, const Json& wanted, const Digests& digests) {
  const Json changes = Json::diff(stored, wanted);
  if (changes.empty()) return "the swept keys or the named entries are in another order";
  for (const auto& [file, digest] : digests) {
    if (changes[0]["op"] == "replace" && changes[0]["value"] == digest) {
      return fmt::format("the file '{}' has changed", file);
    }
  }
  std::string key = changes[0]["path"].get<std::string>().substr(1);
  std::ranges::replace(key, '/', '.');
  return key.substr(0, key.find_last_not_of(".-0123456789") + 1) + " differs";
}

Digests digests_of(const StoredInputs& inputs, const std::vector<fs::path>& plugins) {
  Digests digests = inputs.digests();
  for (const fs::path& plugin : plugins) {
    digests[plugin.filename().string()] = digest_of_file(plugin);
  }
  return digests;
}

void refuse_results_without_manifest(const fs::path& folder) {
  // The manifest is looked for last: a run that starts beside this one writes it before the rest.
  for (const char* name :
       {"rows", "results.csv", Manifest::scenario_name, Manifest::validation_name}) {
    if (fs::exists(folder / name) && !fs::exists(folder / Manifest::file_name)) {
      throw FolderInUse(folder, fmt::format("it has '{}' but no {}", name, Manifest::file_name));
    }
  }
}

}  // namespace

bool is_stored_result(const fs::path& file) {
  static const std::set<fs::path> own{Manifest::file_name, Manifest::scenario_name, "results.csv",
                                      "rows", "inputs"};
  std::error_code error;
  fs::path part = fs::weakly_canonical(fs::absolute(file), error);
  // A copy of an input lies deepest, as inputs/DIGEST/NAME.
  for (int depth = 0; depth < 3; ++depth, part = part.parent_path()) {
    if (own.contains(part.filename()) &&
        fs::exists(part.parent_path() / Manifest::file_name, error) &&
        fs::exists(part.parent_path() / Manifest::scenario_name, error))
      return true;
  }
  return false;
}

Manifest Manifest::read(const fs::path& folder) {
  return manifest_from(folder, read_json(folder));
}

bool Manifest::is_of_this_collsim() const {
  return collsim == COLLSIM_VERSION;
}

Manifest Manifest::claim(const fs::path& folder, const Sweep& sweep,
                         const std::vector<fs::path>& plugins) {
  const Scenario& scenario = sweep.scenario();
  const StoredInputs inputs(scenario);
  const Digests digests = digests_of(inputs, plugins);
  const std::string wanted = json_text(identity_of(scenario, digests));
  make_output_folder(folder);
  refuse_results_without_manifest(folder);
  if (!fs::exists(folder / file_name)) {
    const Json fresh{{"version", format_version},
                     {"collsim", COLLSIM_VERSION},
                     {"fingerprint", digest_of_text(COLLSIM_VERSION + wanted)},
                     {"title", fs::path(scenario.source()).stem().string()},
                     {"overview", sweep.overview().lines()},
                     {"fields", sweep.overview().fields},
                     {"rows", sweep.row_count()},
                     {"inputs", digests},
                     {"scenario", to_json(scenario)}};
    write_whole_file(folder / file_name, json_text(fresh, 2) + "\n", IfPresent::keep);
  }

  const Json json = read_json(folder);
  Manifest manifest = manifest_from(folder, json);
  const Json stored = identity_of(manifest.scenario, json.value("inputs", Digests()));
  const bool is_same = manifest.fingerprint == digest_of_text(COLLSIM_VERSION + wanted) ||
                       (!manifest.is_of_this_collsim() && json_text(stored) == wanted);
  if (!is_same) {
    throw FolderInUse(folder,
                      manifest.is_of_this_collsim()
                          ? difference(stored, Json::parse(wanted), digests)
                          : fmt::format("collsim {} wrote them, and `collsim gather` prints them",
                                        manifest.collsim));
  }
  if (manifest.rows != sweep.row_count())
    throw FolderInUse(folder, "they have another number of rows");

  const auto present = scenario.named_files();
  const auto first = manifest.scenario.named_files();
  for (std::size_t i = 0; i < std::min(present.size(), first.size()); ++i) {
    manifest.first_paths[to_text(present[i].second.value)] = to_text(first[i].second.value);
  }
  if (manifest.is_of_this_collsim() && !fs::exists(folder / scenario_name)) {
    inputs.copy_to(folder);
    write_whole_file(folder / scenario_name,
                     json_text(to_json(inputs.with_copies(scenario, "inputs")), 2) + "\n",
                     IfPresent::keep);
  }
  return manifest;
}

}  // namespace collsim
