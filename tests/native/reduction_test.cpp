// The host's loops and the GPU kernel's indexing, against plain arithmetic.

#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "common/base/random.hpp"
#include "common/parameter.hpp"
#include "native/reduction/arithmetic.hpp"
#include "tests/native/emulated_device.hpp"

namespace collsim::native {
namespace {

using Reducer = void (*)(Reduction, const Sweep&);

/// By IEEE 754's definition.
double value_of(std::uint16_t bits, int fraction_bits) {
  const int bias = (1 << (14 - fraction_bits)) - 1;
  const int exponent = (bits & 0x7fff) >> fraction_bits;
  const double fraction = std::ldexp(bits & ((1 << fraction_bits) - 1), -fraction_bits);
  double size =
      exponent == 0 ? std::ldexp(fraction, 1 - bias) : std::ldexp(1 + fraction, exponent - bias);
  if (exponent == (2 * bias) + 1) size = fraction == 0 ? INFINITY : NAN;
  return bits >= 0x8000 ? -size : size;
}

template <class T>
void check_conversions(int fraction_bits) {
  for (int pattern = 0; pattern <= 0xffff; ++pattern) {
    const auto bits = static_cast<std::uint16_t>(pattern);
    const auto value = static_cast<float>(value_of(bits, fraction_bits));
    if (std::isnan(value)) {
      ASSERT_TRUE(std::isnan(widen(T{bits})) && std::isnan(widen(narrow<T>(value))));
      continue;
    }
    ASSERT_EQ(widen(T{bits}), value);
    ASSERT_EQ(narrow<T>(value).bits, bits);
    if (std::isinf(value)) continue;
    // Halfway to the next goes to the even one. Past the largest, the next is infinity.
    const double next = value_of(bits + 1, fraction_bits);
    const double step = std::isinf(next) ? value - value_of(bits - 1, fraction_bits) : next - value;
    const auto half = static_cast<float>(value + (step / 2));
    ASSERT_EQ(narrow<T>(half).bits, bits + (bits & 1));
    ASSERT_EQ(narrow<T>(std::nextafter(half, 0.0F)).bits, bits);
    ASSERT_EQ(narrow<T>(std::nextafter(half, 2 * half)).bits, bits + 1);
  }
}

TEST(ShortFloats, ConvertExactlyAndRoundToNearestEven) {
  check_conversions<Float16>(10);
  check_conversions<BFloat16>(7);
}

struct SweepCase {
  Reduction reduction;
  int sources;
  int count;
  int misalignment;  ///< in elements
  bool alike;        ///< whether all buffers have it
  int aliased;       ///< the source that is the target, or -1
};

template <class T>
void check_sweep(Reducer reduce, const SweepCase& sweep) {
  // Small whole numbers, so that every order of operations gives the same result.
  const auto given = [&](int source, int i) -> double {
    const int draw = ((source * 7) + (i * 3) + (i / 5)) % 4;
    if (sweep.reduction.op == Op::prod) return source % 8 == i % 8 ? 1 + (draw % 2) : 1;
    return std::is_unsigned_v<T> ? draw : draw - 2;
  };
  const auto stored = [](double value) { return narrow<T>(static_cast<Wide<T>>(value)); };
  const int padding = 32;
  std::vector<std::vector<T>> buffers(sweep.sources + 1,
                                      std::vector<T>(sweep.count + padding, stored(99)));
  const auto start = [&](int index) {
    return buffers[index].data() + (sweep.alike || index == 1 ? sweep.misalignment : 0);
  };
  std::vector<const std::byte*> sources;
  for (int source = 0; source < sweep.sources; ++source) {
    for (int i = 0; i < sweep.count; ++i) start(source)[i] = stored(given(source, i));
    sources.push_back(reinterpret_cast<std::byte*>(start(source)));
  }
  const int target = sweep.aliased < 0 ? sweep.sources : sweep.aliased;
  std::vector<T> expected = buffers[target];
  for (int i = 0; i < sweep.count; ++i) {
    double total = given(0, i);
    for (int source = 1; source < sweep.sources; ++source) {
      const double next = given(source, i);
      total =
          std::array{total + next, total * next, std::min(total, next), std::max(total, next)}.at(
              static_cast<int>(sweep.reduction.op));
    }
    expected[start(target) - buffers[target].data() + i] = stored(total);
  }
  reduce(sweep.reduction, {reinterpret_cast<std::byte*>(start(target)), sources.data(),
                           sweep.sources, sweep.count * sizeof(T)});
  EXPECT_EQ(std::memcmp(buffers[target].data(), expected.data(), expected.size() * sizeof(T)), 0)
      << "type " << static_cast<int>(sweep.reduction.type) << ", op "
      << static_cast<int>(sweep.reduction.op) << ", " << sweep.sources << " sources of "
      << sweep.count;
}

void check_sweeps(Reducer reduce) {
  Random random(Seed{});
  for (int index = 0; index < 12 * 4 * 30; ++index) {
    const int sources = std::array{2, 2, 3, 5, 32, 33, 40}.at(random.below(7));
    const int count = random.below(sources > 5 || index % 7 != 0 ? 70 : 20'000);
    const SweepCase sweep{{static_cast<Type>(index % 12), static_cast<Op>(index / 12 % 4)},
                          sources,
                          count,
                          random.below(17),
                          random.below(3) > 0,
                          std::array{-1, 0, sources - 1}.at(random.below(3))};
    visit_type(sweep.reduction.type,
               [&]<class T>(T /*element*/) { check_sweep<T>(reduce, sweep); });
  }
}

TEST(HostReduction, IsRightForEveryTypeOperatorLengthAndAlignment) {
  check_sweeps(reduce_on_host);
}

TEST(FusedKernel, TouchesEveryElementOnceAndNothingElse) {
  check_sweeps(run_kernel_on_host);
}

TEST(HostReduction, ANanWinsInEitherOrder) {
  const std::array values{std::numeric_limits<float>::quiet_NaN(), 1.0F};
  const auto* bytes = reinterpret_cast<const std::byte*>(values.data());
  const std::array sources{bytes, bytes + 4, bytes};
  for (const Op op : {Op::min, Op::max}) {
    for (const int first : {0, 1}) {
      float result = 0;
      reduce_on_host({Type::float32, op},
                     {reinterpret_cast<std::byte*>(&result), &sources.at(first), 2, 4});
      EXPECT_TRUE(std::isnan(result));
    }
  }
}

TEST(HostReduction, TheOrderOfTwoOperandsChangesNoBit) {
  // Both zeros, 1, infinity, and NaNs that differ in sign, payload and quietness.
  const std::vector<std::uint32_t> special{0,          0x80000000, 0x3f800000, 0x7f800000,
                                           0x7fc00001, 0xffc00002, 0x7f800004};
  std::vector<std::uint32_t> left;
  std::vector<std::uint32_t> right;
  for (const std::uint32_t a : special) {
    left.insert(left.end(), special.size(), a);
    right.insert(right.end(), special.begin(), special.end());
  }
  const auto reduced = [](Op op, const auto& a, const auto& b) {
    std::vector<std::uint32_t> result(a.size());
    const std::array sources{reinterpret_cast<const std::byte*>(a.data()),
                             reinterpret_cast<const std::byte*>(b.data())};
    reduce_on_host({Type::float32, op},
                   {reinterpret_cast<std::byte*>(result.data()), sources.data(), 2, 4 * a.size()});
    return result;
  };
  for (const Op op : {Op::sum, Op::prod, Op::min, Op::max}) {
    EXPECT_EQ(reduced(op, left, right), reduced(op, right, left));
    EXPECT_EQ(reduced(op, left, right)[4], special[4]) << "a lone NaN keeps its payload";
  }
  EXPECT_EQ(reduced(Op::min, left, right)[1], special[1]);
  EXPECT_EQ(reduced(Op::max, left, right)[1], special[0]);
}

TEST(Reduction, TypesAndOperatorsAreInTheOrderOfTheirKeys) {
  EXPECT_EQ(
      find_scenario_key("job.type")->option_names(),
      (std::vector<std::string>{"int8", "uint8", "int16", "uint16", "int32", "uint32", "int64",
                                "uint64", "float16", "bfloat16", "float32", "float64"}));
  EXPECT_EQ(find_scenario_key("job.op")->option_names(),
            (std::vector<std::string>{"sum", "prod", "min", "max"}));
}

}  // namespace
}  // namespace collsim::native
