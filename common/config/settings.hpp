#pragma once

#include <map>
#include <optional>
#include <string>

#include "common/error.hpp"
#include "common/parameter.hpp"

namespace collsim {

struct Assignment {
  Value value;
  Origin origin;  ///< empty when an option implied the value
  /// For a key of an entry, such as `jobs.eval.ranks`: orders the entries as they were written.
  int place_of_entry = 0;
};

/// One value for each parameter: a point of a scenario, or an algorithm's parameters.
class Settings {
 public:
  /// The assigned value, else the default, else nothing.
  std::optional<Value> value_of(const Declaration& declaration) const;

  /// The value of a scenario key as text, for messages.
  std::string text_of(std::string_view key) const;
  /// Where the value of a scenario key stands among its options.
  int index_of(std::string_view key) const;

  template <class T>
  std::optional<T> find(const Parameter<T>& parameter) const {
    std::optional<Value> value = value_of(parameter);
    if (!value) return std::nullopt;
    return std::get<T>(std::move(*value));
  }
  /// Throws an InputError when the parameter has neither a value nor a default.
  template <class T>
  T operator[](const Parameter<T>& parameter) const {
    std::optional<T> value = find(parameter);
    if (!value) missing(parameter);
    return std::move(*value);
  }
  /// The same two by name, for a scenario key that another layer declares.
  template <class T>
  std::optional<T> find(std::string_view key) const {
    return find(static_cast<const Parameter<T>&>(*find_scenario_key(key)));
  }
  template <class T>
  T get(std::string_view key) const {
    return (*this)[static_cast<const Parameter<T>&>(*find_scenario_key(key))];
  }
  /// For whole numbers whose declared range fits an int.
  int count(const Parameter<std::int64_t>& parameter) const {
    return static_cast<int>((*this)[parameter]);
  }

  void set(const std::string& key, Assignment assignment);
  void erase(const std::string& key) { assignments_.erase(key); }
  void erase_all(std::string_view prefix);
  /// Fills in the defaults that the chosen options imply, such as a preset's.
  void add_implied();
  /// Sets those of the keys that have no value yet.
  void imply(const std::vector<std::pair<std::string, std::string>>& defaults);
  const std::map<std::string, Assignment>& assignments() const { return assignments_; }

  /// The entries of a section declared as `section.*.key`, with what stands for the `*`. Each is
  /// readable through those keys. Numbered ones come first, then named ones as they were written.
  std::vector<std::pair<std::string, Settings>> entries(const std::string& section) const;

  bool given(const Declaration& declaration) const;
  /// The first of the declaration's conditions that does not hold, or null.
  const Condition* unmet_condition(const Declaration& declaration) const;
  /// Warnings about the keys with this prefix that are given, but have an unmet condition.
  std::vector<std::string> idle_keys(std::string_view prefix = "") const;

  /// Where the parameter was set, or else the source.
  const Origin& origin_of(const Declaration& declaration) const;
  /// Throws a Conflict that points at where the parameter was set.
  [[noreturn]] void refuse(const Declaration& declaration, const std::string& cause_and_fix) const;
  /// Where errors point for a key that was never written.
  void set_source(Origin source) { source_ = std::move(source); }
  const Origin& source() const { return source_; }

 private:
  [[noreturn]] void missing(const Declaration& declaration) const;

  std::map<std::string, Assignment> assignments_;
  Origin source_;
};

}  // namespace collsim
