#pragma once

#include <cstddef>

namespace collsim {

inline constexpr std::size_t cache_line = 64;

/// Starts to fetch memory into the processor's cache. A large simulation's state does not fit
/// there, and waiting for one miss after another would take most of its time.
inline void prefetch(const void* start, std::size_t bytes) {
#pragma GCC unroll 8
  for (std::size_t offset = 0; offset < bytes; offset += cache_line) {
    __builtin_prefetch(static_cast<const char*>(start) + offset);
  }
  // g++ would take a function that only prefetches to have no effect, and drop the calls to it.
  asm volatile("");
}

template <class T>
void prefetch(const T& object) {
  // One that is not aligned to a line may reach into one more.
  prefetch(&object, sizeof(T) + (alignof(T) < cache_line ? cache_line - alignof(T) : 0));
}

}  // namespace collsim
