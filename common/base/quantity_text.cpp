#include "common/base/quantity_text.hpp"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>
#include <optional>

#include "common/base/text.hpp"
#include "common/error.hpp"

namespace collsim {
namespace {

constexpr double largest_exact_integer = 9007199254740992.0;  // 2^53

[[noreturn]] void refuse(std::string_view text, std::string_view cause, std::string_view examples) {
  throw InputError(fmt::format("'{}' {}; write for example {}", text, cause, examples));
}

struct Quantity {
  double number = 0;
  std::string_view unit;
};

Quantity split_quantity(std::string_view text, std::string_view examples) {
  std::string_view rest = trim(text);
  if (rest.starts_with('+')) rest.remove_prefix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(rest.begin(), rest.end(), number);
  if (error != std::errc{} || !std::isfinite(number)) refuse(text, "is not a number", examples);
  std::string_view unit(end, rest.end());
  if (unit.starts_with(',') || unit.starts_with('_')) {
    refuse(text, "has a separator in its number (the decimal mark is a point)", examples);
  }
  // Text pasted from a data sheet often has a no-break space before the unit.
  constexpr std::string_view no_break_space = "\u00a0";
  if (unit.starts_with(no_break_space)) unit.remove_prefix(no_break_space.size());
  return {number, trim(unit)};
}

Quantity split_magnitude(std::string_view text, std::string_view examples) {
  const Quantity quantity = split_quantity(text, examples);
  if (quantity.number < 0) refuse(text, "is negative", examples);
  return quantity;
}

/// A unit such as "GiB/s", cut into its power of 1000 or 1024 and what follows.
struct Prefixed {
  int power = 0;
  bool binary = false;
  std::string_view rest;

  double scale() const { return std::pow(binary ? 1024.0 : 1000.0, power); }
};

Prefixed split_prefix(std::string_view unit) {
  const std::string lower = lower_case(unit);
  const std::size_t index = std::string_view("kmgtp").find(lower.empty() ? ' ' : lower[0]);
  if (index == std::string_view::npos) return {.rest = unit};
  const bool binary = lower.size() > 1 && lower[1] == 'i';
  return {static_cast<int>(index) + 1, binary, unit.substr(binary ? 2 : 1)};
}

std::optional<double> picoseconds_in(std::string_view unit) {
  if (unit == "ps") return 1;
  if (unit == "ns") return 1e3;
  if (unit == "us" || unit == "\u00b5s" || unit == "\u03bcs" || unit == "usec") return 1e6;
  if (unit == "ms" || unit == "msec") return 1e9;
  if (unit == "s" || unit == "sec") return 1e12;
  if (unit == "min") return 60e12;
  if (unit == "h") return 3600e12;
  return std::nullopt;
}

}  // namespace

std::int64_t parse_integer(std::string_view text) {
  const std::string_view digits = trim(text);
  std::int64_t exact = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), exact);
  if (error == std::errc{} && end == digits.end()) return exact;
  const auto [number, unit] = split_quantity(text, "16");
  if (!unit.empty() || number != std::floor(number)) refuse(text, "is not a whole number", "16");
  if (std::abs(number) > largest_exact_integer) refuse(text, "is too large", "16");
  return static_cast<std::int64_t>(number);
}

double parse_number(std::string_view text) {
  const auto [number, unit] = split_quantity(text, "1.5");
  if (!unit.empty()) refuse(text, "is not a plain number", "1.5");
  return number;
}

double parse_share(std::string_view text) {
  constexpr std::string_view examples = "0.3 or 30%";
  const auto [number, unit] = split_magnitude(text, examples);
  if (unit == "%") return number / 100;
  if (!unit.empty()) refuse(text, "is not a share", examples);
  return number;
}

double parse_ratio(std::string_view text) {
  constexpr std::string_view examples = "2 or 2:1";
  const auto [number, rest] = split_magnitude(text, examples);
  if (rest.empty()) return number;
  if (!rest.starts_with(':')) refuse(text, "is not a ratio", examples);
  const double divisor = parse_number(rest.substr(1));
  if (divisor <= 0) refuse(text, "is not a ratio of positive numbers", examples);
  return number / divisor;
}

bool parse_flag(std::string_view text) {
  const std::string word = lower_case(trim(text));
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  refuse(text, "is neither true nor false", "true");
}

Bytes parse_size(std::string_view text) {
  constexpr std::string_view examples = "64MiB, 64M (both 2^20 each), 1MB (10^6) or 4096";
  const auto [number, unit] = split_magnitude(text, examples);
  Prefixed prefixed = split_prefix(unit);
  const std::string rest = lower_case(prefixed.rest);
  if (rest.empty()) {
    prefixed.binary = true;
  } else if (rest != "b" && rest != "byte" && rest != "bytes") {
    refuse(text, "has no unit of size", examples);
  } else if (prefixed.rest == "b" && !prefixed.binary && unit != lower_case(unit)) {
    refuse(text, "reads as bits, but sizes are bytes", examples);
  }
  const double bytes = number * prefixed.scale();
  if (bytes > largest_exact_integer) refuse(text, "is too large", examples);
  if (prefixed.power == 0 && bytes != std::floor(bytes)) {
    refuse(text, "is not a whole number of bytes", examples);
  }
  return {std::llround(bytes)};
}

Rate parse_rate(std::string_view text) {
  constexpr std::string_view examples = "400Gbps, 400G or 50GB/s";
  const auto [number, unit] = split_magnitude(text, examples);
  if (unit.empty() && number != 0) refuse(text, "has no unit", examples);
  const Prefixed prefixed = split_prefix(unit);
  const std::string_view rest = prefixed.rest;
  const double amount = number * prefixed.scale();
  if (!std::isfinite(amount)) refuse(text, "is too large", examples);
  if (rest == "B/s" || rest == "Bps") return {amount};
  for (const std::string_view bits : {"", "b", "bps", "b/s", "bit", "bit/s", "bits/s", "bE"}) {
    if (rest == bits) return {amount / 8};
  }
  refuse(text, "is not clearly bits (b) or bytes (B) a second", examples);
}

Time parse_time(std::string_view text) {
  constexpr std::string_view examples = "500ns, 1.5us, 2ms or 1s";
  const auto [number, unit] = split_magnitude(text, examples);
  if (unit.empty() && number == 0) return {};
  const std::optional<double> scale = picoseconds_in(lower_case(unit));
  if (!scale) refuse(text, unit.empty() ? "has no unit" : "has no unit of time", examples);
  const double ps = number * *scale;
  if (ps >= static_cast<double>(Time::limit_ps)) refuse(text, "is longer than 26 days", examples);
  return {std::llround(ps)};
}

std::string to_text(Bytes size) {
  constexpr std::array<std::string_view, 6> binary{"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
  constexpr std::array<std::string_view, 6> decimal{"B", "kB", "MB", "GB", "TB", "PB"};
  const auto spell = [size](std::int64_t base, const auto& units) {
    std::int64_t count = size.count;
    std::size_t power = 0;
    for (; count != 0 && count % base == 0 && power + 1 < units.size(); ++power) count /= base;
    return std::pair{count, fmt::format("{}{}", count, units[power])};
  };
  return std::min(spell(1024, binary), spell(1000, decimal)).second;
}

std::string to_text(Rate rate) {
  const double bits = rate.bytes_per_second * 8;
  if (bits >= 1e9) return fmt::format("{:.15g}Gbps", bits / 1e9);
  if (bits >= 1e6) return fmt::format("{:.15g}Mbps", bits / 1e6);
  return fmt::format("{:.15g}bps", bits);
}

std::string to_text(Time time) {
  const auto ps = static_cast<double>(time.ps);
  for (const std::string_view unit : {"s", "ms", "us", "ns"}) {
    const double scale = picoseconds_in(unit).value_or(1);
    if (ps >= scale || ps == 0) return fmt::format("{}{}", ps / scale, unit);
  }
  return fmt::format("{}ps", time.ps);
}

}  // namespace collsim
