// Reads YAML files and command-line overrides into a Scenario.

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "common/base/quantity_text.hpp"
#include "common/base/shipped_files.hpp"
#include "common/base/text.hpp"
#include "common/config/calibration.hpp"
#include "common/config/file_key.hpp"
#include "common/config/value_range.hpp"
#include "common/input/file_kinds.hpp"
#include "common/input/yaml_source.hpp"
#include "common/scenario.hpp"

namespace collsim {
namespace {

using Entry = YamlSource::Entry;

constexpr std::size_t max_extends_depth = 32;
constexpr std::size_t max_entries = 10'000;

/// True for "job" and "job.arrival", and for "a" and "a.3" where "a.*.b" is declared.
bool is_section(const std::string& path) {
  const std::string parent = path.substr(0, path.rfind('.'));
  return std::ranges::any_of(scenario_keys(), [&](const Declaration* known) {
    return known->key.starts_with(path + ".") || known->key.starts_with(parent + ".*.");
  });
}

bool holds_entries(const std::string& path) {
  return std::ranges::any_of(scenario_keys(), [&](const Declaration* known) {
    return known->key.starts_with(path + ".*.");
  });
}

/// True for the keys that steer the reading of a file, and hold no setting.
bool is_directive(const std::string& key) {
  return key == "version" || key == "extends" || key == "sweep";
}

/// `together`, or for a further group `together_2` and so on.
bool is_group(const std::string& key) {
  return key == "together" || key.starts_with("together_");
}

[[noreturn]] void refuse_unknown(const std::string& key, const Origin& origin) {
  if (is_group(key)) {
    throw InputError(origin,
                     fmt::format("'{}' stands only right under 'sweep:'; move it there", key));
  }
  if (is_directive(key)) {
    throw InputError(
        origin,
        fmt::format("'{}' stands only at the top level of a scenario file; move it there", key));
  }
  if (is_section(key)) {
    throw InputError(
        origin,
        fmt::format("'{}' is a section; name one of its keys, which `collsim list keys` shows",
                    key));
  }
  const auto last_part = [](const std::string& path) { return path.substr(path.rfind('.') + 1); };
  std::vector<std::string> candidates{"version", "extends", "sweep"};
  std::vector<std::string> misplaced;
  for (const Declaration* known : scenario_keys()) {
    candidates.push_back(known->key);
    candidates.push_back(known->key.substr(0, known->key.rfind('.')));
    if (last_part(known->key) == last_part(key)) misplaced.push_back(known->key);
  }
  throw InputError(
      origin, fmt::format("unknown key '{}'; did you mean '{}'? `collsim list keys` shows all", key,
                          nearest(key, misplaced.empty() ? candidates : misplaced)));
}

const Declaration& declaration_of(const std::string& key, const Origin& origin) {
  const Declaration* declaration = find_scenario_key(key);
  if (declaration == nullptr) refuse_unknown(key, origin);
  return *declaration;
}

constexpr std::string_view override_origin = "override '";

std::string path_named(std::string_view text, const Origin& origin) {
  namespace fs = std::filesystem;
  const fs::path folder = origin.starts_with(override_origin) ? "" : fs::path(origin).parent_path();
  const fs::path path = fs::absolute(locate(text, folder));
  // The folder's real path, so that a file has one name from wherever the command is given.
  std::error_code no_folder;
  const fs::path real = fs::canonical(path.parent_path(), no_folder);
  const bool is_stream = path.string().starts_with("/dev/");
  return no_folder || is_stream ? path : real / path.filename();
}

Assignment parse_text(const std::string& key, std::string_view text, const Origin& origin) {
  const Declaration& declaration = declaration_of(key, origin);
  try {
    if (trim(text).empty()) throw InputError("has no value; give one, or remove the key");
    if (names_a_file(declaration)) return {path_named(trim(text), origin), origin};
    const auto located = [&](const std::string& file) { return path_named(trim(file), origin); };
    return {declaration.parse(with_files_renamed(declaration, std::string(text), located)), origin};
  } catch (const InputError& error) {
    throw InputError(origin, fmt::format("{}: {}", key, error.what()));
  }
}

/// Where commas part values, "1,024" would pass for 1 and 24. `item` is what followed a comma.
void refuse_digit_group(const std::string& key, const std::string& item, const Origin& origin) {
  if (!item.starts_with('0') || item.substr(0, item.find_first_not_of("0123456789")).size() != 3) {
    return;
  }
  throw InputError(origin, fmt::format("{}: the comma before '{}' starts another value; write "
                                       "numbers without separators or leading zeros",
                                       key, item));
}

/// Applies one YAML document to a scenario.
class DocumentReader {
 public:
  DocumentReader(const YamlSource& source, Scenario& scenario)
      : source_(source), scenario_(scenario) {}

  void read_setting(const Entry& entry) {
    if (is_section(entry.key) && find_scenario_key(entry.key) == nullptr) {
      scenario_.mention(entry.key);
      for (const Entry& child : children(entry)) read_setting(child);
      return;
    }
    const Declaration& declaration = declaration_of(entry.key, entry.origin);
    refuse_repeat(assigned_, entry);
    if (declaration.list == ListUse::rows) {
      scenario_.sweep({entry.key, several_values(entry)});
    } else {
      scenario_.assign(entry.key, one_value(entry));
    }
  }

  void read_sweep(const Entry& entry) {
    if (is_group(entry.key)) {
      read_together(entry);
      return;
    }
    if (entry.key.empty() || (is_section(entry.key) && find_scenario_key(entry.key) == nullptr)) {
      for (const Entry& child : children(entry)) read_sweep(child);
      return;
    }
    refuse_repeat(swept_, entry);
    scenario_.sweep({entry.key, several_values(entry)});
  }

 private:
  static Assignment one_value(const Entry& entry) {
    const YAML::Node& node = entry.value;
    const Declaration& declaration = declaration_of(entry.key, entry.origin);
    if (node.IsSequence() && declaration.list == ListUse::value) {
      return parse_text(entry.key, list_text(entry, 0), entry.origin);
    }
    if (node.IsSequence() || node.IsMap()) {
      throw InputError(entry.origin, fmt::format("{0}: takes one value; to try several, list them "
                                                 "under 'sweep:' as '{0}: [a, b]'",
                                                 entry.key));
    }
    return parse_text(entry.key, node.IsNull() ? "" : node.Scalar(), entry.origin);
  }

  static void refuse_repeat(std::map<std::string, Origin>& seen, const Entry& entry) {
    if (const auto [first, fresh] = seen.emplace(entry.key, entry.origin); !fresh) {
      throw InputError(entry.origin,
                       fmt::format("key '{}' is repeated (first at {}); keep one of them",
                                   entry.key, first->second));
    }
  }

  std::vector<Entry> children(const Entry& section) {
    const std::string prefix = section.key.empty() ? "" : section.key + ".";
    if (section.value.size() > max_entries) {
      throw InputError(section.origin, fmt::format("'{}' has more than {} entries; list fewer",
                                                   section.key, max_entries));
    }
    std::vector<Entry> result;
    if (section.value.IsSequence() && holds_entries(section.key)) {
      scenario_.clear(section.key);
      for (const YAML::Node& item : section.value) {
        result.push_back({prefix + std::to_string(result.size()), source_.origin(item), item});
      }
    } else if (section.value.IsMap()) {
      for (const Entry& entry : source_.entries(section.value)) {
        result.push_back({prefix + entry.key, entry.origin, entry.value});
      }
    } else if (!section.value.IsNull()) {
      throw InputError(section.origin,
                       fmt::format("'{}' is a section; give it indented 'key: value' lines, with a "
                                   "space after each colon. `collsim list keys` shows its keys",
                                   section.key.empty() ? "sweep" : section.key));
    }
    return result;
  }

  /// A list of values, or of rows of values, as "[a, b]".
  static std::string list_text(const Entry& entry, int depth) {
    if (entry.value.IsScalar()) return entry.value.Scalar();
    if (!entry.value.IsSequence() || depth > 1 || (depth == 1 && entry.value.size() > 2)) {
      throw InputError(entry.origin, entry.key + ": the list may hold only plain values or pairs");
    }
    std::vector<std::string> items;
    for (const YAML::Node& item : entry.value) {
      items.push_back(list_text({entry.key, entry.origin, item}, depth + 1));
    }
    return "[" + join(items) + "]";
  }

  std::vector<Assignment> several_values(const Entry& entry) const {
    if (entry.value.IsMap() && has_ranges(declaration_of(entry.key, entry.origin).kind)) {
      return range(entry);
    }
    if (!entry.value.IsSequence()) return {one_value(entry)};
    std::vector<Assignment> values;
    for (const YAML::Node& item : entry.value) {
      if (!values.empty()) refuse_digit_group(entry.key, item.Scalar(), source_.origin(item));
      values.push_back(one_value({entry.key, source_.origin(item), item}));
    }
    if (values.empty()) {
      throw InputError(entry.origin, entry.key + ": the list is empty; add a value");
    }
    return values;
  }

  std::vector<Assignment> range(const Entry& entry) const {
    std::map<std::string, std::string> parts;
    for (const Entry& part : source_.entries(entry.value)) parts[part.key] = part.value.Scalar();
    std::vector<Assignment> values;
    try {
      for (Value& value : range_values(*find_scenario_key(entry.key), parts)) {
        values.push_back({std::move(value), entry.origin});
      }
    } catch (const InputError& error) {
      throw InputError(entry.origin, fmt::format("{}: {}", entry.key, error.what()));
    }
    return values;
  }

  void collect_axes(const Entry& entry, std::vector<Axis>& axes) {
    if (entry.key.empty() || (is_section(entry.key) && find_scenario_key(entry.key) == nullptr)) {
      for (const Entry& child : children(entry)) collect_axes(child, axes);
      return;
    }
    refuse_repeat(swept_, entry);
    axes.push_back({entry.key, several_values(entry)});
  }

  void read_together(const Entry& entry) {
    std::vector<Axis> axes;
    if (entry.value.IsMap()) collect_axes({"", entry.origin, entry.value}, axes);
    if (axes.empty()) {
      throw InputError(entry.origin, entry.key +
                                         ": give keys with equally many values, as in "
                                         "{fabric.hosts: [16, 32], job.size: [1M, 2M]}");
    }
    scenario_.sweep_together(std::move(axes));
  }

  const YamlSource& source_;
  Scenario& scenario_;
  std::map<std::string, Origin> assigned_;
  std::map<std::string, Origin> swept_;
};

void check_version(const Entry& entry) {
  const std::string known = std::to_string(Scenario::format_version);
  if (entry.value.Scalar() != known && entry.value.Scalar() != known + ".0") {
    throw InputError(entry.origin,
                     fmt::format("version: this collsim reads scenario version {}, not '{}'; "
                                 "correct the number or upgrade collsim",
                                 Scenario::format_version, entry.value.Scalar()));
  }
}

void read_file(const std::filesystem::path& file, const Origin& referrer, Scenario& scenario,
               std::set<std::filesystem::path>& open_files) {
  const YamlSource source = YamlSource::from_file(file, referrer);
  std::error_code no_real_path;  // a pipe has none, and cannot be extended twice
  if (!open_files.insert(std::filesystem::weakly_canonical(file, no_real_path)).second) {
    throw InputError(referrer,
                     fmt::format("extends: '{}' extends itself; break the cycle", file.string()));
  }
  if (open_files.size() > max_extends_depth) {
    throw InputError(referrer, fmt::format("extends: more than {} files deep; merge some of them",
                                           max_extends_depth));
  }
  if (source.root().IsNull()) return;
  if (!source.root().IsMap()) {
    throw InputError(source.origin(source.root()),
                     "a scenario is a map of sections; start it with a line such as 'fabric:'");
  }
  const std::vector<Entry> entries = source.entries(source.root());
  for (const Entry& entry : entries) {
    if (entry.key == "version") check_version(entry);
    if (entry.key != "extends") continue;
    if (!entry.value.IsScalar()) throw InputError(entry.origin, "extends: give one file's path");
    read_file(locate(entry.value.Scalar(), file.parent_path()), entry.origin, scenario, open_files);
  }
  DocumentReader reader(source, scenario);
  for (const Entry& entry : entries) {
    if (!is_directive(entry.key)) reader.read_setting(entry);
  }
  for (const Entry& entry : entries) {
    if (entry.key == "sweep") reader.read_sweep({"", entry.origin, entry.value});
  }
}

void apply_override(const std::string& argument, Scenario& scenario) {
  const Origin origin = fmt::format("{}{}'", override_origin, argument);
  const std::size_t equals = argument.find('=');
  if (equals == std::string::npos) {
    throw InputError(origin, "has no '='; write key=value, such as fabric.hosts=64");
  }
  const std::string key = canonical_key(argument.substr(0, equals));
  const std::vector<std::string> words = split(argument.substr(equals + 1), ',');
  const auto is_yaml = [](const std::string& word) {
    return word.starts_with('[') || word.starts_with('{');
  };
  if (words.size() == 1 && is_yaml(words[0])) {
    const YamlSource source = YamlSource::from_argument(words[0], origin);
    DocumentReader reader(source, scenario);
    if (is_group(key) || (source.root().IsMap() && find_scenario_key(key) != nullptr)) {
      reader.read_sweep({key, origin, source.root()});
    } else {
      reader.read_setting({key, origin, source.root()});
    }
    return;
  }
  Axis axis{key, {}};
  for (const std::string& word : words) {
    if (!axis.values.empty()) refuse_digit_group(key, word, origin);
    axis.values.push_back(parse_text(key, word, origin));
  }
  if (words.size() == 1) {
    scenario.assign(key, axis.values[0]);
  } else {
    scenario.sweep(std::move(axis));
  }
}

/// A profile's costs were fitted at one link rate. It states any other than the key's own default,
/// so a preset must not bring another.
void keep_fitted_link_rate(Scenario& scenario) {
  const Declaration* rate = find_scenario_key("fabric.bandwidth");
  if (rate == nullptr || !scenario.fixed().given(keys::calibration_points) ||
      scenario.fixed().given(*rate) ||
      std::ranges::count(scenario.axes(), rate->key, &Axis::key) > 0)
    return;
  scenario.assign(rate->key, {rate->parse(rate->fallback), {}});
}

void apply_overrides(const std::vector<std::string>& overrides, Scenario& scenario) {
  for (const std::string& argument : overrides) apply_override(argument, scenario);
}

}  // namespace

Scenario load_scenario(const std::filesystem::path& file,
                       const std::vector<std::string>& overrides) {
  Scenario scenario(file.string());
  std::set<std::filesystem::path> open_files;
  try {
    read_file(locate(file), {}, scenario, open_files);
  } catch (const InputError&) {
    const std::string kind = kind_of_file(locate(file));
    if (kind.empty()) throw;
    throw InputError(file.string(),
                     "this is " + kind + ", but a scenario comes first; `collsim init` writes one");
  }
  keep_fitted_link_rate(scenario);
  apply_overrides(overrides, scenario);
  return scenario;
}

Scenario make_scenario(const std::vector<std::string>& overrides) {
  Scenario scenario({});
  apply_overrides(overrides, scenario);
  return scenario;
}

}  // namespace collsim
