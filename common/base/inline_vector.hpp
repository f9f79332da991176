#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace collsim {

/// A vector whose first few elements lie in the object itself, so that reaching them costs no
/// allocation and no second cache miss. Once it has outgrown that room, it stays on the heap.
template <class T, std::uint32_t Room>
  requires std::is_trivially_copyable_v<T>
class InlineVector {
 public:
  InlineVector() = default;
  InlineVector(InlineVector&& other) noexcept
      : size_(std::exchange(other.size_, 0)),
        capacity_(std::exchange(other.capacity_, Room)),
        storage_(std::exchange(other.storage_, {})) {}
  InlineVector& operator=(InlineVector&& other) noexcept {
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
    std::swap(storage_, other.storage_);
    return *this;
  }
  ~InlineVector() {
    if (capacity_ > Room) delete[] storage_.heap;
  }

  T* begin() { return capacity_ > Room ? storage_.heap : storage_.inside.data(); }
  const T* begin() const { return capacity_ > Room ? storage_.heap : storage_.inside.data(); }
  T* end() { return begin() + size_; }
  const T* end() const { return begin() + size_; }
  T& operator[](std::uint32_t index) { return begin()[index]; }
  const T& operator[](std::uint32_t index) const { return begin()[index]; }
  T& back() { return begin()[size_ - 1]; }
  std::uint32_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  /// Whether one more element needs an allocation.
  bool is_full() const { return size_ == capacity_; }

  void push_back(T element) {
    if (is_full()) [[unlikely]]
      grow();
    begin()[size_++] = element;
  }
  void pop_back() { --size_; }
  void erase_first(std::uint32_t count) {
    std::copy(begin() + count, end(), begin());
    size_ -= count;
  }
  void clear() { size_ = 0; }

 private:
  union Storage {
    std::array<T, Room> inside;
    T* heap;
  };

  [[gnu::noinline]] void grow() {
    T* larger = new T[2 * std::size_t{capacity_}];
    std::copy_n(begin(), size_, larger);
    if (capacity_ > Room) delete[] storage_.heap;
    storage_.heap = larger;
    capacity_ *= 2;
  }

  std::uint32_t size_ = 0;
  std::uint32_t capacity_ = Room;
  Storage storage_{};
};

}  // namespace collsim
