#include "validate/logs/conditions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "common/base/text.hpp"

namespace collsim {
namespace {

constexpr std::string_view lateness = "job.arrival";
constexpr std::array<std::string_view, 5> condition_sections{
    lateness, "job.placement", "background", "faults", "network.loss"};

/// Empty for a key that is no condition.
std::string_view section_of_condition(std::string_view key) {
  for (const std::string_view section : condition_sections) {
    if (key.starts_with(section)) return section;
  }
  return {};
}

}  // namespace

bool is_condition(std::string_view key) {
  return !section_of_condition(key).empty();
}

void take_conditions(const Measurement& measurement, Settings& cluster) {
  for (const std::string_view section : condition_sections) cluster.erase_all(section);
  for (const auto& [key, value] : measurement.conditions) {
    cluster.set(key, {value, measurement.source});
  }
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
