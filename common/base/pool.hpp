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
    if (free_.empty()) {
      slots_.emplace_back();
      return size() - 1;
    }
    const std::uint32_t index = free_.back();
    free_.pop_back();
    return index;
  }
  void release(std::uint32_t index) { free_.push_back(index); }

  T& operator[](std::uint32_t index) { return slots_[index]; }
  const T& operator[](std::uint32_t index) const { return slots_[index]; }
  /// Slots ever used, released ones included.
  std::uint32_t size() const { return static_cast<std::uint32_t>(slots_.size()); }
  std::size_t in_use() const { return slots_.size() - free_.size(); }

 private:
  std::vector<T> slots_;
  std::vector<std::uint32_t> free_;
};

}  // namespace collsim
