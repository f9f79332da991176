#pragma once

#include <cmath>
#include <cstdint>
#include <numeric>
#include <string_view>
#include <utility>
#include <vector>

namespace collsim {

/// SplitMix64's finaliser (Steele, Lea and Flood, 2014): every input bit reaches every output bit.
constexpr std::uint64_t scramble(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

/// Names a random stream. Each use derives its own, so a new use never shifts another's draws.
struct Seed {
  static constexpr std::uint64_t step = 0x9e3779b97f4a7c15;
  std::uint64_t value = 0;

  constexpr Seed child(std::uint64_t index) const {
    return {scramble(scramble(value + step) + index)};
  }
  constexpr Seed child(std::string_view name) const {
    Seed seed = *this;
    for (const char letter : name) seed = seed.child(static_cast<unsigned char>(letter));
    return seed;
  }
};

/// The standard library's distributions differ between implementations, and results must not.
class Random {
 public:
  explicit Random(Seed seed) : state_(seed.value) {}

  std::uint64_t bits() { return scramble(state_ += Seed::step); }
  /// Uniform in [0, 1).
  double uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }
  /// Uniform in [0, count).
  int below(int count) { return static_cast<int>(bits() % static_cast<std::uint64_t>(count)); }
  double exponential(double mean) { return -mean * std::log1p(-uniform()); }

  /// 0 to count - 1 in random order.
  std::vector<int> order(int count) {
    std::vector<int> values(count);
    std::iota(values.begin(), values.end(), 0);
    for (int i = count - 1; i > 0; --i) std::swap(values[i], values[below(i + 1)]);
    return values;
  }

  /// A uniformly drawn permutation that maps nothing to itself, unless count is 1.
  std::vector<int> derangement(int count) {
    while (true) {
      std::vector<int> values = order(count);
      bool fixed_point = false;
      for (int i = 0; i < count; ++i) fixed_point = fixed_point || values[i] == i;
      if (!fixed_point || count == 1) return values;
    }
  }

 private:
  std::uint64_t state_;
};

}  // namespace collsim
