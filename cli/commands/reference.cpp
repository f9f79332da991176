#include <fmt/format.h>

#include "algorithms/algorithm.hpp"
#include "cli/program/command.hpp"
#include "common/row.hpp"
#include "sim/importers/traces/trace_file.hpp"

namespace collsim::reference_command {
namespace {

std::string code(std::string_view text) {
  return fmt::format("`{}`", text);
}

std::string codes(std::vector<std::string> names, std::string_view separator = ", ") {
  for (std::string& name : names) name = code(name);
  return join(names, separator);
}

void print_parameters(const std::vector<const Declaration*>& keys) {
  fmt::print("| Key | Values | Default | Meaning |\n|---|---|---|---|\n");
  for (const Declaration* key : keys) {
    std::string values =
        key->kind == Kind::name ? codes(key->option_names()) : std::string(describe(key->kind));
    if (!key->range().empty()) values += ", " + key->range();
    std::string meaning = key->help;
    for (const Condition& condition : key->only_with) {
      meaning +=
          fmt::format(" Only with `{}` {}.", condition.key, codes(condition.values(), " or "));
    }
    fmt::print("| `{}` | {} | {} | {} |\n", key->key, values,
               key->fallback.empty() ? key->when_absent : code(key->fallback), meaning);
  }
}

void print_options(const Declaration& key) {
  if (!key.options || &key == &keys::algorithm) return;
  std::string lines;
  for (const Option& option : key.options()) {
    if (option.help.empty()) continue;
    lines += fmt::format("- `{}`: {}", option.name, option.help);
    std::vector<std::string> implied;
    implied.reserve(option.implies.size());
    for (const auto& [other, text] : option.implies)
      implied.push_back(fmt::format("{}={}", other, text));
    lines += implied.empty() ? "\n" : " Defaults: " + codes(implied) + ".\n";
  }
  if (!lines.empty()) fmt::print("\n`{}`:\n\n{}", key.key, lines);
}

void print_keys() {
  std::map<std::string, std::vector<const Declaration*>> sections;
  for (const Declaration* key : scenario_keys()) {
    const std::size_t dot = key->key.find('.');
    sections[dot == std::string::npos ? "Top level" : key->key.substr(0, dot)].push_back(key);
  }
  fmt::print("\n## Scenario keys\n");
  for (const auto& [name, keys] : sections) {
    fmt::print("\n### {}\n\n", name);
    print_parameters(keys);
    for (const Declaration* key : keys) print_options(*key);
  }
}

void print_algorithms() {
  fmt::print("\n## Algorithms\n");
  for (const Algorithm* algorithm : Registry<Algorithm>::all()) {
    fmt::print("\n### {}\n\n{}\n\n", algorithm->name, algorithm->help);
    std::vector<std::string> collectives;
    collectives.reserve(algorithm->methods.size());
    for (const Method& method : algorithm->methods)
      collectives.emplace_back(name_of(method.collective));
    if (!collectives.empty()) fmt::print("- Collectives: {}\n", join(collectives));
    if (!algorithm->restriction.empty()) fmt::print("- Restriction: {}\n", algorithm->restriction);
    if (!algorithm->source.empty()) fmt::print("- Source: {}\n", algorithm->source);
    if (algorithm->parameters.empty()) continue;
    fmt::print("\n");
    print_parameters(algorithm->parameters);
  }
}

int run(const Arguments& /*arguments*/) {
  fmt::print(
      "# Reference\n\nGenerated from the declarations by `collsim reference`. "
      "[scenarios.md](scenarios.md) explains the file format and units.\n");
  print_keys();
  print_algorithms();
  fmt::print("\n## Trace formats\n\n`job.trace` tells them apart by itself.\n\n");
  for (const TraceFormat* format : Registry<TraceFormat>::all()) {
    fmt::print("- `{}`: {}\n", format->name, format->help);
  }
  fmt::print(
      "\n## Result fields\n\nA field without a value is `null` in JSON and empty in CSV.\n\n| "
      "Field | Meaning |\n|---|---|\n| `point` | The swept keys and their values; one column each "
      "in CSV. |\n");
  for (const RowField& field : row_fields()) fmt::print("| `{}` | {} |\n", field.name, field.help);
  return 0;
}

const Registered<Command> command{
    {.name = "reference",
     .help = "Prints every key, algorithm and result field as Markdown.",
     .example = "> docs/reference.md",
     .run = run}};

}  // namespace
}  // namespace collsim::reference_command
