#include "tests/fuzz/readers.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <sstream>

#include "algorithms/choosers/rules.hpp"
#include "algorithms/msccl/schedule.hpp"
#include "common/job/keys.hpp"
#include "common/job/training_keys.hpp"
#include "sim/importers/tables/measured_arrivals.hpp"
#include "sim/importers/traces/trace_file.hpp"
#include "sim/importers/training/model_config.hpp"
#include "sim/importers/training/shape.hpp"
#include "study/store/files.hpp"
#include "study/store/result_folder.hpp"
#include "tests/support/process.hpp"
#include "topologies/files/fabric_file.hpp"
#include "topologies/survey/survey.hpp"
#include "validate/logs/measurement.hpp"
#include "validate/steps/step_table.hpp"

namespace collsim::fuzz {
namespace {

const TemporaryFolder& folder() {
  static const TemporaryFolder scratch;
  return scratch;
}

std::string saved(const std::string& bytes) {
  return folder().write("input", bytes);
}

/// Some readers take each path once in a process, so every text gets a new one.
std::shared_ptr<const std::string> saved_afresh(const std::string& bytes) {
  static std::uint64_t files = 0;
  const auto file = std::make_shared<std::string>(folder().path(std::to_string(++files)));
  std::filesystem::create_symlink(saved(bytes), *file);
  return {file.get(), [file](const std::string* path) { std::remove(path->c_str()); }};
}

Settings naming(const Declaration& key, const std::string& file) {
  Settings settings;
  settings.set(key.key, {file, "fuzzer"});
  return settings;
}

/// What collsim writes, it must read back.
void require_same(const std::string& written, const std::function<std::string()>& written_again) {
  try {
    if (written_again() == written) return;
  } catch (const InputError& error) {
    throw std::logic_error(fmt::format("{}, in our own\n{}", error.what(), written));
  }
  throw std::logic_error("this reads back as something else:\n" + written);
}

/// A line that starts with #! is an override.
void scenario(const std::string& bytes) {
  std::vector<std::string> overrides;
  std::istringstream lines(bytes);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("#!")) overrides.push_back(line.substr(2));
  }
  const Scenario loaded = load_scenario(saved(bytes), overrides);
  const Settings last = loaded.point(loaded.point_count() - 1);
  // Checking a large cluster takes seconds, and reads nothing more.
  if (last.find(keys::hosts).value_or(0) > 1024) return;
  Experiment(last).warnings();
}

void benchmark_log(const std::string& bytes) {
  std::vector<std::string> warnings;
  const LogHints hints{.collective = Collective::allreduce, .nodes = 2, .ranks = 8};
  try {
    read_measurements({saved(bytes)}, {}, warnings);
  } catch (const InputError&) {
    read_measurements({saved(bytes)}, hints, warnings);
  }
}

Fabric fabric_in(const std::string& bytes) {
  const auto file = saved_afresh(bytes);
  Settings settings = naming(keys::fabric_file, *file);
  settings.set("fabric.topology", {std::string("file"), "fuzzer"});
  return plan_fabric(settings).build();
}

void fabric(const std::string& bytes) {
  const Fabric built = fabric_in(bytes);
  if (built.links().size() > 5000) return;
  draw(Survey(built));
  const auto size_of = [](const Fabric& each) {
    return fmt::format("{} nodes, {} links", each.vertex_count(), each.links().size());
  };
  require_same(size_of(built), [&] { return size_of(fabric_in(to_yaml(built))); });
}

void trace(const std::string& bytes) {
  Settings settings = naming(keys::trace, saved(bytes));
  settings.set(keys::trace_start_unit.key, {std::string("us"), "fuzzer"});
  TraceFile::named_in(settings);
}

/// Such a format is told by the file's name.
void trace_named(const std::string& name, const std::string& bytes) {
  Settings settings = naming(keys::trace, folder().write(name, bytes));
  settings.set(keys::ranks.key, {std::int64_t{4}, "fuzzer"});
  TraceFile::named_in(settings);
}

void pytorch(const std::string& bytes) {
  trace_named("rank0.json", bytes);
}

void chakra(const std::string& bytes) {
  trace_named("step.0.et", bytes);
}

void msccl_algorithm(const std::string& bytes) {
  const msccl::Program program = msccl::Program::read(saved(bytes));
  for (const msccl::GpuSchedule& gpu : msccl::schedule_of(program)) {
    for (int index = 0; const msccl::Action& action : gpu.actions) {
      if (std::ranges::any_of(action.needs, [&](int need) { return need >= index; })) {
        throw std::logic_error("an action waits for a later one");
      }
      ++index;
    }
  }
}

void model_config(const std::string& bytes) {
  const auto file = saved_afresh(bytes);
  [[maybe_unused]] const training::Shape shape(
      training::with_model_config(naming(keys::workload::config, *file)));
}

void step_table(const std::string& bytes) {
  static const Settings cluster = make_scenario({"host.preset=dgx-h100"}).point(0);
  const std::string file = saved(bytes);
  steps::is_step_table(file);
  std::vector<std::string> warnings;
  const steps::MeasuredStep last = steps::read_step_table(file, warnings).back();
  const Settings settings = steps::settings_for(cluster, last);
  // Checking a large job takes seconds, and reads nothing more.
  if (last.gpus <= 64) Experiment(settings).warnings();
}

void arrivals(const std::string& bytes) {
  MeasuredArrivals::named_in(naming(keys::arrival_file, saved(bytes)));
}

void rules(const std::string& bytes) {
  const std::string text = Rules::read(saved(bytes)).text();
  require_same(text, [&] { return Rules::read(saved(text)).text(); });
}

/// The first line is the manifest, and the others are rows. One that starts with a quote gets its
/// checksum, which no fuzzer could guess.
void results(const std::string& bytes) {
  std::istringstream lines(bytes);
  std::string line;
  std::getline(lines, line);
  folder().write(Manifest::file_name, line);
  std::string rows;
  while (std::getline(lines, line)) {
    if (line.starts_with('"')) rows += fmt::format(R"({{"check":"{}",)", digest_of_text(line));
    rows += line + "\n";
  }
  std::filesystem::create_directory(folder().path("rows"));
  folder().write("rows/shard-0-of-1.jsonl", rows);
  ResultFolder stored(Manifest::read(folder().path()));
  if (stored.stored_rows() == 0) throw InputError("no row is stored");
  for (std::size_t row = 0; row < stored.manifest().rows; ++row) {
    if (stored.has(row)) stored.get(row);
  }
}

}  // namespace

void read(const std::string& reader, const std::string& bytes) {
  static const std::map<std::string, void (*)(const std::string&)> readers{
      {"scenario", scenario},  {"log", benchmark_log},     {"fabric", fabric},
      {"trace", trace},        {"arrivals", arrivals},     {"rules", rules},
      {"results", results},    {"pytorch", pytorch},       {"chakra", chakra},
      {"smpi", trace},         {"msccl", msccl_algorithm}, {"platform", fabric},
      {"model", model_config}, {"steps", step_table}};
  readers.at(reader)(bytes);
}

}  // namespace collsim::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it by this name.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  const char* reader = std::getenv("COLLSIM_FUZZ_READER");
  try {
    collsim::fuzz::read(reader == nullptr ? "scenario" : reader, {data, size});
  } catch (const collsim::InputError&) {
    return 0;
  }
  return 0;
}
