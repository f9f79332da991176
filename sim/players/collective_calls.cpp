#include "sim/players/collective_calls.hpp"

#include <fmt/format.h>

namespace collsim {

CollectiveCalls::CollectiveCalls(Allocation& allocation, const JobGraph& graph, Ranks& ranks,
                                 Ranks::Listener& listener, CallLog& log, StepClock& clock)
    : allocation_(&allocation),
      scheduler_(allocation.context.scheduler),
      graph_(&graph),
      ranks_(&ranks),
      listener_(&listener),
      log_(&log),
      clock_(&clock) {
  // Only collectives are numbered, so the first has the connections, and with them the hashes, that
  // it has as a job of its own.
  for (int index = 0; index < std::ssize(graph.operations); ++index) {
    const JobGraph::Operation& operation = graph.operations[index];
    communicator_of_.push_back(static_cast<int>(communicators_.size()));
    if (!operation.collective) continue;
    ranks.add_communicator(operation.element_size);
    communicators_.push_back({index, std::vector<Member>(graph.ranks()), {}});
    communicators_.back().gatherings.resize(operation.groups.size());
  }
}

void CollectiveCalls::begin_step() {
  for (Communicator& communicator : communicators_) {
    for (Member& member : communicator.members) member.calls = 0;
  }
}

bool CollectiveCalls::gather(Communicator& communicator, int group, RankNode at) {
  const JobGraph::Operation& operation = graph_->operations[communicator.operation];
  const std::uint32_t number = ++communicator.members[at.rank].calls;
  auto& gatherings = communicator.gatherings[group];
  const auto entry = gatherings.try_emplace(number, Gathering{at}).first;
  if (const RankNode first = entry->second.first;
      graph_->nodes[first.node].amount != graph_->nodes[at.node].amount) {
    throw RunError(
        fmt::format("{}: ranks {} and {} differ in the size, root or counts of their call {}",
                    operation.name, first.rank, at.rank, number));
  }
  if (++entry->second.entered < std::ssize(operation.groups[group])) return false;
  gatherings.erase(entry);
  return true;
}

void CollectiveCalls::enter(RankNode at, const CriticalPath& path) {
  const JobGraph::Node& node = graph_->nodes[at.node];
  const int group = graph_->operations[node.operation].group_of[at.rank];
  const auto [resolved, members] = resolved_.of(node.amount, group);
  const std::optional<CallRecord>& rehearsal = resolved->rehearsal;
  const int index = communicator_of_[node.operation];
  Communicator& communicator = communicators_[index];
  Member& member = communicator.members[at.rank];
  member.node = at.node;
  member.since = scheduler_->now();
  member.is_inside = true;
  if (gather(communicator, group, at)) {
    for (const int rank : *members) {
      const Member& other = communicator.members[rank];
      if (!other.is_inside || other.calls != member.calls) continue;
      clock_->begin_communicating(rank, node.operation, scheduler_->now());
    }
    if (rehearsal) follow_rehearsal(index, *members, *rehearsal, path);
  }
  if (rehearsal) return;
  std::optional<Comm>& comm = member.comm;
  if (std::exchange(member.comm_members, members) != members) comm.reset();
  if (!comm) {
    const Comm world(ranks_->endpoint(index, at.rank), allocation_->world);
    const bool is_world = &group_within(world.group(), *members) == &world.group();
    comm = is_world ? world : world.subgroup(*members);
  }
  ranks_->enter(index, at.rank, resolved->run(*comm), path);
}

/// The last rank has entered. Each leaves as long after that as it did in the rehearsal.
void CollectiveCalls::follow_rehearsal(int communicator, const std::vector<int>& members,
                                       const CallRecord& rehearsal, const CriticalPath& of_last) {
  log_->record.messages += rehearsal.messages;
  log_->record.bytes_sent += rehearsal.bytes_sent;
  for (std::size_t place = 0; place < members.size(); ++place) {
    CriticalPath& path = communicators_[communicator].members[members[place]].path;
    path = of_last;
    path.add(Cause::in_host_links, rehearsal.exits[place]);
    log_->hold();
    scheduler_->after(rehearsal.exits[place], end_rehearsed_,
                      (static_cast<std::uint64_t>(communicator) << 32) | members[place]);
  }
}

void CollectiveCalls::end_rehearsed(std::uint64_t argument) {
  const auto communicator = static_cast<int>(argument >> 32);
  const auto rank = static_cast<int>(argument & UINT32_MAX);
  listener_->left(communicator, rank, communicators_[communicator].members[rank].path);
  log_->release();
}

std::pair<NodeIndex, Time> CollectiveCalls::leave(int communicator, int rank) {
  Member& member = communicators_[communicator].members[rank];
  member.is_inside = false;
  clock_->end_communicating(rank, communicators_[communicator].operation, scheduler_->now());
  return {member.node, member.since};
}

void CollectiveCalls::annotate(Row& row) const {
  std::vector<std::int64_t> calls;
  for (const Communicator& communicator : communicators_) {
    const JobGraph::Operation& operation = graph_->operations[communicator.operation];
    if (row.operations.empty() || row.operations.back().name != operation.name) {
      row.operations.push_back({operation.name,
                                std::string(name_of(operation.collective.value_or(Collective{}))),
                                join(resolved_.selected(operation), " and ")});
      calls.assign(graph_->ranks(), 0);
    }
    for (int rank = 0; rank < graph_->ranks(); ++rank) {
      calls[rank] += communicator.members[rank].calls;
    }
    OperationShare& share = row.operations.back();
    share.calls = std::ranges::max(calls);
    share.busy_us += clock_->busy_us(communicator.operation);
    share.exposed_us += clock_->exposed_us(communicator.operation);
  }
}

}  // namespace collsim
