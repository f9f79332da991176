#pragma once

#include "algorithms/algorithm.hpp"
#include "algorithms/patterns/tree_shapes.hpp"

namespace collsim {

/// Picks a power of two of the ranks, the core. Each surplus rank pairs with the rank after it.
class Core {
 public:
  explicit constexpr Core(int ranks) : size_(highest_bit(ranks)), surplus_(ranks - size_) {}

  constexpr int size() const { return size_; }
  constexpr bool has_surplus() const { return surplus_ > 0; }
  constexpr bool is_paired(int rank) const { return rank < 2 * surplus_; }
  constexpr bool is_surplus(int rank) const { return is_paired(rank) && rank % 2 == 0; }
  constexpr int index_of(int rank) const { return is_paired(rank) ? rank / 2 : rank - surplus_; }
  constexpr int rank_at(int index) const {
    return index < surplus_ ? (2 * index) + 1 : index + surplus_;
  }

 private:
  int size_;
  int surplus_;
};

/// Extends an allreduce on the core to any rank count: a surplus rank hands its vector to its
/// partner first, and gets the result last.
Task allreduce_through_core(Comm comm, Call call, Task (*on_core)(Comm, Call, Core));

/// What `allreduce_through_core` adds, in seconds.
double surplus_cost(const Problem& problem);

}  // namespace collsim
