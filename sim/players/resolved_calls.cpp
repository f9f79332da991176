#include "sim/players/resolved_calls.hpp"

#include <fmt/format.h>

#include "sim/players/call_series.hpp"

namespace collsim {
namespace {

Task hand_over(Comm comm, Span data, const Protocol* protocol) {
  if (protocol->kernel) {
    co_await comm.launch();
    comm = comm.with(*protocol);
  }
  const Request transfer = comm.rank() == 0 ? comm.send(1, data) : comm.receive(0, data);
  co_await transfer;
}

bool has_empty_block(const PeerCounts& counts) {
  for (int from = 0; from < counts.ranks(); ++from) {
    for (int to = 0; to < counts.ranks(); ++to) {
      if (from != to && counts.in_input(from, to).count == 0) return true;
    }
  }
  return false;
}

/// Whether no rank can leave before the last has entered.
bool synchronises(const Problem& problem) {
  const Job& job = problem.job;
  if (job.peer_counts != nullptr) return !has_empty_block(*job.peer_counts);
  return needs_every_rank(job.collective) &&
         (job.count >= problem.ranks() || !has_size(job.collective));
}

std::optional<std::string> complete(ResolvedCall& resolved, const Allocation& allocation,
                                    Problem problem) {
  if (resolved.operation->is_one_way) {
    const auto own_way = resolved.choice.algorithm->point_to_point;
    if (own_way != nullptr) resolved.one_way = own_way(problem);
    return std::nullopt;
  }
  if (problem.on_cpu && resolved.choice.has(&Algorithm::gpu_only))
    return resolved.choice.algorithm->name + " does not work on host memory";
  if (std::optional<std::string> refusal = resolved.choice.refusal(problem)) return refusal;
  problem.site = &allocation.site;
  resolved.choice = resolved.choice.resolve(problem);
  resolved.expected_seconds = resolved.choice.cost(problem);
  resolved.script = {std::bind_front(&ResolvedCall::run, &resolved), resolved.job.element_size,
                     resolved.operation->communicator,
                     !resolved.choice.has(&Algorithm::works_ahead)};
  resolved.can_skip =
      synchronises(problem) && !resolved.choice.takes_tickets() && !resolved.choice.is_exact();
  return std::nullopt;
}

/// How many of the operation's groups have a rank on the group's first host.
int groups_beside(const JobGraph::Operation& operation, const Group& world, const Group& group) {
  std::vector<int> found;
  for (const int rank : world.ranks_on(world.node_of(group.world_rank(0)))) {
    const int other = operation.group_of[rank];
    if (other != JobGraph::Operation::outside && std::ranges::count(found, other) == 0)
      found.push_back(other);
  }
  return static_cast<int>(found.size());
}

/// An algorithm's root is its rank 0. So the group is turned until the root's host comes first, and
/// each host until the root's place in it does. That keeps hosts together, and rails in line.
std::vector<int> with_root_first(const Group& group, int root) {
  std::vector<int> members;
  members.reserve(group.size());
  for (int step = 0; step < group.node_count(); ++step) {
    const std::vector<int>& ranks =
        group.ranks_on((group.node_of(root) + step) % group.node_count());
    for (std::size_t place = 0; place < ranks.size(); ++place) {
      members.push_back(group.world_rank(ranks[(group.local_index(root) + place) % ranks.size()]));
    }
  }
  return members;
}

}  // namespace

const Group& group_within(const Group& world, const std::vector<int>& members) {
  const bool is_world = std::ssize(members) == world.size() && std::ranges::is_sorted(members);
  return is_world ? world : world.subgroup(members);
}

Task ResolvedCall::run(Comm comm) const {
  if (operation->is_one_way) {
    return hand_over(comm, {Span::output_buffer, 0, job.count}, &one_way.protocol);
  }
  return choice.run(job.collective, operation->on_cpu ? comm.with(cpu_protocol) : comm,
                    make_call(job, comm.rank(), comm.size(), false));
}

const std::vector<int>& ResolvedCalls::renumbered(const Group& world, const std::vector<int>& group,
                                                  int root) {
  std::vector<int>& members = renumbered_[{&group, root}];
  if (members.empty()) members = with_root_first(group_within(world, group), root);
  return members;
}

std::optional<std::string> ResolvedCalls::make(const Allocation& allocation, const JobGraph& graph,
                                               const std::vector<Choice>& algorithms, Seed seed) {
  for (const JobGraph::Call& call : graph.calls) {
    const JobGraph::Operation& operation = graph.operations[call.operation];
    const Job job{.collective = operation.collective.value_or(Collective::barrier),
                  .count = call.count,
                  .element_size = operation.element_size,
                  .seed = seed,
                  .peer_counts = call.peer_counts.get()};
    std::map<std::vector<int>, const ResolvedCall*> by_shape;
    std::vector<OfGroup>& of_groups = by_call_.emplace_back();
    for (const std::vector<int>& listed : operation.groups) {
      const std::vector<int>& members =
          call.root == 0 ? listed : renumbered(allocation.world, listed, call.root);
      const Group& group = group_within(allocation.world, members);
      const int concurrent = groups_beside(operation, allocation.world, group);
      std::vector<int> shape{concurrent};
      for (int rank = 0; rank < group.size(); ++rank) shape.push_back(group.node_of(rank));
      const ResolvedCall*& shared = by_shape[shape];
      if (shared == nullptr) {
        resolved_.push_back({&operation, job, algorithms[call.operation]});
        shared = &resolved_.back();
        if (const auto refusal =
                complete(resolved_.back(), allocation,
                         {job, &group, &allocation.machine, concurrent, operation.on_cpu})) {
          return fmt::format("{}: {}", operation.name, *refusal);
        }
      }
      of_groups.push_back({shared, &group});
    }
  }
  return std::nullopt;
}

std::vector<std::string> ResolvedCalls::selected(const JobGraph::Operation& operation) const {
  std::vector<std::string> names;
  for (const ResolvedCall& resolved : resolved_) {
    if (resolved.operation != &operation) continue;
    const std::string& name =
        operation.is_one_way ? resolved.one_way.name : resolved.choice.algorithm->name;
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return names;
}

}  // namespace collsim
