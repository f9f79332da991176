#include "common/parameter.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/quantity_text.hpp"
#include "common/base/text.hpp"
#include "common/error.hpp"

namespace collsim {
namespace {

std::vector<const Declaration*>& catalogue() {
  static std::vector<const Declaration*> declarations;
  return declarations;
}

Value parse_form(const Declaration& declaration, std::string_view text) {
  switch (declaration.kind) {
    case Kind::flag:
      return parse_flag(text);
    case Kind::integer:
      return parse_integer(text);
    case Kind::number:
      return parse_number(text);
    case Kind::share:
      return parse_share(text);
    case Kind::ratio:
      return parse_ratio(text);
    case Kind::size:
      return parse_size(text);
    case Kind::rate:
      return parse_rate(text);
    case Kind::time:
      return parse_time(text);
    case Kind::name: {
      const std::vector<std::string> names = declaration.option_names();
      const auto found = std::ranges::find(names, canonical_name(text));
      if (found == names.end()) throw InputError(unknown_name("value", text, names));
      return *found;
    }
    case Kind::text:
      break;
  }
  return declaration.canonical ? declaration.canonical(text) : std::string(trim(text));
}

bool matches(std::string_view pattern, std::string_view key) {
  const std::size_t star = pattern.find('*');
  if (star == std::string_view::npos) return pattern == key;
  const std::size_t name_end = key.find('.', star);
  return name_end != std::string_view::npos && key.starts_with(pattern.substr(0, star)) &&
         key.substr(name_end) == pattern.substr(star + 1);
}

}  // namespace

std::string to_text(const Value& value) {
  return std::visit(
      []<class T>(const T& held) {
        if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
          return fmt::format("{}", held);
        } else {
          return to_text(held);
        }
      },
      value);
}

std::string_view describe(Kind kind) {
  switch (kind) {
    case Kind::flag:
      return "true or false";
    case Kind::integer:
      return "whole number";
    case Kind::number:
      return "number";
    case Kind::share:
      return "share";
    case Kind::ratio:
      return "ratio";
    case Kind::size:
      return "size";
    case Kind::rate:
      return "rate";
    case Kind::time:
      return "time";
    case Kind::name:
      return "name";
    case Kind::text:
      break;
  }
  return "text";
}

Value Declaration::parse(std::string_view text) const {
  Value value = parse_form(*this, text);
  if ((!min.empty() && value < parse_form(*this, min)) ||
      (!max.empty() && value > parse_form(*this, max))) {
    throw InputError(fmt::format("'{}' is out of range; use {}{}", text, range(),
                                 kind == Kind::share ? ", or a percentage such as 30%" : ""));
  }
  return value;
}

std::vector<std::string> Declaration::option_names() const {
  std::vector<std::string> names;
  if (options) {
    for (Option& option : options()) names.push_back(std::move(option.name));
  }
  return names;
}

std::string Declaration::range() const {
  if (min.empty()) return max.empty() ? "" : "at most " + max;
  return max.empty() ? "at least " + min : min + " to " + max;
}

const std::vector<const Declaration*>& scenario_keys() {
  return catalogue();
}

const Declaration* find_scenario_key(std::string_view key) {
  const auto found = std::ranges::find_if(
      catalogue(), [key](const Declaration* known) { return matches(known->key, key); });
  return found == catalogue().end() ? nullptr : *found;
}

void add_scenario_key(const Declaration& declaration) {
  catalogue().insert(std::ranges::upper_bound(catalogue(), declaration.key, {}, &Declaration::key),
                     &declaration);
}

}  // namespace collsim
