// Neighbour exchange: an allgather in half of the ring's steps. Two neighbours swap their blocks.
// Then each rank turns to its other neighbour and back, and passes on the last two blocks it got.

#include "algorithms/algorithm.hpp"

namespace collsim::neighbour_exchange_algorithm {
namespace {

Task allgather(Comm comm, Call call) {
  const Blocks blocks(call.output, comm.size());
  const int own = comm.rank();
  const int inwards = own % 2 == 0 ? 1 : -1;
  const auto pair_at = [&](int distance) {
    return blocks.range(2 * wrap((own / 2) + (inwards * distance), comm.size() / 2), 2);
  };
  co_await comm.copy(blocks[own], call.input);
  co_await comm.exchange(own + inwards, blocks[own], own + inwards, blocks[own + inwards]);
  Span latest = pair_at(0);
  for (int step = 1; step < comm.size() / 2; ++step) {
    const int side = step % 2 == 0 ? 1 : -1;
    const int partner = comm.neighbour(side * inwards);
    const Span next = pair_at(side * ((step + 1) / 2));
    co_await comm.exchange(partner, latest, partner, next);
    latest = next;
  }
}

double cost(const Problem& problem, const Settings& /*parameters*/) {
  const double block = problem.block(problem.ranks());
  const int steps = (problem.ranks() / 2) - 1;
  const int inwards = steps / 2;
  return problem.own_copy(block) + problem.time(problem.team(block, 2, 1)) +
         (inwards * problem.time(problem.team(2 * block, 2, 1))) +
         ((steps - inwards) * problem.step(2 * block));
}

std::optional<std::string> refuse(const Problem& problem, const Settings& /*parameters*/) {
  if (problem.ranks() % 2 == 0 || problem.ranks() == 1) return std::nullopt;
  return "neighbour-exchange needs an even number of ranks";
}

const Registered<Algorithm> neighbour_exchange{
    {.name = "neighbour-exchange",
     .help = "An allgather in P/2 steps of 2n/P bytes, with each neighbour in turn.",
     .source = "Open MPI's coll_base_allgather.c, after Chen et al., HPC Asia 2005",
     .methods = {{Collective::allgather, allgather, cost}},
     .restriction = "An even number of ranks.",
     .refuse = refuse,
     .blind_pick = false}};

}  // namespace
}  // namespace collsim::neighbour_exchange_algorithm
