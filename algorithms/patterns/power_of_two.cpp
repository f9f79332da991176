#include "algorithms/patterns/power_of_two.hpp"

namespace collsim {

Task allreduce_through_core(Comm comm, Call call, Task (*on_core)(Comm, Call, Core)) {
  const Core core(comm.size());
  const int rank = comm.rank();
  if (core.is_surplus(rank)) {
    co_await comm.send(rank + 1, call.input);
    co_await comm.receive(rank + 1, call.output);
  } else if (core.is_paired(rank)) {
    const Span incoming = comm.scratch(call.count);
    co_await comm.receive(rank - 1, incoming);
    co_await comm.reduce(call.output, incoming, call.input);
    co_await on_core(comm, call.on(call.output, call.output), core);
    co_await comm.send(rank - 1, call.output);
  } else {
    co_await on_core(comm, call, core);
  }
}

double surplus_cost(const Problem& problem) {
  if (!Core(problem.ranks()).has_surplus()) return 0;
  const Burst pairs = problem.fan_out(problem.bytes(), 2, 1);
  return (2 * problem.time(pairs)) + problem.pass(problem.bytes(), 2, pairs.busy);
}

}  // namespace collsim
