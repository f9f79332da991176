#pragma once

#include <cstddef>
#include <cstdint>

// nvcc compiles this file and arithmetic.hpp, so both keep to C++17.
namespace collsim::native {

/// In the order of job.type's names.
enum class Type : std::uint8_t {
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  float16,
  bfloat16,
  float32,
  float64,
};

/// In the order of job.op's names. Integers wrap around. A NaN wins a min or a max, and -0 is
/// below 0.
enum class Op : std::uint8_t { sum, prod, min, max };

constexpr std::size_t size_of(Type type) {
  if (type <= Type::uint64) return std::size_t{1} << (static_cast<int>(type) / 2);
  if (type <= Type::bfloat16) return 2;
  return type == Type::float32 ? 4 : 8;
}

struct Reduction {
  Type type = Type::float32;
  Op op = Op::sum;
};

/// One pass over several sources, combined in order. The target may be one of them, but must not
/// overlap one otherwise. A single source makes it a copy.
struct Sweep {
  std::byte* target = nullptr;
  const std::byte* const* sources = nullptr;
  int source_count = 0;
  std::size_t bytes = 0;
};

/// Uses the widest vector instructions that this processor has.
void reduce_on_host(Reduction reduction, const Sweep& sweep);

}  // namespace collsim::native
