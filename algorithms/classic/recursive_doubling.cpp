// Recursive doubling: partners at distances 1, 2, 4, ... swap and reduce the whole vector. An
// allgather doubles what it swaps. An alltoall forwards blocks over the same distances, as in Bruck
// et al. (1997).

#include "algorithms/patterns/power_of_two.hpp"
#include "algorithms/patterns/radix_steps.hpp"
#include "algorithms/patterns/tree_shapes.hpp"

namespace collsim::recursive_doubling_algorithm {
namespace {

Task swap_and_reduce(Comm comm, Call call, Core core) {
  const int index = core.index_of(comm.rank());
  const Span incoming = comm.scratch(call.count);
  Span sum = call.input;
  for (int distance = 1; distance < core.size(); distance *= 2) {
    const int partner = core.rank_at(index ^ distance);
    co_await comm.exchange(partner, sum, partner, incoming);
    co_await comm.reduce(call.output, sum, incoming);
    sum = call.output;
  }
}

Task allreduce(Comm comm, Call call) {
  return allreduce_through_core(comm, call, swap_and_reduce);
}

double cost(const Problem& problem, const Settings& /*parameters*/) {
  double seconds = surplus_cost(problem);
  for (int distance = 1; 2 * distance <= problem.ranks(); distance *= 2) {
    seconds +=
        problem.time(problem.team(problem.bytes(), 2, distance)) + problem.pass(problem.bytes());
  }
  return seconds;
}

Task reduce_scatter(Comm comm, Call call) {
  const Span total = comm.scratch(call.count);
  co_await allreduce(comm, call.on(call.input, total));
  co_await comm.copy(call.output, Blocks(total, comm.size())[comm.rank()]);
}

double reduce_scatter_cost(const Problem& problem, const Settings& parameters) {
  return cost(problem, parameters) + problem.pass(problem.block(problem.ranks()), 1);
}

/// A rank holds parcels: the blocks of the rank `behind` it, for a run of ranks from itself on.
/// Each step halves the runs and doubles the parcels, by sending every far half `distance` ahead.
Task alltoall(Comm comm, Call call) {
  const int rank = comm.rank();
  const int size = comm.size();
  const Cut blocks(call.input, size, 0);
  const Span rotated = comm.scratch(call.count);
  const Span packed = comm.scratch((size + 1) * Blocks(call.input, size).longest());
  std::map<int, Span> received;  // by the step's distance
  const auto parcel = [&](int behind) {
    const int step = lowest_bit(behind);
    if (behind == 0) return rotated;
    return received.at(step).slice(behind / (2 * step) * blocks.cyclic_count(rank, step), 0);
  };

  Requests pending;
  const auto [head, tail] = blocks.cyclic(rank, size);
  pending.add(comm.copy(rotated.sized_like(head), head));
  pending.add(comm.copy(rotated.slice(head.count, tail.count), tail));
  co_await pending.all();
  for (int distance = highest_bit(size - 1); distance > 0; distance /= 2) {
    Count outgoing = 0;
    Count incoming = 0;
    for (int behind = 0; behind + distance < size; behind += 2 * distance) {
      const int run = std::min(distance, size - behind - distance);
      const Span far_half = parcel(behind).slice(blocks.cyclic_count(rank, distance),
                                                 blocks.cyclic_count(rank + distance, run));
      pending.add(comm.copy(packed.slice(outgoing, far_half.count), far_half));
      outgoing += far_half.count;
      incoming += blocks.cyclic_count(rank, run);
    }
    co_await pending.all();
    received[distance] = comm.scratch(incoming);
    co_await comm.exchange(comm.neighbour(distance), packed.slice(0, outgoing),
                           comm.neighbour(-distance), received[distance]);
  }
  const Blocks output(call.output, size);
  for (int behind = 0; behind < size; ++behind) {
    pending.add(comm.copy(output[rank - behind], parcel(behind).sized_like(output[0])));
  }
  co_await pending.all();
}

double alltoall_cost(const Problem& problem, const Settings& /*parameters*/) {
  const int size = problem.ranks();
  double seconds = problem.copies(2, problem.bytes()) + problem.copies(size, problem.bytes());
  for (int distance = highest_bit(size - 1); distance > 0; distance /= 2) {
    const int pairs = size / (2 * distance);
    const int rest = std::max(0, (size % (2 * distance)) - distance);
    const double bytes = ((pairs * distance) + rest) * problem.block(size);
    seconds += problem.copies(pairs + std::min(rest, 1), bytes) +
               problem.time(problem.shift(bytes, distance));
  }
  return seconds;
}

const Registered<Algorithm> recursive_doubling{
    {.name = "recursive-doubling",
     .help = "log2 P steps of n bytes, with partners at doubling distances.",
     .source = "Thakur, Rabenseifner and Gropp, IJHPCA 2005",
     .methods = {{Collective::allreduce, allreduce, cost},
                 {Collective::reduce_scatter, reduce_scatter, reduce_scatter_cost},
                 binary_method<Collective::allgather>(),
                 {Collective::alltoall, alltoall, alltoall_cost},
                 binary_method<Collective::barrier>()},
     .logarithmic = true}};

}  // namespace
}  // namespace collsim::recursive_doubling_algorithm
