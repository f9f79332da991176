#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <vector>

namespace collsim {

/// The resources that the solver has yet to visit, lowest level first. It is a binary heap whose
/// descent does not branch on the levels, which no processor could predict.
class LevelAgenda {
 public:
  struct Visit {
    double level;  ///< finite and +0 or more, so that its bits are in the same order
    std::uint32_t slot;
    /// Breaks ties. Ranks in step have equal levels, and this keeps their flows, and all the
    /// events that follow from them, in the order in which they lie in memory.
    std::uint32_t resource;
  };

  bool empty() const { return heap_.empty(); }
  const Visit& front() const { return heap_.front(); }

  void push(Visit visit) {
    heap_.emplace_back();
    rise(heap_.size() - 1, visit);
  }

  Visit pop() {
    const Visit first = heap_.front();
    const Visit last = heap_.back();
    const std::size_t size = heap_.size() - 1;
    std::size_t gap = 0;
    // A last child without a sibling now has one that never comes first.
    heap_.back().level = std::numeric_limits<double>::infinity();
    for (std::size_t child = 1; child < size; child = (2 * gap) + 1) {
      child += static_cast<std::size_t>(precedes(heap_[child + 1], heap_[child]));
      heap_[gap] = heap_[child];
      gap = child;
    }
    rise(gap, last);
    heap_.pop_back();
    return first;
  }

 private:
  static bool precedes(const Visit& a, const Visit& b) {
    return std::bit_cast<std::uint64_t>(a.level) <
           std::bit_cast<std::uint64_t>(b.level) + (a.resource < b.resource ? 1 : 0);
  }
  void rise(std::size_t gap, Visit visit) {
    for (; gap > 0 && precedes(visit, heap_[(gap - 1) / 2]); gap = (gap - 1) / 2) {
      heap_[gap] = heap_[(gap - 1) / 2];
    }
    heap_[gap] = visit;
  }

  std::vector<Visit> heap_;
};

}  // namespace collsim
