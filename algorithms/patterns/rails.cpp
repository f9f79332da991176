#include "algorithms/patterns/rails.hpp"

#include <numeric>

namespace collsim {
namespace {

Burst surplus_of(const Problem& problem) {
  const int core = problem.group->fewest_on_a_node();
  return {problem.bytes(), (problem.per_node() - 1) / core, 0, core};
}

}  // namespace

bool in_core(const Comm& comm) {
  return comm.group().local_index(comm.rank()) < comm.group().fewest_on_a_node();
}

Comm core_of_node(const Comm& comm) {
  std::vector<int> core(comm.group().fewest_on_a_node());
  std::iota(core.begin(), core.end(), 0);
  return comm.node().subgroup(core);
}

const Group& smallest_node(const Group& group) {
  int node = 0;
  while (std::ssize(group.ranks_on(node)) != group.fewest_on_a_node()) ++node;
  return group.node(node);
}

bool takes_in_surplus(const Comm& comm) {
  const Comm node = comm.node();
  return in_core(comm) && node.rank() + comm.group().fewest_on_a_node() < node.size();
}

Task fold_into_core(Comm comm, Span input, Span work) {
  const int core = comm.group().fewest_on_a_node();
  const Comm node = comm.node();
  if (!in_core(comm)) co_await node.send(node.rank() % core, input);
  if (!takes_in_surplus(comm)) co_return;
  std::vector<Span> sources(1, input);
  Requests pending;
  for (int surplus = node.rank() + core; surplus < node.size(); surplus += core) {
    pending.add(node.receive(surplus, sources.emplace_back(comm.scratch(input.count))));
  }
  co_await pending.all();
  co_await comm.reduce(work, sources);
}

Task unfold_from_core(Comm comm, Span output) {
  const int core = comm.group().fewest_on_a_node();
  const Comm node = comm.node();
  if (!in_core(comm)) {
    co_await node.receive(node.rank() % core, output);
    co_return;
  }
  Requests pending;
  for (int surplus = node.rank() + core; surplus < node.size(); surplus += core) {
    pending.add(node.send(surplus, output));
  }
  co_await pending.all();
}

double fold_cost(const Problem& problem) {
  Burst burst = surplus_of(problem);
  if (burst.in_node == 0) return 0;
  burst.converging = true;
  return problem.time(burst) + problem.pass(burst.bytes, burst.in_node + 1, burst.busy);
}

double unfold_cost(const Problem& problem) {
  return problem.time(surplus_of(problem));
}

}  // namespace collsim
