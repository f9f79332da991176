#include "study/store/stored_inputs.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "common/input/inputs.hpp"
#include "common/input/text_file.hpp"
#include "common/job/keys.hpp"
#include "common/results/json.hpp"
#include "sim/importers/traces/trace_file.hpp"
#include "sim/run/job_mix.hpp"
#include "study/store/files.hpp"

namespace collsim {
namespace {

namespace fs = std::filesystem;

bool names_a_scenario(const std::string& key) {
  return find_scenario_key(key) == &keys::jobs::scenario;
}

/// By where each goes in the folder of the copy. A trace may be many files.
std::map<fs::path, std::string> parts_of_input(const std::string& key, const std::string& file) {
  std::map<fs::path, std::string> parts;
  for (const fs::path part : key.ends_with(".trace") ? files_of_trace(file) : std::vector{file}) {
    const fs::path place = part.lexically_normal().lexically_relative(fs::path(file).parent_path());
    const bool lies_outside = place.empty() || *place.begin() == "..";
    parts[lies_outside ? part.filename() : place] = part;
  }
  return parts;
}

/// In one file, with what it extends. Defaults would overrule the keys that the jobs share.
std::string text_of_job(const Scenario& scenario) {
  return json_text(to_json(scenario, Defaults::left_out), 2) + "\n";
}

}  // namespace

void note_inputs_of(const Scenario& scenario) {
  for (const auto& [key, assignment] : scenario.named_files()) {
    const std::string file = to_text(assignment.value);
    for (const auto& [place, part] : parts_of_input(key, file)) note_input(part);
    if (std::error_code missing; !names_a_scenario(key) || !fs::exists(file, missing)) continue;
    for (const auto& [own_key, own] : scenario_of_job(file).named_files()) {
      note_input(to_text(own.value));
    }
  }
}

StoredInputs::StoredInputs(const Scenario& scenario) {
  for (const auto& [key, assignment] : scenario.named_files()) {
    const std::string file = to_text(assignment.value);
    if (digests_.contains(file)) continue;
    const auto& parts = parts_[file] = parts_of_input(key, file);
    if (parts.size() > 1 || parts.begin()->second != file) {
      std::string listing;
      for (const auto& [place, part] : parts) listing += place.string() + digest_of_file(part);
      digests_[file] = digest_of_text(listing);
      continue;
    }
    if (std::error_code no_file; !fs::is_regular_file(file, no_file)) {
      throw InputError(
          assignment.origin,
          fmt::format("{}: stored results need a file that stays; save '{}' as one", key, file));
    }
    if (!names_a_scenario(key)) {
      digests_[file] = digest_of_file(file);
      continue;
    }
    Scenario of_job = scenario_of_job(file);
    if (has_section(of_job.point(0), "jobs")) {
      throw InputError(assignment.origin, key + ": that file has jobs of its own");
    }
    const StoredInputs& own = of_jobs_.emplace(file, StoredInputs(of_job)).first->second;
    of_job.rename_files([&own](const std::string& path) { return own.digests_.at(path); });
    digests_[file] = digest_of_text(text_of_job(of_job));
  }
}

fs::path StoredInputs::place_of(const std::string& file) const {
  return digests_.at(file) / fs::path(file).filename();
}

Scenario StoredInputs::with_copies(Scenario scenario, const fs::path& inputs) const {
  scenario.rename_files([&](const std::string& file) { return inputs / place_of(file); });
  return scenario;
}

void StoredInputs::copy_to(const fs::path& folder) const {
  for (const auto& [file, digest] : digests_) {
    const fs::path copy = folder / "inputs" / place_of(file);
    if (const auto job = of_jobs_.find(file); job != of_jobs_.end()) {
      if (fs::exists(copy)) continue;
      make_output_folder(copy.parent_path());
      job->second.copy_to(folder);
      write_whole_file(copy, text_of_job(job->second.with_copies(scenario_of_job(file), "..")),
                       IfPresent::keep);
      continue;
    }
    for (const auto& [place, part] : parts_.at(file)) {
      const fs::path target = copy.parent_path() / place;
      if (fs::exists(target)) continue;
      make_output_folder(target.parent_path());
      const auto write = [original = InputFile{part}](std::FILE* out) {
        original.pieces([out](std::string_view piece) { fmt::print(out, "{}", piece); });
      };
      write_whole_file(target, write, IfPresent::keep);
    }
  }
}

}  // namespace collsim
