#include "native/shared/chunk_copy.hpp"

#include <algorithm>
#include <chrono>
#include <cstring>

#include "native/shared/node_memory.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace collsim::native {
namespace {

/// Streaming stores must be waited for, which a shorter chunk does not repay.
constexpr std::size_t shortest_stream = 4096;

#ifdef __x86_64__

/// Below this, memcpy is a loop of vectors itself.
constexpr std::size_t shortest_loop = 2048;

template <bool Streams>
[[gnu::target("avx2")]] void copy_vectors(std::byte* to, const std::byte* from, std::size_t bytes) {
  std::size_t at = 0;
  for (; at + sizeof(__m256i) <= bytes; at += sizeof(__m256i)) {
    const __m256i vector = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from + at));
    auto* target = reinterpret_cast<__m256i*>(to + at);
    Streams ? _mm256_stream_si256(target, vector) : _mm256_storeu_si256(target, vector);
  }
  std::memcpy(to + at, from + at, bytes - at);
  // The release store that announces the chunk does not order streaming stores.
  if (Streams) _mm_sfence();
}

void copy_bytes(std::byte* to, const std::byte* from, std::size_t bytes, bool streams) {
  if (bytes < shortest_loop || !__builtin_cpu_supports("avx2")) {
    std::memcpy(to, from, bytes);
  } else {
    streams ? copy_vectors<true>(to, from, bytes) : copy_vectors<false>(to, from, bytes);
  }
}

#else

void copy_bytes(std::byte* to, const std::byte* from, std::size_t bytes, bool /*streams*/) {
  std::memcpy(to, from, bytes);
}

#endif

}  // namespace

void copy_chunk(std::byte* to, const std::byte* from, std::size_t bytes) {
  copy_bytes(to, from, bytes, false);
}

void CellWriter::fill(std::byte* cell, const std::byte* from, std::size_t bytes) {
  if (bytes < shortest_stream) {
    copy_chunk(cell, from, bytes);
    return;
  }
  // The first trial waits until the receivers have read the cells.
  const unsigned trial = (chunks_++ - most_cells) % chunks_between_trials;
  if (trial >= 2 * samples) {
    copy_bytes(cell, from, bytes, streams_);
    return;
  }
  const auto start = std::chrono::steady_clock::now();
  copy_bytes(cell, from, bytes, trial % 2 == 1);
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  times_.at(trial % 2).at(trial / 2) = time.count() / static_cast<double>(bytes);
  if (trial + 1 < 2 * samples) return;
  for (auto& times : times_) std::ranges::sort(times);
  // The receiver must then read from memory, which these times leave out, so a near tie is a loss.
  streams_ = 3 * times_[1][samples / 2] < 2 * times_[0][samples / 2];
}

}  // namespace collsim::native
