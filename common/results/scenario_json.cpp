// A scenario as JSON, and back.

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "common/base/text.hpp"
#include "common/results/json.hpp"

namespace collsim {
namespace {

Json& at_key(Json& root, const std::string& key) {
  Json* node = &root;
  for (const std::string& part : split(key, '.')) node = &(*node)[part];
  return *node;
}

Json list_of(const std::vector<Assignment>& values) {
  Json list = Json::array();
  for (const Assignment& each : values) list.push_back(to_json(each.value));
  return list;
}

void add_axes(const std::vector<Axis>& axes, Json& json) {
  int groups = 0;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    // A list of algorithms or sizes is an axis only inside a group.
    const bool in_group = axes[i].follows || (i + 1 < axes.size() && axes[i + 1].follows) ||
                          find_scenario_key(axes[i].key)->list == ListUse::rows;
    if (in_group && !axes[i].follows) ++groups;
    const std::string group = groups > 1 ? fmt::format("together_{}", groups) : "together";
    (in_group ? json["sweep"][group] : json["sweep"])[axes[i].key] = list_of(axes[i].values);
  }
}

Assignment assignment_from(const std::string& key, const Json& json, const Origin& origin) {
  const Declaration* declaration = find_scenario_key(key);
  if (declaration == nullptr) throw InputError(fmt::format("there is no key '{}'", key));
  const std::string text = json.is_string() ? json.get<std::string>() : json.dump();
  const bool is_text = declaration->kind == Kind::text || declaration->kind == Kind::name;
  return {is_text ? Value(text) : declaration->parse(text), origin};
}

Axis axis_from(const std::string& key, const Json& list, const Origin& origin) {
  if (list.empty()) throw InputError(key + " has no value");
  Axis axis{key, {}};
  for (const Json& each : list) axis.values.push_back(assignment_from(key, each, origin));
  return axis;
}

void read_member(const std::string& key, const Json& json, Scenario& scenario) {
  if (json.is_object()) {
    scenario.mention(key);
    for (const auto& [name, member] : json.items()) {
      read_member(fmt::format("{}.{}", key, name), member, scenario);
    }
  } else if (json.is_array()) {
    scenario.sweep(axis_from(key, json, scenario.source()));
  } else {
    scenario.assign(key, assignment_from(key, json, scenario.source()));
  }
}

void read_axes(const Json& sweep, Scenario& scenario) {
  for (const auto& [name, member] : sweep.items()) {
    if (!member.is_object()) {
      scenario.sweep(axis_from(name, member, scenario.source()));
      continue;
    }
    std::vector<Axis> axes;
    for (const auto& [key, list] : member.items()) {
      axes.push_back(axis_from(key, list, scenario.source()));
    }
    scenario.sweep_together(std::move(axes));
  }
}

}  // namespace

Json to_json(const Scenario& scenario, Defaults defaults) {
  Json json{{"version", Scenario::format_version}};
  const bool has_defaults = defaults == Defaults::filled_in;
  const Settings shared = has_defaults ? scenario.shared_settings() : scenario.fixed();
  // Sections stand in alphabetical order, but entries in their own, which decides their placement.
  for (const auto& [key, assignment] : shared.assignments()) json[key.substr(0, key.find('.'))];
  for (const std::string& entry : scenario.entries()) at_key(json, entry) = Json::object();
  for (const auto& [key, assignment] : shared.assignments())
    at_key(json, key) = to_json(assignment.value);
  for (const Declaration* key : scenario_keys()) {
    if (key->list != ListUse::rows || std::ranges::count(scenario.axes(), key->key, &Axis::key) > 0)
      continue;
    const std::vector<Assignment> values = scenario.list(*key);
    if (!values.empty() && (has_defaults || !values[0].origin.empty())) {
      at_key(json, key->key) = list_of(values);
    }
  }
  add_axes(scenario.axes(), json);
  return json;
}

std::string scenario_text(const Scenario& scenario) {
  return json_text(to_json(scenario));
}

Scenario scenario_from(const Json& json, const Origin& origin) {
  Scenario scenario(origin);
  for (const auto& [name, member] : json.items()) {
    if (name != "version" && name != "sweep") read_member(name, member, scenario);
  }
  if (json.contains("sweep")) read_axes(json["sweep"], scenario);
  return scenario;
}

}  // namespace collsim
