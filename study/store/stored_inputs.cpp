#include "study/store/stored_inputs.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "common/input/inputs.hpp"
#include "common/input/text_file.hpp"
#include "common/job/keys.hpp"
#include "common/results/json.hpp"
#include "sim/run/job_mix.hpp"
#include "study/store/files.hpp"

namespace collsim {
namespace {

namespace fs = std::filesystem;

bool names_a_scenario(const std::string& key) {
  return find_scenario_key(key) == &keys::jobs::scenario;
}

/// In one file, with what it extends. Defaults would overrule the keys that the jobs share.
std::string text_of_job(const Scenario& scenario) {
  return json_text(to_json(scenario, Defaults::left_out), 2) + "\n";
}

}  // namespace

void note_inputs_of(const Scenario& scenario) {
  for (const auto& [key, assignment] : scenario.named_files()) {
    const std::string file = to_text(assignment.value);
    note_input(file);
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
    if (fs::exists(copy)) continue;
    make_output_folder(copy.parent_path());
    if (const auto job = of_jobs_.find(file); job != of_jobs_.end()) {
      job->second.copy_to(folder);
      write_whole_file(copy, text_of_job(job->second.with_copies(scenario_of_job(file), "..")),
                       IfPresent::keep);
      continue;
    }
    const auto write = [original = InputFile{file}](std::FILE* out) {
      original.pieces([out](std::string_view piece) { fmt::print(out, "{}", piece); });
    };
    write_whole_file(copy, write, IfPresent::keep);
  }
}

}  // namespace collsim
