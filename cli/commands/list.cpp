#include <fmt/format.h>

#include <array>
#include <set>

#include "algorithms/algorithm.hpp"
#include "cli/output/printer.hpp"
#include "cli/output/records.hpp"
#include "cli/program/command.hpp"
#include "common/base/shipped_files.hpp"
#include "sim/importers/traces/trace_file.hpp"

namespace collsim::list_command {
namespace {

struct Topic {
  std::string_view name;
  std::string_view key;
  /// For a key whose values are not the entries' names.
  std::vector<Option> (*entries)() = nullptr;

  std::vector<Option> options() const {
    return entries != nullptr ? entries() : find_scenario_key(key)->options();
  }
};

constexpr std::array<Topic, 7> topics{{{"algorithms", "job.algorithm"},
                                       {"collectives", "job.collective"},
                                       {"topologies", "fabric.topology"},
                                       {"models", "network.model"},
                                       {"transports", "network.transport"},
                                       {"presets", "host.preset"},
                                       {"traces", "job.trace", Registry<TraceFormat>::options}}};

void print_declaration(const Declaration& declaration, std::string_view indent) {
  const std::string form = declaration.kind == Kind::name ? join(declaration.option_names(), "|")
                                                          : std::string(describe(declaration.kind));
  fmt::print("{0}{1} ({2}; default: {3})\n{0}    {4}\n", indent, declaration.key, form,
             declaration.fallback.empty() ? declaration.when_absent : declaration.fallback,
             declaration.help);
}

void print_topic(const Topic& topic, bool with_parameters) {
  const Declaration* key = find_scenario_key(topic.key);
  if (key == nullptr) return;
  fmt::print("{} ({})\n", topic.name, topic.key);
  for (const Option& option : topic.options()) {
    fmt::print("  {:<19} {}\n", option.name, option.help);
    if (!with_parameters) continue;
    for (const auto& [implied, text] : option.implies) fmt::print("      {}: {}\n", implied, text);
    if (key != &keys::algorithm) continue;
    for (const Declaration* parameter : Registry<Algorithm>::find(option.name).parameters)
      print_declaration(*parameter, "      ");
  }
  fmt::print("\n");
}

std::set<std::string> shipped_names() {
  namespace fs = std::filesystem;
  const fs::path folder = shipped_folder();
  std::set<std::string> names;
  for (const fs::directory_entry& entry :
       fs::recursive_directory_iterator(folder, fs::directory_options::follow_directory_symlink)) {
    if (entry.path().extension() != ".yaml") continue;
    names.insert(std::string(shipped_prefix) + entry.path().lexically_relative(folder).string());
  }
  return names;
}

std::vector<Record> records_of(const std::string& wanted) {
  std::vector<Record> records;
  const auto add = [&](std::string_view topic, const std::string& name, const std::string& help) {
    records.push_back({{"topic", std::string(topic)}, {"name", name}, {"help", help}});
  };
  if (wanted == "files") {
    for (const std::string& name : shipped_names()) add(wanted, name, "");
  } else if (wanted == "keys") {
    for (const Declaration* key : scenario_keys()) add(wanted, key->key, key->help);
  }
  for (const Topic& topic : topics) {
    if (!wanted.empty() && wanted != topic.name) continue;
    for (const Option& option : topic.options()) {
      add(topic.name, option.name, option.help);
    }
  }
  return records;
}

int run(const Arguments& arguments) {
  const std::string wanted = canonical_name(arguments.subject);
  std::vector<std::string> names{"keys", "files"};
  for (const Topic& known : topics) names.emplace_back(known.name);
  if (!wanted.empty() && std::ranges::count(names, wanted) == 0) {
    throw InputError(unknown_name("topic", wanted, names));
  }
  if (arguments.flags[format_flag] != "table") {
    print_records(arguments.flags[format_flag], {}, "entries", records_of(wanted));
  } else if (wanted.empty()) {
    for (const Topic& topic : topics) print_topic(topic, false);
    fmt::print(
        "`collsim list algorithms` adds their parameters, `collsim list keys` shows every scenario "
        "key,\nand `collsim list files` the shipped scenarios and profiles.\n");
  } else if (wanted == "files") {
    for (const std::string& name : shipped_names()) fmt::print("{}\n", name);
  } else if (wanted == "keys") {
    for (const Declaration* key : scenario_keys()) print_declaration(*key, "");
  } else {
    print_topic(*std::ranges::find(topics, wanted, &Topic::name), true);
  }
  return 0;
}

const Registered<Command> command{
    {.name = "list",
     .help = "Shows the algorithms, topologies, transports, presets, trace formats, keys or "
             "shipped files.",
     .example = "algorithms",
     .subject = {"TOPIC", "One of the headings that `list` prints, keys or files."},
     .flags = {&format_flag},
     .run = run}};

}  // namespace
}  // namespace collsim::list_command
