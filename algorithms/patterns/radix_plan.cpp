// The arithmetic of radix plans, and their cost.

#include "algorithms/patterns/radix_steps.hpp"
#include "algorithms/patterns/tree_shapes.hpp"

namespace collsim {
namespace {

/// Costs the steps of one plan. A step's `width` is the blocks in each of its messages.
class StepCosts {
 public:
  StepCosts(const Problem& problem, const RadixPlan& plan)
      : problem_(problem),
        plan_(plan),
        cut_(plan.cut({0, 0, problem.job.count})),
        is_tree_(problem.job.count > 0 && cut_.range(0, 1).count == problem.job.count &&
                 plan.held == 1) {}

  double reduce_scatter() const {
    double seconds = 0;
    int width = product(plan_.scatter) * plan_.held;
    for (const int radix : plan_.scatter) {
      width /= radix;
      Burst burst = among_all(radix, width);
      burst.converging = is_tree_;
      seconds += with_reduction(burst, partners(radix, width));
    }
    return seconds;
  }

  double allgather() const {
    const int held = plan_.held;
    double seconds = 0;
    int width = 1;
    for (const int radix : plan_.gather) {
      Burst burst = among_all(radix, width);
      if (width < held) {
        burst = plan_.shift ? problem_.shift(bytes(held), width, partners(radix, width), width)
                            : problem_.team(bytes(held), radix, width * (plan_.ranks / held));
        seconds += with_reduction(burst, partners(radix, width));
      } else {
        seconds += problem_.time(burst);
      }
      width *= radix;
    }
    return seconds;
  }

  /// The blocks go between their owners and rank 0.
  double rooted(bool towards_root) const {
    double seconds = 0;
    int width = 1;
    for (const int radix : plan_.gather) {
      Burst burst = problem_.fan_out(bytes(width), partners(radix, width) + 1, width);
      burst.converging = towards_root;
      if (!is_tree_) seconds += problem_.time(spread(burst, radix, width));
      width *= radix;
    }
    return seconds;
  }

  double own_block_copy() const { return problem_.own_copy(bytes(1), is_tree_ ? 1 : 0); }

 private:
  double bytes(int width) const {
    const Count longest =
        std::max(cut_.range(0, width).count, cut_.range(plan_.ranks - width, width).count);
    return (problem_.job.element_size * longest).real();
  }

  int partners(int radix, int width) const {
    return std::min(radix - 1, (plan_.ranks - 1) / width);
  }

  /// The last message of the widest step is short where the radices exceed the ranks.
  Burst spread(Burst burst, int radix, int width) const {
    const double full = partners(radix, width) * static_cast<double>(width);
    if (!is_tree_) burst.bytes *= std::min(1.0, (plan_.ranks - width) / full);
    return burst;
  }

  Burst among_all(int radix, int width) const {
    if (plan_.shift) {
      return spread(problem_.shift(bytes(width), width, partners(radix, width), width), radix,
                    width);
    }
    const int stride = plan_.nearest_first ? plan_.ranks / width / radix : width;
    Burst burst = problem_.team(bytes(width), radix, stride);
    // In a tree, one rank in `radix` of those still in it receives.
    if (is_tree_)
      burst.busy = std::max(1, plan_.nearest_first ? problem_.per_node() / stride / radix
                                                   : std::min(width, problem_.per_node()));
    return burst;
  }

  double with_reduction(const Burst& burst, int partners) const {
    const double pass = problem_.pass(burst.bytes, 1 + partners, is_tree_ ? burst.busy : 0);
    // A shift's blocks wrap around the end of the vector at some rank, which takes two passes.
    const bool wraps = plan_.shift && !is_tree_ && !plan_.scatter.empty() && burst.bytes > bytes(1);
    return problem_.time(burst) + pass +
           (wraps ? problem_.copies(2, 1) - problem_.copies(1, 1) : 0);
  }

  const Problem& problem_;
  const RadixPlan& plan_;
  Cut cut_;
  bool is_tree_;
};

}  // namespace

int product(const Radices& radices) {
  constexpr std::int64_t ceiling = std::int64_t{1} << 30;
  std::int64_t result = 1;
  for (const int radix : radices) result = std::min(result * radix, ceiling);
  return static_cast<int>(result);
}

Span Cut::range(int first, int number) const {
  if (granule_ == 0) return Blocks(whole_, number_).range(first, number);
  const auto start = [&](int block) {
    return block == number_ ? whole_.count : std::min(block * granule_, whole_.count);
  };
  return whole_.slice(start(first), start(first + number) - start(first));
}

std::array<Span, 2> Cut::cyclic(int first, int number) const {
  first = wrap(first, number_);
  const int before_end = std::min(number, number_ - first);
  return {range(first, before_end), range(0, number - before_end)};
}

Count Cut::cyclic_count(int first, int number) const {
  const auto [head, tail] = cyclic(first, number);
  return head.count + tail.count;
}

RadixPlan::RadixPlan(int its_ranks, const Radices& radices) : ranks(its_ranks) {
  // What the radices have to spare comes off the widest step, so that no step is idle.
  for (auto radix = radices.rbegin(); radix != radices.rend() && product(gather) < ranks; ++radix) {
    gather.push_back(std::min(*radix, 1 + ((ranks - 1) / product(gather))));
  }
  scatter.assign(gather.rbegin(), gather.rend());
  shift = product(gather) != ranks;
}

RadixPlan RadixPlan::binary(int ranks) {
  return {ranks, Radices(doublings_to_reach(ranks), 2)};
}

void RadixPlan::omit(std::int64_t steps) {
  for (; steps > 0 && !scatter.empty(); --steps) {
    held = std::min(ranks, held * scatter.back());
    scatter.pop_back();
  }
}

int RadixPlan::position_of(int rank) const {
  if (shift || !nearest_first) return rank;
  int position = 0;
  int width = ranks;
  for (const int radix : scatter) {
    width /= radix;
    position += rank % radix * width;
    rank /= radix;
  }
  return position + rank;
}

int RadixPlan::rank_at(int position) const {
  if (shift || !nearest_first) return position;
  int rank = 0;
  int width = ranks;
  for (const int radix : scatter) {
    rank += position / (width / radix) * (ranks / width);
    width /= radix;
    position %= width;
  }
  return rank + (position * (ranks / width));
}

double radix_plan_cost(const Problem& problem, const RadixPlan& plan) {
  const StepCosts steps(problem, plan);
  switch (problem.job.collective) {
    case Collective::allreduce:
      return steps.reduce_scatter() + steps.allgather();
    case Collective::reduce_scatter:
      return steps.reduce_scatter();
    case Collective::reduce:
      return steps.reduce_scatter() + steps.rooted(true);
    case Collective::gather:
      return steps.own_block_copy() + steps.rooted(true);
    case Collective::broadcast:
      return std::max(steps.rooted(false), steps.own_block_copy()) + steps.allgather();
    default:
      return steps.own_block_copy() + steps.allgather();
  }
}

}  // namespace collsim
