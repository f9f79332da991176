#include "cli/study/manifest.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <fstream>

#include "cli/output/json.hpp"
#include "cli/program/plugins.hpp"
#include "cli/study/files.hpp"
#include "common/jobs/keys.hpp"

namespace collsim {
namespace {

namespace fs = std::filesystem;

Json input_digests(const Scenario& scenario) {
  Json digests = Json::object();
  for (const auto& [key, assignment] : scenario.named_files()) {
    const std::string file = to_text(assignment.value);
    if (std::error_code no_file; !fs::is_regular_file(file, no_file)) {
      throw InputError(
          assignment.origin,
          fmt::format("{}: stored results need a file that stays; save '{}' as one", key, file));
    }
    if (find_scenario_key(key) == &keys::jobs::scenario) {
      // It may extend other files, and name some of its own.
      const Scenario other = load_scenario(file);
      digests[file] = digest_of_text(json_text({to_json(other), input_digests(other)}));
    } else {
      digests[file] = digest_of_file(file);
    }
  }
  for (const fs::path& plugin : loaded_plugins()) {
    digests[plugin.filename().string()] = digest_of_file(plugin);
  }
  return digests;
}

Json read_json(const fs::path& folder) {
  const fs::path file = folder / Manifest::file_name;
  std::ifstream in(file);
  if (!in) {
    throw InputError(
        fmt::format("'{}' holds no results: {}: {}. Store some with `collsim run --output`",
                    folder.string(), Manifest::file_name, std::generic_category().message(errno)));
  }
  Json json = Json::parse(in, nullptr, false);
  if (!json.is_object() || !json.contains("scenario") || !json.contains("version")) {
    throw InputError(file.string(), "is damaged, or not collsim's; use another folder");
  }
  if (json["version"] != Manifest::format_version) {
    throw InputError(file.string(), fmt::format("has format version {}, and this collsim reads {}; "
                                                "use the collsim that wrote it, or another folder",
                                                json["version"].dump(), Manifest::format_version));
  }
  return json;
}

/// The first thing in which the manifests differ that can change a row, or empty.
std::string difference(Json stored, Json wanted) {
  if (stored["collsim"] != wanted["collsim"])
    return "collsim " + stored["collsim"].dump() + " wrote them";
  if (stored["scenario"] != wanted["scenario"]) {
    const Json changes = Json::diff(stored["scenario"], wanted["scenario"]);
    if (changes.empty()) return "the swept keys are in another order";
    std::string key = changes[0]["path"].get<std::string>().substr(1);
    std::ranges::replace(key, '/', '.');
    return key.substr(0, key.find_last_not_of(".-0123456789") + 1) + " differs";
  }
  for (const auto& [name, digest] : stored["inputs"].items()) {
    if (wanted["inputs"][name] != digest) return fmt::format("the file '{}' has changed", name);
  }
  return "";
}

}  // namespace

Manifest Manifest::read(const fs::path& folder) {
  const Json json = read_json(folder);
  const Json rows = json.value("rows", Json());
  if (!rows.is_number_unsigned() || rows.get<std::uint64_t>() > Scenario::max_rows) {
    throw InputError((folder / file_name).string(), "is damaged: its count of rows cannot be");
  }
  try {
    return {folder, json.at("title"), json.at("overview"), rows, json_text(json.at("scenario"), 2)};
  } catch (const Json::exception& error) {
    throw InputError((folder / file_name).string(), fmt::format("is damaged: {}", error.what()));
  }
}

Manifest Manifest::claim(const fs::path& folder, const Sweep& sweep) {
  const Scenario& scenario = sweep.scenario();
  const std::string text = json_text({{"version", format_version},
                                      {"collsim", COLLSIM_VERSION},
                                      {"title", fs::path(scenario.source()).stem().string()},
                                      {"overview", sweep.overview().lines()},
                                      {"rows", sweep.row_count()},
                                      {"inputs", input_digests(scenario)},
                                      {"scenario", to_json(scenario)}},
                                     2);
  make_output_folder(folder);
  // In this order, since a run that starts beside this one writes its manifest first.
  for (const char* name : {"rows", "results.csv", scenario_name, validation_name}) {
    if (fs::exists(folder / name) && !fs::exists(folder / file_name)) {
      refuse_output_folder(folder, fmt::format("it has '{}' but no {}", name, file_name));
    }
  }
  if (!fs::exists(folder / file_name))
    write_whole_file(folder / file_name, text + "\n", IfPresent::keep);
  if (const std::string cause = difference(read_json(folder), Json::parse(text)); !cause.empty()) {
    refuse_output_folder(folder, cause);
  }
  Manifest manifest = read(folder);
  if (manifest.rows != sweep.row_count())
    refuse_output_folder(folder, "they have another number of rows");
  if (!fs::exists(folder / scenario_name))
    write_whole_file(folder / scenario_name, manifest.scenario + "\n");
  return manifest;
}

}  // namespace collsim
