// The topology `file`: finds the file, tells its format by its contents, and keeps what it read.

#include "topologies/files/fabric_file.hpp"

#include <fmt/format.h>

#include "common/input/file_kinds.hpp"
#include "common/input/text_file.hpp"
#include "topologies/files/fabric_format.hpp"
#include "topologies/hostlist.hpp"

namespace collsim {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_fabric_file_mib = 128;

Condition from_file() {
  return {"fabric.topology", {"file"}};
}

std::string checked_hostlist(std::string_view text) {
  expand_hostlist(text);
  return std::string(trim(text));
}

FileLines lines_of_file(const fs::path& file) {
  // Each worker of a sweep may read it again, and stored results keep its digest.
  if (std::error_code error; fs::is_other(file, error)) {
    throw InputError(file.string(), "this is a pipe or a device; save the fabric to a file first");
  }
  FileLines lines;
  InputFile{file, max_fabric_file_mib}.lines([&](std::string_view text, std::uint32_t number) {
    if (number > max_cables) {
      throw InputError(file.string(),
                       fmt::format("more than {} lines; is this the right file?", max_cables));
    }
    lines.emplace_back(trim(text));
  });
  return lines;
}

const FabricFormat* registered_format_of(const FileLines& lines) {
  for (const FabricFormat* format : Registry<FabricFormat>::all()) {
    if (format->claims(lines)) return format;
  }
  return nullptr;
}

void refuse_other_kinds(const fs::path& file, const Wiring& wiring) {
  const std::string kind = kind_of_file(file);
  if (kind.empty() || kind == fabric_file_kind) return;
  wiring.refuse(0, fmt::format("this is {}, which collsim does not read as a fabric; {}", kind,
                               fabric_formats));
}

FileFabric read_plan(const fs::path& file, const Settings& settings) {
  keys::fabric_file.existing_in(settings);
  const FileLines lines = lines_of_file(file);
  Wiring wiring(file.string());
  if (std::ranges::any_of(lines, is_slurm_line)) {
    read_slurm_topology(lines, settings, wiring);
  } else if (std::ranges::any_of(lines, is_slurm_yaml_line)) {
    read_slurm_yaml(file, settings, wiring);
  } else {
    if (const FabricFormat* format = registered_format_of(lines)) {
      format->read(file, lines, wiring);
    } else if (std::ranges::any_of(lines, is_ibnetdiscover_line)) {
      read_ibnetdiscover(lines, settings, wiring);
    } else {
      refuse_other_kinds(file, wiring);
      read_yaml_fabric(file, settings, wiring);
    }
    for (const std::string& key : {keys::oversubscription.key, keys::slurm_cables.key}) {
      if (!settings.given(*find_scenario_key(key))) continue;
      wiring.warn(fmt::format("it lists every cable, so {} has no effect", key));
    }
  }
  FileFabric read = assemble(std::move(wiring), settings);
  read.plan.summary = file.filename().string() + ": " + read.plan.summary;
  return read;
}

FabricPlan plan_from_file(const Settings& settings) {
  return file_fabric_of(settings).plan;
}

const Registered<Topology> file_topology{
    {"file",
     "Your own, from fabric.file: YAML, Slurm's topology.conf or ibnetdiscover's output.",
     plan_from_file,
     {&keys::oversubscription},
     [](Settings& /*settings*/, int /*hosts*/, const Origin& /*origin*/) {}}};

}  // namespace

const FileKey keys::fabric_file{
    {.key = "fabric.file",
     .kind = Kind::text,
     .help =
         "A YAML fabric, Slurm's topology.conf, the output of ibnetdiscover or a SimGrid platform.",
     .when_absent = "required",
     .only_with = {from_file()}}};
const Key<std::string> keys::included_hosts{
    {.key = "fabric.include",
     .kind = Kind::text,
     .help = "Which of the file's hosts to keep, such as gpu[01-32]. A * stands for any text.",
     .when_absent = "all",
     .canonical = checked_hostlist,
     .only_with = {from_file()},
     .list = ListUse::value}};
const Key<std::int64_t> keys::slurm_cables{
    {.key = "fabric.cables",
     .kind = Kind::integer,
     .help = "For a topology.conf: the cables between a switch and each switch above it.",
     .when_absent = "as many as fabric.oversubscription asks for",
     .min = "1",
     .max = "65536",
     .only_with = {from_file()}}};

bool is_from_file(const Settings& settings) {
  return settings.unmet_condition(keys::fabric_file) == nullptr;
}

/// Every point and row of a sweep asks for its fabric. Reading once also keeps them all to the same
/// one if the file is edited meanwhile.
const FileFabric& file_fabric_of(const Settings& settings) {
  if (!settings.find(keys::fabric_file)) {
    settings.refuse(keys::fabric_file,
                    "missing; name a YAML fabric, a topology.conf or ibnetdiscover's output");
  }
  const fs::path file = settings[keys::fabric_file];
  std::string inputs = file.string();
  for (const std::string& key :
       {keys::hosts.key, keys::nics.key, keys::bandwidth.key, keys::latency.key,
        keys::oversubscription.key, keys::slurm_cables.key, keys::included_hosts.key,
        std::string(nvlink_domain_key)}) {
    inputs += '\n' + (settings.assignments().contains(key) ? settings.text_of(key) : "");
  }
  inputs += stated_nvlink_domain(settings) ? " stated" : "";
  static std::map<std::string, FileFabric> plans;
  if (const auto known = plans.find(inputs); known != plans.end()) return known->second;
  constexpr std::size_t most_kept = 32;
  if (plans.size() == most_kept) plans.clear();
  return plans.emplace(inputs, read_plan(file, settings)).first->second;
}

bool is_fabric_file(const fs::path& file) {
  if (std::error_code error; !fs::is_regular_file(file, error)) return false;
  if (!kind_of_file(file).empty()) return true;
  const FileLines lines = lines_of_file(file);
  if (registered_format_of(lines) != nullptr) return true;
  return std::ranges::any_of(lines, [](std::string_view line) {
    const std::string start = lower_case(line.substr(0, line.find(':')));
    return is_slurm_line(line) || is_slurm_yaml_line(line) || is_ibnetdiscover_line(line) ||
           start == "switches" || start == "links" || start == "\"switches\"";
  });
}

}  // namespace collsim
