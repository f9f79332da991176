#include "common/config/value_range.hpp"

#include <fmt/format.h>

#include <cmath>

#include "common/base/text.hpp"
#include "common/error.hpp"

namespace collsim {
namespace {

constexpr std::size_t max_length = 100'000;

double number_in(const Value& value) {
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return static_cast<double>(*whole);
  if (const auto* size = std::get_if<Bytes>(&value)) return size->real();
  if (const auto* rate = std::get_if<Rate>(&value)) return rate->bytes_per_second;
  if (const auto* time = std::get_if<Time>(&value)) return static_cast<double>(time->ps);
  return std::get<double>(value);
}

Value value_of(double number, Kind kind) {
  if (kind == Kind::integer) return std::int64_t{std::llround(number)};
  if (kind == Kind::size) return Bytes{std::llround(number)};
  if (kind == Kind::time) return Time{std::llround(number)};
  // Three steps of 0.1 must give 0.3, and not miss an end there.
  const double rounded = rounded_to_digits(number, 14);
  return kind == Kind::rate ? Value{Rate{rounded}} : Value{rounded};
}

[[noreturn]] void refuse_range(const std::string& cause) {
  throw InputError(cause +
                   "; write for example {from: 8B, to: 1GiB, factor: 2} or "
                   "{from: 0, to: 0.6, step: 0.1}");
}

double read_stride(const Declaration& form, const std::string& text, const std::string& wanted) {
  try {
    if (const double stride = number_in(form.parse(text)); stride > 0) return stride;
  } catch (const InputError&) {
    refuse_range(wanted);
  }
  refuse_range(wanted);
}

void check_parts(const std::map<std::string, std::string>& parts) {
  for (const auto& [name, text] : parts) {
    if (name != "from" && name != "to" && name != "factor" && name != "step") {
      refuse_range(fmt::format("unknown key '{}' in the range", name));
    }
  }
  if (!parts.contains("from") || !parts.contains("to"))
    refuse_range("a range needs 'from' and 'to'");
  if (parts.contains("step") && parts.contains("factor"))
    refuse_range("a range takes 'factor' or 'step', not both");
}

}  // namespace

bool has_ranges(Kind kind) {
  return kind != Kind::flag && kind != Kind::name && kind != Kind::text;
}

std::vector<Value> range_values(const Declaration& key,
                                const std::map<std::string, std::string>& parts) {
  check_parts(parts);
  const bool adds = parts.contains("step");
  const Value first = key.parse(parts.at("from"));
  const Value last = key.parse(parts.at("to"));
  if (first > last) refuse_range("'from' must be no larger than 'to'");
  if (!adds && number_in(first) <= 0)
    refuse_range("'from' must be above 0, unless there is a 'step'");
  const double stride =
      adds ? read_stride({.key = "step", .kind = key.kind, .help = ""}, parts.at("step"),
                         fmt::format("the step must be a {} above 0", describe(key.kind)))
           : read_stride({.key = "factor", .kind = Kind::number, .help = "", .min = "1.001"},
                         parts.contains("factor") ? parts.at("factor") : "2",
                         "the factor must be a number, at least 1.001");
  constexpr double largest_exact_whole = 0x1p53;
  if (key.kind == Kind::integer && number_in(last) > largest_exact_whole) {
    refuse_range("'to' is too large for a range");
  }

  std::vector<Value> values{first};
  double number = number_in(first);
  for (std::size_t steps = 1;; ++steps) {
    number = adds ? number_in(first) + (stride * static_cast<double>(steps)) : number * stride;
    if (number > 2 * number_in(last)) return values;
    const Value value = value_of(number, key.kind);
    if (value > last) return values;
    if (steps >= max_length)
      refuse_range(fmt::format("the range has more than {} values", max_length));
    if (value != values.back()) values.push_back(value);
  }
}

}  // namespace collsim
