#pragma once

#include <algorithm>

#include "common/job/job.hpp"

namespace collsim {

/// A run of elements in one of a rank's buffers.
struct Span {
  static constexpr int input_buffer = 0;
  static constexpr int output_buffer = 1;
  static constexpr int first_scratch_buffer = 2;

  int buffer = 0;
  Count offset = 0;
  Count count = 0;

  constexpr bool empty() const { return count == 0; }
  constexpr Count end() const { return offset + count; }
  constexpr Span slice(Count start, Count length) const { return {buffer, offset + start, length}; }
  /// The part with this index, when parts have this length. The last may be shorter.
  constexpr Span chunk(Count index, Count length) const {
    return slice(index * length, std::clamp<Count>(count - (index * length), 0, length));
  }
  /// This span's start, with the length of `other`.
  constexpr Span sized_like(Span other) const { return slice(0, other.count); }
  /// The part of this span that `part` is of a span that starts at 0.
  constexpr Span at(Span part) const { return slice(part.offset, part.count); }
  constexpr bool overlaps(Span other) const {
    return buffer == other.buffer && std::max(offset, other.offset) < std::min(end(), other.end());
  }
  bool operator==(const Span&) const = default;
};

/// `value` modulo `size`, never negative.
[[gnu::always_inline]] constexpr int wrap(int value, int size) {
  if (value >= 0 && value < size) return value;
  if (value < 0 && value >= -size) return value + size;
  const int rest = value % size;
  return rest < 0 ? rest + size : rest;
}

/// A span cut into blocks that differ by at most one element, the longer ones first. With fewer
/// elements than blocks, the last ones are empty.
class Blocks {
 public:
  constexpr Blocks(Span whole, int number)
      : whole_(whole),
        number_(number),
        length_(whole.count / number),
        longer_(whole.count % number) {}

  /// The index wraps around.
  [[gnu::always_inline]] constexpr Span operator[](int index) const {
    const int block = wrap(index, number_);
    return whole_.slice(start(block), length_ + (block < longer_ ? 1 : 0));
  }
  /// `number` adjacent blocks as one span.
  constexpr Span range(int first, int number) const {
    return whole_.slice(start(first), start(first + number) - start(first));
  }
  constexpr Count longest() const { return start(1); }
  /// The block that holds the element at this distance from the start of the whole.
  constexpr int holding(Count element) const {
    const Count in_longer = longer_ * (length_ + 1);
    return static_cast<int>(element < in_longer ? element / (length_ + 1)
                                                : longer_ + ((element - in_longer) / length_));
  }

 private:
  constexpr Count start(Count index) const { return (index * length_) + std::min(index, longer_); }

  Span whole_;
  int number_;
  Count length_;
  Count longer_;
};

}  // namespace collsim
