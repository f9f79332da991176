#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/text.hpp"
#include "common/error.hpp"
#include "common/parameter.hpp"

namespace collsim {

/// All the entries of one sort (algorithms, topologies, ...), ordered by name. An Entry has a
/// `name` and a `help`, and may have `implies` as in Option.
template <class Entry>
class Registry {
 public:
  static const std::vector<const Entry*>& all() { return entries(); }

  static const Entry& find(std::string_view name, std::string_view what = "name") {
    const auto found = std::ranges::find(all(), canonical_name(name), &Entry::name);
    if (found != all().end()) return **found;
    std::vector<std::string> names;
    for (const Entry* entry : all()) names.push_back(entry->name);
    throw InputError(unknown_name(what, name, names));
  }

  /// For Declaration::options.
  static std::vector<Option> options() {
    std::vector<Option> result;
    for (const Entry* entry : all()) {
      result.push_back({entry->name, entry->help});
      if constexpr (requires { entry->implies; }) result.back().implies = entry->implies;
    }
    return result;
  }

  /// For a Condition.
  template <class Test>
  static auto names_where(Test test) {
    return [test] {
      std::vector<std::string> names;
      for (const Entry* entry : all()) {
        if (test(*entry)) names.push_back(entry->name);
      }
      return names;
    };
  }

  static void add(const Entry& entry) {
    entries().insert(std::ranges::upper_bound(entries(), entry.name, {}, &Entry::name), &entry);
  }

 private:
  static std::vector<const Entry*>& entries() {
    static std::vector<const Entry*> list;
    return list;
  }
};

/// Defining one at namespace scope adds its entry to the registry.
template <class Entry>
struct Registered : Entry {
  explicit Registered(Entry entry) : Entry(std::move(entry)) { Registry<Entry>::add(*this); }
};

}  // namespace collsim
