#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "cli/program/command.hpp"
#include "common/config/value_range.hpp"
#include "common/results/json.hpp"

namespace collsim::schema_command {
namespace {

Json section() {
  return {{"type", "object"}, {"properties", Json::object()}, {"additionalProperties", false}};
}

Json list_of(const Json& item) {
  return {{"type", "array"}, {"items", item}, {"minItems", 1}};
}

/// Numbers may be text too, since they can carry a unit or a percent sign.
Json one_value(const Declaration& key) {
  if (key.kind == Kind::flag) return {{"type", "boolean"}};
  if (key.kind == Kind::name) return {{"enum", key.option_names()}};
  Json schema{{"type", {"string", key.kind == Kind::integer ? "integer" : "number"}}};
  if (key.list == ListUse::value) schema["type"].push_back("array");
  if (key.options) schema["examples"] = key.option_names();
  for (const auto& [name, text] : {std::pair("minimum", key.min), std::pair("maximum", key.max)}) {
    if (text.empty()) continue;
    if (const Json bound = to_json(key.parse(text)); bound.is_number()) schema[name] = bound;
  }
  return schema;
}

Json several_values(const Declaration& key) {
  const Json value = one_value(key);
  Json forms = Json::array({value, list_of(value)});
  if (has_ranges(key.kind)) {
    Json range = section();
    range["properties"] = {
        {"from", value}, {"to", value}, {"step", value}, {"factor", {{"type", "number"}}}};
    range["required"] = {"from", "to"};
    forms.push_back(range);
  }
  return {{"anyOf", forms}};
}

Json described(Json schema, const Declaration& key) {
  schema["description"] = fmt::format("{} ({}{}{})", key.help, describe(key.kind),
                                      key.range().empty() ? "" : ", ", key.range());
  if (!key.fallback.empty()) schema["default"] = to_json(key.parse(key.fallback));
  return schema;
}

void add_nested(Json& root, const std::string& key, const Json& schema) {
  Json* node = &root;
  for (const std::string& part : split(key, '.')) {
    if (node->is_null()) *node = section();
    if (part != "*") {
      node = &(*node)["properties"][part];
      continue;
    }
    // Entries come as a list, or as a map from names.
    (*node)["type"] = {"array", "object"};
    const std::vector<std::string> path = split(key.substr(0, key.find(".*")), '.');
    (*node)["additionalProperties"] = {
        {"$ref", "#/properties/" + join(path, "/properties/") + "/items"}};
    node = &(*node)["items"];
  }
  *node = schema;
}

int run(const Arguments& /*arguments*/) {
  Json root{{"$schema", "http://json-schema.org/draft-07/schema#"}, {"title", "collsim scenario"}};
  root.update(section());
  root["properties"] = {
      {"version", {{"const", Scenario::format_version}}},
      {"extends",
       {{"type", "string"}, {"description", "A scenario to start from, relative to this file."}}}};
  Json sweep = section();
  sweep["description"] = "Keys with the values to try. Every combination is run.";
  sweep["patternProperties"] = {{R"(^\w+(\.[\w-]+){2,3}$)", Json::object()},
                                {"^together(_|$)", {{"$ref", "#/properties/sweep"}}}};
  for (const Declaration* key : scenario_keys()) {
    const Json several = described(several_values(*key), *key);
    add_nested(root, key->key,
               key->list == ListUse::rows ? several : described(one_value(*key), *key));
    if (key->key.find('*') != std::string::npos) continue;
    add_nested(sweep, key->key, several);
    sweep["properties"][key->key] = several;
  }
  root["properties"]["sweep"] = sweep;
  fmt::print("{}\n", json_text(root, 2));
  return 0;
}

const Registered<Command> command{{.name = "schema",
                                   .help = "Prints the JSON Schema of scenarios, for editors.",
                                   .example = "> collsim.schema.json",
                                   .run = run}};

}  // namespace
}  // namespace collsim::schema_command
