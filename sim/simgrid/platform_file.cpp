// A SimGrid platform as fabric.file.

#include "sim/simgrid/platform_file.hpp"

#include <fmt/format.h>

#include "models/network.hpp"
#include "sim/simgrid/platform_links.hpp"
#include "topologies/files/fabric_format.hpp"

namespace collsim {
namespace {

/// By each platform that has been read. It is empty for a graph of switches.
std::map<std::string, std::string>& obstacles() {
  static std::map<std::string, std::string> known;
  return known;
}

bool is_platform(const FileLines& lines) {
  const auto first = std::ranges::find_if_not(lines, &std::string::empty);
  return first != lines.end() && first->starts_with('<') &&
         std::ranges::any_of(lines, [](const std::string& line) {
           return line.find("<platform") != std::string::npos;
         });
}

void read_platform(const std::string& file, const FileLines& lines, Wiring& wiring) {
  // The loader would take such a file for a library, and run it.
  if (file.ends_with(".so")) wiring.refuse(0, "a platform's name must not end in .so");
  for (int number = 1; const std::string& line : lines) {
    for (const char* profile : {"bandwidth_file", "latency_file", "state_file", "speed_file",
                                "availability_file", "<trace"}) {
      if (line.find(profile) == std::string::npos) continue;
      wiring.refuse(number,
                    "profiles that change a platform over time are not supported; remove it");
    }
    ++number;
  }
  const PlatformLinks platform = PlatformLinks::of(file);
  for (const std::string& host : platform.hosts) wiring.add(host, true, 0);
  for (int index = 0; index < platform.switches; ++index) {
    std::string name = fmt::format("switch{}", index);
    while (wiring.find(name)) name += '_';
    wiring.add(name, false, 0);
  }
  const Rate least = std::get<Rate>(keys::bandwidth.parse(keys::bandwidth.min));
  const Rate most = std::get<Rate>(keys::bandwidth.parse(keys::bandwidth.max));
  const Time longest = std::get<Time>(keys::latency.parse(keys::latency.max));
  for (const auto& [from, to, rate, latency] : platform.cables) {
    if (rate < least || rate > most || latency < Time{} || latency > longest) {
      wiring.refuse(0, fmt::format("links must have {} and at most {}", keys::bandwidth.range(),
                                   keys::latency.max));
    }
    wiring.connect({from, to, 1, rate, latency, 0});
  }
  obstacles()[file] = platform.obstacle;
}

const Registered<FabricFormat> platform_format{{.name = "simgrid",
                                                .help = "A SimGrid platform in XML.",
                                                .claims = is_platform,
                                                .read = read_platform}};

}  // namespace

std::optional<std::string> platform_of(const Settings& settings) {
  if (!is_from_file(settings)) return std::nullopt;
  std::string file = settings[keys::fabric_file];
  if (!obstacles().contains(file)) return std::nullopt;
  return file;
}

std::optional<std::string> obstacle_in_platform(const Settings& settings) {
  const std::optional<std::string> file = platform_of(settings);
  if (!file || obstacles().at(*file).empty()) return std::nullopt;
  return "the platform is no graph of switches: " + obstacles().at(*file);
}

void settle_model_for_platform(Settings& settings, FabricPlan& plan) {
  const std::optional<std::string> obstacle = obstacle_in_platform(settings);
  if (!obstacle) return;
  plan.summary = fmt::format("{}: {} on the platform's own routes",
                             std::filesystem::path(settings[keys::fabric_file]).filename().string(),
                             counted(plan.hosts, "host"));
  if (settings[keys::network_model] == "simgrid") return;
  if (settings.given(keys::network_model)) {
    settings.refuse(keys::network_model, *obstacle + "; use network.model=simgrid");
  }
  settings.set(keys::network_model.key,
               {std::string("simgrid"), settings.origin_of(keys::fabric_file)});
}

}  // namespace collsim
