#include "common/config/settings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/text.hpp"

namespace collsim {

std::optional<Value> Settings::value_of(const Declaration& declaration) const {
  if (const auto found = assignments_.find(declaration.key); found != assignments_.end()) {
    return found->second.value;
  }
  if (declaration.fallback.empty()) return std::nullopt;
  return declaration.parse(declaration.fallback);
}

std::string Settings::text_of(std::string_view key) const {
  const std::optional<Value> value = value_of(*find_scenario_key(key));
  return value ? to_text(*value) : "not set";
}

int Settings::index_of(std::string_view key) const {
  const std::vector<std::string> names = find_scenario_key(key)->option_names();
  return static_cast<int>(std::ranges::find(names, text_of(key)) - names.begin());
}

void Settings::set(const std::string& key, Assignment assignment) {
  assignments_.insert_or_assign(key, std::move(assignment));
}

void Settings::erase_all(std::string_view prefix) {
  std::erase_if(assignments_,
                [prefix](const auto& each) { return each.first.starts_with(prefix); });
}

void Settings::imply(const std::vector<std::pair<std::string, std::string>>& defaults) {
  for (const auto& [key, text] : defaults) {
    assignments_.try_emplace(key, Assignment{find_scenario_key(key)->parse(text), {}});
  }
}

void Settings::add_implied() {
  for (const Declaration* key : scenario_keys()) {
    if (!key->implies.empty() && given(*key) && value_of(*key) != Settings().value_of(*key))
      imply(key->implies);
  }
  // What the model cannot do goes before what a topology or a preset prefers.
  std::vector<const Declaration*> choosers(scenario_keys().begin(), scenario_keys().end());
  std::ranges::stable_partition(choosers,
                                [](const Declaration* key) { return key->key == "network.model"; });
  for (const Declaration* chooser : choosers) {
    if (chooser->kind != Kind::name) continue;
    const auto set = assignments_.find(chooser->key);
    const std::string chosen =
        set == assignments_.end() ? chooser->fallback : to_text(set->second.value);
    for (const Option& option : chooser->options()) {
      if (chosen == option.name) imply(option.implies);
    }
  }
}

std::vector<std::pair<std::string, Settings>> Settings::entries(const std::string& section) const {
  const std::string prefix = section + ".";
  // Shorter numerals first, so that entry 10 of a list follows entry 9.
  std::map<std::pair<std::size_t, std::string>, Settings> by_label;
  for (auto at = assignments_.lower_bound(prefix);
       at != assignments_.end() && at->first.starts_with(prefix); ++at) {
    const auto& [key, assignment] = *at;
    const std::size_t end = key.find('.', prefix.size());
    const std::string label = key.substr(prefix.size(), end - prefix.size());
    Settings& entry = by_label[{is_numeral(label) ? label.size() : SIZE_MAX, label}];
    if (entry.source_.empty()) entry.set_source(assignment.origin);
    entry.set(prefix + "*" + key.substr(end), assignment);
  }
  std::vector<std::pair<std::string, Settings>> result;
  result.reserve(by_label.size());
  for (auto& [order, entry] : by_label) result.emplace_back(order.second, std::move(entry));
  std::ranges::stable_sort(result, {}, [](const auto& entry) {
    return is_numeral(entry.first) ? 0 : entry.second.assignments_.begin()->second.place_of_entry;
  });
  return result;
}

bool Settings::given(const Declaration& declaration) const {
  const auto found = assignments_.find(declaration.key);
  return found != assignments_.end() && !found->second.origin.empty();
}

const Condition* Settings::unmet_condition(const Declaration& declaration) const {
  for (const Condition& condition : declaration.only_with) {
    const std::optional<Value> value = value_of(*find_scenario_key(condition.key));
    if (!value || std::ranges::count(condition.values(), to_text(*value)) == 0) return &condition;
  }
  return nullptr;
}

std::vector<std::string> Settings::idle_keys(std::string_view prefix) const {
  std::map<std::string, std::vector<std::string>> keys_by_reason;
  for (const Declaration* key : scenario_keys()) {
    if (!key->key.starts_with(prefix) || !given(*key)) continue;
    if (const Condition* unmet = unmet_condition(*key))
      keys_by_reason[unmet->key].push_back(key->key);
  }
  std::vector<std::string> lines;
  lines.reserve(keys_by_reason.size());
  for (const auto& [reason, keys] : keys_by_reason) {
    lines.push_back(fmt::format("{} {} no effect while {} is {}", join(keys),
                                keys.size() == 1 ? "has" : "have", reason, text_of(reason)));
  }
  return lines;
}

const Origin& Settings::origin_of(const Declaration& declaration) const {
  return given(declaration) ? assignments_.at(declaration.key).origin : source_;
}

void Settings::refuse(const Declaration& declaration, const std::string& cause_and_fix) const {
  throw Conflict(origin_of(declaration), fmt::format("{}: {}", declaration.key, cause_and_fix));
}

void Settings::missing(const Declaration& declaration) const {
  throw InputError(source_, fmt::format("{}: missing, and it has no default; add it. {}",
                                        declaration.key, declaration.help));
}

}  // namespace collsim
