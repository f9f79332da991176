// Rabenseifner: reduce-scatter by recursive halving, then allgather by recursive doubling. The
// nearest partners exchange the most data. A reduce ends with a gather, and a broadcast begins with
// a scatter.

#include "algorithms/patterns/power_of_two.hpp"
#include "algorithms/patterns/radix_steps.hpp"

namespace collsim::rabenseifner_algorithm {
namespace {

/// Gives half of the vector to the nearest partner, half of the other half to the next, and so on.
/// Then it swaps the finished parts, with the farthest partner first.
Task on_core(Comm comm, Call call, Core core) {
  const int index = core.index_of(comm.rank());
  const Span scratch = comm.scratch((call.count + 1) / 2);
  // The part of the vector that the rank keeps at a distance, or gives away.
  const auto part = [&](int distance, bool given) {
    Span kept = call.whole();
    for (int bit = 1; bit < distance; bit *= 2) kept = Blocks(kept, 2)[(index & bit) == 0 ? 0 : 1];
    return Blocks(kept, 2)[((index & distance) != 0) == given ? 0 : 1];
  };
  for (int distance = 1; distance < core.size(); distance *= 2) {
    const int partner = core.rank_at(index ^ distance);
    const Span sums = distance == 1 ? call.input : call.output;
    const Span kept = part(distance, false);
    co_await comm.exchange(partner, sums.at(part(distance, true)), partner,
                           scratch.sized_like(kept));
    co_await comm.reduce(call.output.at(kept), sums.at(kept), scratch.sized_like(kept));
  }
  for (int distance = core.size() / 2; distance > 0; distance /= 2) {
    const int partner = core.rank_at(index ^ distance);
    co_await comm.exchange(partner, call.output.at(part(distance, false)), partner,
                           call.output.at(part(distance, true)));
  }
}

Task allreduce(Comm comm, Call call) {
  return allreduce_through_core(comm, call, on_core);
}

double cost(const Problem& problem, const Settings& /*parameters*/) {
  double seconds = surplus_cost(problem);
  for (int parts = 2; parts <= problem.ranks(); parts *= 2) {
    const double bytes = problem.block(parts);
    seconds += (2 * problem.time(problem.team(bytes, 2, parts / 2))) + problem.pass(bytes);
  }
  return seconds;
}

const Registered<Algorithm> rabenseifner{
    {.name = "rabenseifner",
     .help = "2 log2 P steps of n/2, n/4, ... bytes and back, with partners at doubling distances.",
     .source = "Rabenseifner, ICCS 2004",
     .methods = {{Collective::allreduce, allreduce, cost},
                 binary_method<Collective::reduce_scatter>(),
                 binary_method<Collective::allgather>(),
                 binary_method<Collective::broadcast>(),
                 binary_method<Collective::reduce>()},
     .logarithmic = true}};

}  // namespace
}  // namespace collsim::rabenseifner_algorithm
