#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "common/base/units.hpp"

namespace collsim {

using Value = std::variant<bool, std::int64_t, double, Bytes, Rate, Time, std::string>;

/// The form that reads back as the same value.
std::string to_text(const Value& value);

enum class Kind : std::uint8_t {
  flag,
  integer,
  number,
  share,
  ratio,
  size,
  rate,
  time,
  name,
  text
};

/// The kind as the reference shows it, such as "whole number".
std::string_view describe(Kind kind);

/// One of the names that a parameter accepts.
struct Option {
  std::string name;
  std::string help;
  /// Defaults that choosing this option gives to other keys, as key and text.
  std::vector<std::pair<std::string, std::string>> implies{};
};

/// Holds when the named key has one of the values.
struct Condition {
  using Values = std::vector<std::string>;

  Condition(std::string name, Values fixed)
      : key(std::move(name)), values([fixed = std::move(fixed)] { return fixed; }) {}
  /// For values that come from a registry, which is incomplete while keys are being defined.
  Condition(std::string name, std::function<Values()> found)
      : key(std::move(name)), values(std::move(found)) {}

  std::string key;
  std::function<Values()> values;
};

/// What a YAML list means for a key.
enum class ListUse : std::uint8_t {
  refused,
  rows,   ///< one result row for each item, like job.size
  value,  ///< the list is one value, like a list of hosts
};

/// All that is known about a parameter. Parsing, the schema and the reference come from it.
struct Declaration {
  /// Dotted. One part may be `*`, for a section that holds any number of like entries.
  std::string key;
  Kind kind = Kind::text;
  std::string help;
  /// The default, as a user would write it. Without one, `when_absent` says what happens.
  std::string fallback{};
  std::string when_absent{};
  std::string min{};
  std::string max{};
  /// What a Kind::name accepts. For Kind::text, the names it accepts beside other text.
  std::function<std::vector<Option>()> options{};
  /// For Kind::text: checks the text and returns its canonical spelling.
  std::function<std::string(std::string_view)> canonical{};
  /// The key has an effect only while all of these hold. Setting it otherwise draws a warning.
  std::vector<Condition> only_with{};
  ListUse list = ListUse::refused;
  /// Defaults that other keys get where this one is swept, or set to other than its own default.
  std::vector<std::pair<std::string, std::string>> implies{};

  /// Throws an InputError for text of the wrong form or a value out of range.
  Value parse(std::string_view text) const;
  std::vector<std::string> option_names() const;
  /// Such as "1 to 1024"; empty when unbounded.
  std::string range() const;
};

/// A declaration whose values have type T. Algorithms declare their parameters with it.
template <class T>
struct Parameter : Declaration {
  explicit Parameter(Declaration declaration) : Declaration(std::move(declaration)) {}
};

/// Every scenario key of the program, ordered by key.
const std::vector<const Declaration*>& scenario_keys();
/// The declaration of a canonical key, or null. `a.3.b` finds `a.*.b`.
const Declaration* find_scenario_key(std::string_view key);
void add_scenario_key(const Declaration& declaration);

/// A scenario key. Defining one at namespace scope, beside the code that reads it, is all it takes.
template <class T>
struct Key : Parameter<T> {
  explicit Key(Declaration declaration) : Parameter<T>(std::move(declaration)) {
    add_scenario_key(*this);
  }
};

/// For Declaration::options, when the names are fixed.
inline auto fixed_options(std::vector<Option> options) {
  return [options = std::move(options)] { return options; };
}

}  // namespace collsim
