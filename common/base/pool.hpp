#pragma once

#include <cstdint>
#include <vector>

namespace collsim {

/// Reusable slots addressed by index, so that steady work allocates nothing. A reused slot keeps
/// its old contents. `acquire` invalidates references, never indices.
template <class T>
class Pool {
 public:
  std::uint32_t acquire() {
    if (free_count_ == 0) [[unlikely]]
      return add_slot();
    return free_[--free_count_];
  }
  void release(std::uint32_t index) { free_[free_count_++] = index; }

  T& operator[](std::uint32_t index) { return slots_[index]; }
  const T& operator[](std::uint32_t index) const { return slots_[index]; }
  /// Slots ever used, released ones included.
  std::uint32_t size() const { return static_cast<std::uint32_t>(slots_.size()); }
  std::size_t in_use() const { return slots_.size() - free_count_; }

 private:
  [[gnu::noinline]] std::uint32_t add_slot() {
    free_.push_back(0);
    slots_.emplace_back();
    return size() - 1;
  }

  std::vector<T> slots_;
  /// Has room for all the slots, so that releasing one needs no test.
  std::vector<std::uint32_t> free_;
  std::size_t free_count_ = 0;
};

}  // namespace collsim
