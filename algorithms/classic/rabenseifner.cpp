// Rabenseifner: reduce-scatter by recursive halving, then allgather by recursive doubling. The
// nearest partners exchange the most data. A reduce ends with a gather, and a broadcast begins with
// a scatter.

#include "algorithms/patterns/power_of_two.hpp"
#include "algorithms/patterns/radix_steps.hpp"

namespace collsim::rabenseifner_algorithm {
namespace {

/// Gives half of the vector to the partner, reduces the other half with all ranks farther away, and
/// swaps the finished halves.
Task halve(Comm comm, Call call, Core core, int distance, Span scratch) {
  const int index = core.index_of(comm.rank());
  const int partner = core.rank_at(index ^ distance);
  const int kept = (index & distance) == 0 ? 0 : 1;
  const Blocks input(call.input, 2);
  const Blocks output(call.output, 2);
  const Span incoming = scratch.sized_like(input[kept]);

  co_await comm.exchange(partner, input[1 - kept], partner, incoming);
  co_await comm.reduce(output[kept], input[kept], incoming);
  if (2 * distance < core.size()) {
    co_await halve(comm, call.on(output[kept], output[kept]), core, 2 * distance, scratch);
  }
  co_await comm.exchange(partner, output[kept], partner, output[1 - kept]);
}

Task on_core(Comm comm, Call call, Core core) {
  return halve(comm, call, core, 1, comm.scratch((call.count + 1) / 2));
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
