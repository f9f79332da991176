#pragma once

#include <compare>
#include <cstdint>

namespace collsim {

/// Simulated time, as an instant or a duration, in whole picoseconds.
struct Time {
  std::int64_t ps = 0;

  /// About 26 days. Three such times still add up without overflow.
  static constexpr std::int64_t limit_ps = std::int64_t{1} << 61;

  static constexpr Time from_ns(std::int64_t ns) { return {ns * 1'000}; }
  static constexpr Time from_us(std::int64_t us) { return {us * 1'000'000}; }
  static constexpr Time never() { return {INT64_MAX}; }
  /// Rounds to the nearest picosecond. Throws RunError beyond the limit.
  static Time from_seconds(double seconds) {
    const double rounded = (seconds * 1e12) + 0.5;
    if (!(rounded < static_cast<double>(limit_ps))) overflow();
    return {static_cast<std::int64_t>(rounded)};
  }
  [[noreturn]] static void overflow();

  constexpr double seconds() const { return static_cast<double>(ps) * 1e-12; }
  constexpr double us() const { return static_cast<double>(ps) / 1e6; }

  auto operator<=>(const Time&) const = default;
  constexpr Time operator+(Time other) const { return {ps + other.ps}; }
  constexpr Time operator-(Time other) const { return {ps - other.ps}; }
  constexpr Time& operator+=(Time other) { return *this = *this + other; }
  Time operator*(double factor) const { return from_seconds(seconds() * factor); }
};

struct Bytes {
  std::int64_t count = 0;

  constexpr double real() const { return static_cast<double>(count); }

  auto operator<=>(const Bytes&) const = default;
  constexpr Bytes operator+(Bytes other) const { return {count + other.count}; }
  constexpr Bytes operator-(Bytes other) const { return {count - other.count}; }
  constexpr Bytes& operator+=(Bytes other) { return *this = *this + other; }
  constexpr Bytes operator*(std::int64_t factor) const { return {count * factor}; }
};

struct Rate {
  double bytes_per_second = 0;

  static constexpr Rate from_gbps(double gbps) { return {gbps * 1e9 / 8}; }

  auto operator<=>(const Rate&) const = default;
  constexpr Rate operator*(double factor) const { return {bytes_per_second * factor}; }
};

inline Time operator/(Bytes size, Rate rate) {
  return Time::from_seconds(size.real() / rate.bytes_per_second);
}

}  // namespace collsim
