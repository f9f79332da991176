#include "common/scenario.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "common/config/file_key.hpp"

namespace collsim {
namespace {

bool gives_rows(const std::string& key) {
  return find_scenario_key(key)->list == ListUse::rows;
}

std::vector<Assignment> default_list(const Declaration& declaration) {
  if (declaration.fallback.empty()) return {};
  return {{declaration.parse(declaration.fallback), {}}};
}

/// From the last axis to the first.
void visit_point(const std::vector<Axis>& axes, std::size_t index, const auto& visit) {
  for (const Axis& axis : std::views::reverse(axes)) {
    visit(axis.key, axis.values[index % axis.values.size()]);
    if (!axis.follows) index /= axis.values.size();
  }
}

/// The sections that are declared as `section.*.key`, each with its final dot.
std::set<std::string> sections_with_entries() {
  std::set<std::string> sections;
  for (const Declaration* key : scenario_keys()) {
    const std::size_t star = key->key.find('*');
    if (star != std::string::npos) sections.insert(key->key.substr(0, star));
  }
  return sections;
}

}  // namespace

Scenario::Scenario(Origin source) : source_(std::move(source)) {
  fixed_.set_source(source_);
}

void Scenario::forget(const std::string& key) {
  fixed_.erase(key);
  lists_.erase(key);
  const auto axis = std::ranges::find(axes_, key, &Axis::key);
  if (axis == axes_.end()) return;
  if (!axis->follows && axis + 1 != axes_.end()) axis[1].follows = false;
  axes_.erase(axis);
}

int Scenario::mention(const std::string& key) {
  static const std::set<std::string> sections = sections_with_entries();
  for (const std::string& section : sections) {
    if (!key.starts_with(section)) continue;
    int& place = places_of_entries_[key.substr(0, key.find('.', section.size()))];
    if (place == 0) place = ++last_place_;
    return place;
  }
  return 0;
}

std::vector<std::string> Scenario::entries() const {
  std::vector<std::string> entries(last_place_ + 1);
  for (const auto& [entry, place] : places_of_entries_) entries[place] = entry;
  std::erase(entries, "");
  return entries;
}

void Scenario::prepare(Axis& axis) {
  forget(axis.key);
  const int place = mention(axis.key);
  for (Assignment& value : axis.values) value.place_of_entry = place;
}

void Scenario::assign(const std::string& key, Assignment assignment) {
  forget(key);
  assignment.place_of_entry = mention(key);
  if (gives_rows(key)) {
    lists_[key] = {std::move(assignment)};
  } else {
    fixed_.set(key, std::move(assignment));
  }
}

void Scenario::sweep(Axis axis) {
  prepare(axis);
  if (gives_rows(axis.key)) {
    lists_[axis.key] = std::move(axis.values);
  } else {
    axes_.push_back(std::move(axis));
  }
}

void Scenario::sweep_together(std::vector<Axis> axes) {
  for (Axis& axis : axes) {
    if (axis.values.size() != axes.front().values.size()) {
      throw InputError(
          axis.values.front().origin,
          fmt::format("{} has {} values and {} has {}; keys that vary together need "
                      "equally many",
                      axes.front().key, axes.front().values.size(), axis.key, axis.values.size()));
    }
    prepare(axis);
    axis.follows = &axis != &axes.front();
  }
  std::ranges::move(axes, std::back_inserter(axes_));
}

void Scenario::clear(const std::string& section) {
  std::vector<std::string> keys;
  for (const auto& [key, assignment] : fixed_.assignments()) keys.push_back(key);
  for (const Axis& axis : axes_) keys.push_back(axis.key);
  for (const std::string& key : keys) {
    if (key.starts_with(section + ".")) forget(key);
  }
  std::erase_if(places_of_entries_,
                [&](const auto& entry) { return entry.first.starts_with(section + "."); });
}

bool Scenario::is_implied(const std::string& key) const {
  const auto implies = [&key](const std::string& chooser, const Assignment& chosen) {
    Settings alone;
    alone.set(chooser, chosen);
    alone.add_implied();
    return alone.assignments().contains(key);
  };
  const auto is_name = [](const std::string& chooser) {
    return find_scenario_key(chooser)->kind == Kind::name;
  };
  return std::ranges::any_of(fixed_.assignments(),
                             [&](const auto& each) {
                               return is_name(each.first) && implies(each.first, each.second);
                             }) ||
         std::ranges::any_of(axes_, [&](const Axis& axis) {
           return is_name(axis.key) &&
                  std::ranges::any_of(axis.values, std::bind_front(implies, axis.key));
         });
}

std::vector<Assignment> Scenario::list(const Declaration& declaration) const {
  if (const auto found = lists_.find(declaration.key); found != lists_.end()) return found->second;
  if (const auto axis = std::ranges::find(axes_, declaration.key, &Axis::key);
      axis != axes_.end()) {
    return axis->values;
  }
  if (is_implied(declaration.key)) return {};
  return default_list(declaration);
}

std::vector<Assignment> Scenario::list(const Declaration& declaration,
                                       const Settings& point) const {
  const auto& own = point.assignments();
  if (const auto found = own.find(declaration.key); found != own.end()) return {found->second};
  if (const auto found = lists_.find(declaration.key); found != lists_.end()) return found->second;
  return default_list(declaration);
}

std::vector<std::pair<std::string, Assignment>> Scenario::named_files() const {
  std::vector<std::pair<std::string, Assignment>> all(fixed_.assignments().begin(),
                                                      fixed_.assignments().end());
  for (const Axis& axis : axes_) {
    for (const Assignment& value : axis.values) all.emplace_back(axis.key, value);
  }
  for (const auto& [key, values] : lists_) {
    for (const Assignment& value : values) all.emplace_back(key, value);
  }
  std::vector<std::pair<std::string, Assignment>> files;
  for (const auto& each : all) {
    with_files_renamed(*find_scenario_key(each.first), to_text(each.second.value),
                       [&](const std::string& file) {
                         files.emplace_back(each.first, Assignment{file, each.second.origin});
                         return file;
                       });
  }
  return files;
}

void Scenario::rename_files(const std::function<std::string(const std::string&)>& new_path) {
  const auto renamed = [&](const std::string& key, Assignment assignment) {
    if (auto* text = std::get_if<std::string>(&assignment.value))
      *text = with_files_renamed(*find_scenario_key(key), *text, new_path);
    return assignment;
  };
  for (const auto& [key, assignment] : fixed_.assignments())
    fixed_.set(key, renamed(key, assignment));
  for (Axis& axis : axes_) {
    for (Assignment& value : axis.values) value = renamed(axis.key, value);
  }
  for (auto& [key, values] : lists_) {
    for (Assignment& value : values) value = renamed(key, value);
  }
}

std::size_t Scenario::point_count() const {
  std::size_t count = 1;
  for (const Axis& axis : axes_) {
    if (!axis.follows) count *= axis.values.size();
    if (count > max_rows) {
      throw InputError(axis.values.front().origin,
                       fmt::format("{}: the sweep has more than {} points; sweep fewer values",
                                   axis.key, max_rows));
    }
  }
  return count;
}

std::vector<std::pair<std::string, Value>> Scenario::swept_values(std::size_t index) const {
  std::vector<std::pair<std::string, Value>> values;
  visit_point(axes_, index, [&values](const std::string& key, const Assignment& assignment) {
    values.emplace(values.begin(), key, assignment.value);
  });
  return values;
}

Settings Scenario::point(std::size_t index) const {
  Settings settings = fixed_;
  visit_point(axes_, index, std::bind_front(&Settings::set, &settings));
  // All points of a sweep get the same, or they could not be compared.
  for (const Axis& axis : axes_) settings.imply(find_scenario_key(axis.key)->implies);
  settings.add_implied();
  // A list that was written overrides what an option implies, as a single value does.
  for (const auto& [key, values] : lists_) settings.erase(key);
  return settings;
}

Settings Scenario::shared_settings() const {
  // Only a choice among names changes which defaults hold.
  Scenario choices = *this;
  for (const Axis& axis : axes_) {
    const Declaration& key = *find_scenario_key(axis.key);
    choices.fixed_.imply(key.implies);
    if (key.kind != Kind::name) choices.forget(axis.key);
  }
  const Settings first = choices.point(0);
  std::vector<const Declaration*> shared = scenario_keys();
  for (std::size_t index = 0; index < choices.point_count(); ++index) {
    const Settings point = choices.point(index);
    std::erase_if(shared, [&](const Declaration* key) {
      return point.unmet_condition(*key) != nullptr || point.value_of(*key) != first.value_of(*key);
    });
  }
  Settings settings = fixed_;
  for (const Declaration* key : shared) {
    const std::optional<Value> value = first.value_of(*key);
    if (!value || key->list == ListUse::rows || key->key.find('*') != std::string::npos ||
        fixed_.given(*key) || std::ranges::count(axes_, key->key, &Axis::key) > 0)
      continue;
    settings.set(key->key, {*value, {}});
  }
  return settings;
}

}  // namespace collsim
