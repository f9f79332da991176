#pragma once

#include "common/base/flat_map.hpp"

namespace collsim {

/// First-in, first-out queues of pool indices, one for each key. An empty queue takes no memory. An
/// index stands in one queue at a time.
class KeyedQueues {
 public:
  static constexpr std::uint32_t none = UINT32_MAX;

  bool empty() const { return queues_.size() == 0; }
  void prefetch(const PairKey& key) const { queues_.prefetch(key); }

  /// Returns whether the index is the first in its queue.
  bool push(const PairKey& key, std::uint32_t index) {
    const auto [entry, fresh] = queues_.insert(key);
    append(entry->value, fresh, index);
    return fresh;
  }

  /// `none` for an empty queue.
  std::uint32_t first(const PairKey& key) {
    const FlatMap<Ends>::Entry* entry = queues_.find(key);
    return entry != nullptr ? entry->value.first : none;
  }

  /// Removes the first index, and returns the one that is first now, or `none`.
  std::uint32_t pop(const PairKey& key) { return remove_first(queues_.find(key)); }

  /// Removes and returns the first index if it passes the test. Otherwise pushes what `make`
  /// returns, and returns `none`.
  template <class Test, class Make>
  std::uint32_t take_or_push(const PairKey& key, Test test, Make make) {
    const auto [entry, fresh] = queues_.insert(key);
    if (const std::uint32_t first = entry->value.first; !fresh && test(first)) {
      remove_first(entry);
      return first;
    }
    append(entry->value, fresh, make());
    return none;
  }

 private:
  struct Ends {
    std::uint32_t first;
    std::uint32_t last;
  };

  [[gnu::noinline]] void make_room_for(std::uint32_t index) {
    next_.resize(2 * (std::size_t{index} + 1));
  }
  void append(Ends& ends, bool fresh, std::uint32_t index) {
    if (fresh) {
      ends.first = index;
    } else {
      if (ends.last >= next_.size()) make_room_for(ends.last);
      next_[ends.last] = index;
    }
    ends.last = index;
  }

  std::uint32_t remove_first(FlatMap<Ends>::Entry* entry) {
    Ends& ends = entry->value;
    if (ends.first != ends.last) return ends.first = next_[ends.first];
    queues_.erase(entry);
    return none;
  }

  FlatMap<Ends> queues_;
  std::vector<std::uint32_t> next_;
};

}  // namespace collsim
