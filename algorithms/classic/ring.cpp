// Ring: blocks travel once around to be reduced, and once more to be shared. The collectives with a
// root pass data along the ring, cut open there.

#include "algorithms/patterns/tree_steps.hpp"
#include "algorithms/selection.hpp"

namespace collsim::ring_algorithm {
namespace {

/// Each step moves the whole vector once. Steps are alike unless some blocks are empty.
Passes lap(Comm comm, Span whole) {
  return whole.count < comm.size() ? Passes(comm.size() - 1) : comm.passes(comm.size() - 1);
}

Task reduce_scatter(Comm comm, Call call) {
  const Blocks input(call.input, comm.size());
  const Span incoming = comm.scratch(input.longest());
  const Span partial = comm.scratch(input.longest());
  // Spans in a coroutine's own body would all take room in its frame, and so in the cache.
  const auto pass_on = [&](int step) {
    const Span before = input[comm.rank() - step + 1];
    return comm.exchange(comm.neighbour(1), step == 2 ? before : partial.sized_like(before),
                         comm.neighbour(-1), incoming.sized_like(input[comm.rank() - step]));
  };
  const auto add_own = [&](int step) {
    const Span own = input[comm.rank() - step];
    return comm.reduce(step == comm.size() ? call.output : partial.sized_like(own),
                       incoming.sized_like(own), own);
  };
  for (const Count pass : lap(comm, call.input)) {
    co_await pass_on(static_cast<int>(pass) + 2);
    co_await add_own(static_cast<int>(pass) + 2);
  }
}

Task allgather(Comm comm, Call call) {
  const Blocks output(call.output, comm.size());
  const auto pass_on = [&](int block) {
    return comm.exchange(comm.neighbour(1), output[block], comm.neighbour(-1), output[block - 1]);
  };
  co_await comm.copy(output[comm.rank()], call.input);
  for (const Count pass : lap(comm, call.output)) {
    co_await pass_on(comm.rank() - static_cast<int>(pass));
  }
}

Task allreduce(Comm comm, Call call) {
  const Span own = Blocks(call.output, comm.size())[comm.rank()];
  co_await reduce_scatter(comm, call.on(call.input, own));
  co_await allgather(comm, call.on(own, call.output));
}

constexpr TreeShape chain{TreeShape::Sort::chain};

Task broadcast(Comm comm, Call call) {
  return broadcast_along(comm, call, chain, segments_in(*call.parameters));
}

Task reduce(Comm comm, Call call) {
  return reduce_along(comm, call, chain, segments_in(*call.parameters));
}

Task gather(Comm comm, Call call) {
  return gather_along(comm, call, chain);
}

Task barrier(Comm comm, Call /*call*/) {
  return barrier_along(comm, chain, chain);
}

double lap_cost(const Problem& problem) {
  return (problem.ranks() - 1) * problem.step(problem.block(problem.ranks()));
}

double reduce_scatter_cost(const Problem& problem, const Settings& /*parameters*/) {
  return lap_cost(problem) + ((problem.ranks() - 1) * problem.pass(problem.block(problem.ranks())));
}

double allgather_cost(const Problem& problem, const Settings& /*parameters*/) {
  return problem.own_copy(problem.block(problem.ranks())) + lap_cost(problem);
}

double allreduce_cost(const Problem& problem, const Settings& parameters) {
  return reduce_scatter_cost(problem, parameters) + lap_cost(problem);
}

double broadcast_cost(const Problem& problem, const Settings& parameters) {
  return broadcast_along_cost(problem, chain, segments_in(parameters));
}

double reduce_cost(const Problem& problem, const Settings& parameters) {
  return reduce_along_cost(problem, chain, segments_in(parameters));
}

double gather_cost(const Problem& problem, const Settings& /*parameters*/) {
  return gather_along_cost(problem, chain);
}

double barrier_cost(const Problem& problem, const Settings& parameters) {
  return reduce_cost(problem, parameters) + broadcast_cost(problem, parameters);
}

bool has_segments(const Problem& problem) {
  return has_root(problem.job.collective);
}

std::optional<std::string> refuse(const Problem& problem, const Settings& parameters) {
  if (has_segments(problem) || !parameters.given(segments_parameter)) return std::nullopt;
  return no_use_for(segments_parameter, problem);
}

Choice choose(const Problem& problem, const Settings& parameters) {
  const Choice asked = Choice::of("ring", parameters);
  return has_segments(problem) ? with_best_segments(asked, problem) : asked;
}

const Registered<Algorithm> ring{
    {.name = "ring",
     .help = "2(P-1) steps of n/P bytes, always to the next rank. Only a broadcast and a reduce "
             "have segments.",
     .source = "Patarasuk and Yuan, JPDC 2009",
     .parameters = {&segments_parameter},
     .methods = {{Collective::allreduce, allreduce, allreduce_cost},
                 {Collective::reduce_scatter, reduce_scatter, reduce_scatter_cost},
                 {Collective::allgather, allgather, allgather_cost},
                 {Collective::broadcast, broadcast, broadcast_cost},
                 {Collective::reduce, reduce, reduce_cost},
                 {Collective::gather, gather, gather_cost},
                 {Collective::barrier, barrier, barrier_cost}},
     .refuse = refuse,
     .choose = choose}};

}  // namespace
}  // namespace collsim::ring_algorithm
