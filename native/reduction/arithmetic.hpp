#pragma once

#include <cstring>
#include <type_traits>

#include "native/reduction/reduction.hpp"

#ifdef __CUDACC__
#include <cuda_fp16.h>
#define COLLSIM_ANYWHERE __host__ __device__ __forceinline__
#else
#define COLLSIM_ANYWHERE [[gnu::always_inline]] inline
#endif

// What the host's loops and the GPU's kernel share.
namespace collsim::native {

/// IEEE 754's binary16.
struct Float16 {
  std::uint16_t bits;
};
/// The upper half of a float.
struct BFloat16 {
  std::uint16_t bits;
};

template <class To, class From>
COLLSIM_ANYWHERE To same_bits(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

/// The type in which a sweep accumulates. The short floats round once, at its end.
template <class T>
using Wide = std::conditional_t<std::is_class_v<T>, float, T>;

template <class T>
COLLSIM_ANYWHERE Wide<T> widen(T value) {
  if constexpr (std::is_same_v<T, BFloat16>) {
    return same_bits<float>(std::uint32_t{value.bits} << 16);
  } else if constexpr (std::is_same_v<T, Float16>) {
#ifdef __CUDA_ARCH__
    return __half2float(__ushort_as_half(value.bits));
#else
    const std::uint32_t size = value.bits & 0x7fffU;
    std::uint32_t bits = (size << 13) + ((size >= 0x7c00 ? 224U : 112U) << 23);
    if (size < 0x400) bits = same_bits<std::uint32_t>(static_cast<float>(size) * 0x1p-24F);
    return same_bits<float>(bits | ((value.bits & 0x8000U) << 16));
#endif
  } else {
    return value;
  }
}

/// Drops low bits, rounding to nearest and ties to even.
COLLSIM_ANYWHERE std::uint32_t round_off(std::uint32_t bits, int dropped) {
  return (bits + (1U << (dropped - 1)) - 1 + ((bits >> dropped) & 1)) >> dropped;
}

template <class T>
COLLSIM_ANYWHERE T narrow(Wide<T> value) {
  if constexpr (std::is_same_v<T, BFloat16>) {
    const auto bits = same_bits<std::uint32_t>(value);
    const bool is_nan = (bits & 0x7fffffffU) > 0x7f800000;
    return {static_cast<std::uint16_t>(is_nan ? 0x7fff : round_off(bits, 16))};
  } else if constexpr (std::is_same_v<T, Float16>) {
#ifdef __CUDA_ARCH__
    return {__half_as_ushort(__float2half_rn(value))};
#else
    const auto bits = same_bits<std::uint32_t>(value);
    const std::uint32_t size = bits & 0x7fffffffU;
    std::uint32_t result = round_off(size - (112U << 23), 13);
    // Next to 0.5, a float's last place is the smallest subnormal half.
    if (size < 113U << 23) result = same_bits<std::uint32_t>(same_bits<float>(size) + 0.5F) & 0x7ff;
    if (size >= 143U << 23) result = size > 0x7f800000 ? 0x7fff : 0x7c00;
    return {static_cast<std::uint16_t>(result | ((bits >> 16) & 0x8000))};
#endif
  } else {
    return value;
  }
}

template <class T>
using BitsOf = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

/// The value's bits, or none.
template <class T>
COLLSIM_ANYWHERE BitsOf<T> bits_if(bool holds, T value) {
  return holds ? same_bits<BitsOf<T>>(value) : 0;
}

/// The two operands' order changes no bit of the result. Processors let it decide between two NaNs
/// and between 0 and -0, and ranks that combine the same values in mirrored order would differ.
template <Op Which, class T>
COLLSIM_ANYWHERE T combine_floats(T a, T b) {
  using Bits = BitsOf<T>;
  // NOLINTBEGIN(misc-redundant-expression): a != a finds a NaN, and vectorises.
  const Bits nans = bits_if(a != a, a) | bits_if(b != b, b);
  // NOLINTEND(misc-redundant-expression)
  if constexpr (Which == Op::sum) {
    return same_bits<T>(same_bits<Bits>(a + b) | nans);
  } else if constexpr (Which == Op::prod) {
    return same_bits<T>(same_bits<Bits>(a * b) | nans);
  } else if constexpr (Which == Op::min) {
    return same_bits<T>(bits_if(a <= b, a) | bits_if(b <= a, b) | nans);
  } else {
    // Equal operands differ at most in the sign of a zero, which only two negative ones keep.
    const Bits unshared = bits_if(a == b, a) ^ bits_if(a == b, b);
    return same_bits<T>(((bits_if(a >= b, a) | bits_if(b >= a, b)) ^ unshared) | nans);
  }
}

template <Op Which, class T>
COLLSIM_ANYWHERE T combine(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    return combine_floats<Which>(a, b);
  } else if constexpr (Which == Op::sum) {
    return static_cast<T>(a + b);
  } else if constexpr (Which == Op::prod) {
    return static_cast<T>(1U * a * b);  // as ints, two uint16 could overflow
  } else if constexpr (Which == Op::min) {
    return b < a ? b : a;
  } else {
    return b > a ? b : a;
  }
}

/// Calls `visit` with a value of the type.
template <class Visit>
auto visit_type(Type type, Visit visit) {
  // NOLINTBEGIN(bugprone-branch-clone): the branches differ in type.
  // clang-format off
  switch (type) {
    case Type::int8: return visit(std::int8_t{});
    case Type::uint8: return visit(std::uint8_t{});
    case Type::int16: return visit(std::int16_t{});
    case Type::uint16: return visit(std::uint16_t{});
    case Type::int32: return visit(std::int32_t{});
    case Type::uint32: return visit(std::uint32_t{});
    case Type::int64: return visit(std::int64_t{});
    case Type::uint64: return visit(std::uint64_t{});
    case Type::float16: return visit(Float16{});
    case Type::bfloat16: return visit(BFloat16{});
    case Type::float32: return visit(float{});
    case Type::float64: break;
  }
  // clang-format on
  // NOLINTEND(bugprone-branch-clone)
  return visit(double{});
}

template <class T>
auto without_sign(T value) {
  if constexpr (std::is_integral_v<T>) {
    return std::make_unsigned_t<T>{};
  } else {
    return value;
  }
}

/// Returns `Kernel<T, op>::run`. Signed sums and products wrap as unsigned ones do, so they share
/// their code.
template <template <class, Op> class Kernel>
auto kernel_for(Reduction reduction) {
  return visit_type(reduction.type, [op = reduction.op](auto element) {
    using Wrapping = decltype(without_sign(element));
    if (op == Op::sum) return &Kernel<Wrapping, Op::sum>::run;
    if (op == Op::prod) return &Kernel<Wrapping, Op::prod>::run;
    if (op == Op::min) return &Kernel<decltype(element), Op::min>::run;
    return &Kernel<decltype(element), Op::max>::run;
  });
}

}  // namespace collsim::native
