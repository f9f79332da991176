#pragma once

#include <array>
#include <cstddef>

// Copies into and out of cells. Another core has just used those cache lines, which makes the
// string instruction that memcpy picks for these lengths half as fast as a loop on AMD's Zen 3.
namespace collsim::native {

void copy_chunk(std::byte* to, const std::byte* from, std::size_t bytes);

/// Fills one rank's cells. Between cores that share no cache, streaming stores, which go past the
/// caches, can be twice as fast as ordinary ones; between others they are slower. The operating
/// system may move a rank, so both are timed again and again.
class CellWriter {
 public:
  /// The cell starts at a cache line.
  void fill(std::byte* cell, const std::byte* from, std::size_t bytes);

 private:
  static constexpr unsigned samples = 3;
  static constexpr unsigned chunks_between_trials = 512;

  unsigned chunks_ = 0;
  bool streams_ = false;
  /// Seconds a byte, with ordinary stores and with streaming ones.
  std::array<std::array<double, samples>, 2> times_{};
};

}  // namespace collsim::native
