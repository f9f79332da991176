#include "validate/logs/conditions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "common/base/text.hpp"
#include "common/job/timing.hpp"
#include "topologies/topology.hpp"

namespace collsim {
namespace {

constexpr std::string_view lateness = "job.arrival";
constexpr std::array<std::string_view, 6> condition_sections{
    lateness, "job.placement", "background", "neighbour", "faults", "network.loss"};

/// Empty for a key that is no condition.
std::string_view section_of_condition(std::string_view key) {
  for (const std::string_view section : condition_sections) {
    if (key.starts_with(section)) return section;
  }
  return {};
}

}  // namespace

bool is_fact(std::string_view key) {
  constexpr std::array<std::string_view, 8> facts{
      "job.gpus_per_thread", "job.timing", "job.calls",          "job.type", "job.op",
      "host.nics",           "host.nvls",  "network.queue_pairs"};
  return std::ranges::count(facts, key) > 0 || key.starts_with("host.nccl.");
}

bool describes_a_run(std::string_view key) {
  return is_fact(key) || !section_of_condition(key).empty();
}

std::string what_ifs_of(Measurement measurement) {
  std::erase_if(measurement.conditions, [](const auto& entry) { return is_fact(entry.first); });
  return measurement.conditions_text();
}

void take_conditions(const Measurement& measurement, Settings& cluster) {
  for (const std::string_view section : condition_sections) cluster.erase_all(section);
  // MPI's benchmarks always time single calls, or a loop that is a job of its own.
  if (!measurement.is_from_table) cluster.erase(keys::timing.key);
  for (const auto& [key, value] : measurement.conditions) {
    // NCCL lists the NICs of storage networks too.
    if (key == keys::nics.key && std::get<std::int64_t>(value) > cluster[keys::nics]) continue;
    cluster.set(key, {value, measurement.source});
  }
  if (cluster[keys::timing] == "single") cluster.erase(keys::calls.key);
  if (cluster[keys::timing] != "queued") cluster.erase(keys::gpus_per_thread.key);
}

std::optional<std::string> state_conditions(const Settings& cluster, const Settings& stated,
                                            Measurements& measurements) {
  std::set<std::string> unused;
  for (const auto& [key, assignment] : cluster.assignments()) {
    const std::string_view section = section_of_condition(key);
    if (section.empty() || assignment.origin.empty()) continue;
    bool is_used = false;
    for (Measurement& each : measurements) {
      if (stated.assignments().contains(key) && (each.is_from_table || section != lateness)) {
        each.conditions.try_emplace(key, assignment.value);
      }
      is_used = is_used || each.conditions.contains(key);
    }
    if (!is_used && assignment.value != Settings().value_of(*find_scenario_key(key))) {
      unused.emplace(section);
    }
  }
  if (unused.empty()) return std::nullopt;
  return fmt::format(
      "the measurements are simulated without the scenario's {}; if they were made under such "
      "conditions, state those in a table's columns or as key=value. A benchmark's ranks are never "
      "late",
      join({unused.begin(), unused.end()}));
}

}  // namespace collsim
