#pragma once

// Reduce-scatter and allgather in steps of any radix: in a step of radix f, a rank has f-1 partners
// at once. Recursive exchange needs radices that multiply to exactly the number of ranks. Cyclic
// shift needs only that they reach it.

#include "algorithms/algorithm.hpp"

namespace collsim {

using Radices = std::vector<int>;

/// Saturates above max_ranks.
int product(const Radices& radices);

/// A vector cut into one block for each rank. With a granule, blocks of that length are handed out
/// from block 0 and the last takes any remainder. Steps skip empty blocks, so a vector within one
/// granule makes every plan a tree.
class Cut {
 public:
  Cut(Span whole, int number, Count granule) : whole_(whole), number_(number), granule_(granule) {}

  /// Adjacent blocks.
  Span range(int first, int number) const;
  /// Blocks around the ring: those up to the last, and those that follow from block 0.
  std::array<Span, 2> cyclic(int first, int number) const;
  Count cyclic_count(int first, int number) const;

 private:
  Span whole_;
  int number_;
  Count granule_;
};

struct RadixPlan {
  /// Full reduce-scatter steps, and allgather steps that mirror them. The radices must reach the
  /// number of ranks. It shifts if they exceed it.
  RadixPlan(int its_ranks, const Radices& radices);
  static RadixPlan binary(int ranks);

  /// Leaves out the last reduce-scatter steps, or all if there are fewer.
  void omit(std::int64_t steps);

  Cut cut(Span whole) const { return {whole, ranks, granule}; }
  /// The first block that the rank holds between the two phases, and the inverse.
  int position_of(int rank) const;
  int rank_at(int position) const;

  int ranks;
  Radices scatter;
  /// If `scatter` stops short, the first of these steps swap and add all that a rank holds.
  Radices gather;
  /// The blocks that a rank holds once `scatter` has stopped.
  int held = 1;
  bool shift;
  Count granule = 0;
  /// Lets adjacent ranks take the first step, which moves the most. Rank r then no longer holds
  /// block r, so only an allreduce can use it.
  bool nearest_first = false;
};

/// The phases of an allreduce. Between them `held_part` of the output is reduced. If an exchange
/// stops short, the second finishes that.
Task scatter_phase(Comm comm, Call call, const RadixPlan& plan);
Task gather_phase(Comm comm, Span sum, Span output, const RadixPlan& plan);
Span held_part(const RadixPlan& plan, int rank, Span whole);
/// Goes between the phases if a shift stops short, and finishes the blocks that the rank holds.
/// Each rank adds in an order of its own.
Task finish_shift(Comm comm, Call call, const RadixPlan& plan);

/// Runs any collective but alltoall and permutation. A broadcast is a scatter and an
/// allgather, a reduce is a reduce-scatter and a gather, and a barrier is an allgather of nothing.
Task run_radix_plan(Collective collective, Comm comm, Call call, RadixPlan plan);
/// Exact for recursive exchange with full blocks, or with one granule. Approximate otherwise.
double radix_plan_cost(const Problem& problem, const RadixPlan& plan);

/// The collective in steps of radix 2.
template <Collective Which>
Method binary_method() {
  return {Which,
          [](Comm comm, Call call) {
            return run_radix_plan(Which, comm, call, RadixPlan::binary(comm.size()));
          },
          [](const Problem& problem, const Settings& /*parameters*/) {
            return radix_plan_cost(problem, RadixPlan::binary(problem.ranks()));
          }};
}

}  // namespace collsim
