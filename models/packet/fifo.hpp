#pragma once

#include <span>

#include "common/base/inline_vector.hpp"
#include "common/base/prefetch.hpp"

namespace collsim::packet {

/// A queue with random access. Unlike std::deque, it allocates only for more than `Room` items.
template <class T, std::uint32_t Room = 1>
class Fifo {
 public:
  bool empty() const { return items_.empty(); }
  std::size_t size() const { return items_.size() - head_; }
  T& front() { return items_[head_]; }
  T& operator[](std::size_t index) { return items_.begin()[head_ + index]; }
  const T& operator[](std::size_t index) const { return items_.begin()[head_ + index]; }
  std::span<T> items() { return {items_.begin() + head_, items_.end()}; }
  std::span<const T> items() const { return {items_.begin() + head_, items_.end()}; }

  void push_back(const T& item) {
    // Closing the gap at the front in place of growing keeps the queue in few cache lines.
    if (items_.is_full() && 4 * head_ >= items_.size()) items_.erase_first(std::exchange(head_, 0));
    items_.push_back(item);
  }
  void pop_front() {
    if (++head_ == items_.size()) clear();
  }
  void clear() {
    items_.clear();
    head_ = 0;
  }
  void prefetch_ends() const {
    prefetch(items_.begin() + head_, 1);
    prefetch(items_.end(), 1);
  }

 private:
  InlineVector<T, Room> items_;
  std::uint32_t head_ = 0;
};

}  // namespace collsim::packet
