#include "sim/players/collective_calls.hpp"

#include <fmt/format.h>

namespace collsim {

CollectiveCalls::CollectiveCalls(Allocation& allocation, const JobGraph& graph, Ranks& ranks,
                                 Player& player, CallLog& log, StepClock& clock)
    : allocation_(&allocation),
      scheduler_(allocation.context.scheduler),
      graph_(&graph),
      ranks_(&ranks),
      player_(&player),
      log_(&log),
      clock_(&clock),
      chains_(chains_of(graph)) {
  for (int index = 0; index < std::ssize(graph.operations); ++index) {
    const JobGraph::Operation& operation = graph.operations[index];
    if (!operation.collective) continue;
    ranks.add_communicator(operation.element_size, operation.communicator);
    communicators_.push_back({index, teams_.size(), std::vector<Member>(graph.ranks())});
    for (const std::vector<int>& group : operation.groups) {
      Team& team = teams_.emplace_back(operation.communicator, &group);
      for (int place = 0; place < std::ssize(group); ++place) {
        communicators_.back().members[group[place]].place = place;
      }
      if (allocation.shortcuts && !operation.is_one_way) {
        team.party = &allocation.shortcuts->add_party(index, group_within(allocation.world, group));
      }
    }
  }
}

void CollectiveCalls::begin_step() {
  for (Communicator& communicator : communicators_) {
    for (Member& member : communicator.members) member.gatherings = member.calls = 0;
  }
}

void CollectiveCalls::enter(RankNode at, const CriticalPath& path) {
  join_call(at, true, path);
}

CollectiveCalls::Gathering& CollectiveCalls::gathering_for(Team& team, RankNode at, bool may_skip) {
  Member& member = communicators_[team.communicator].members[at.rank];
  const JobGraph::Node& node = graph_->nodes[at.node];
  const std::uint32_t number = ++member.gatherings;
  std::vector<Gathering>& open = team.gatherings;
  if (open.empty() || open.back().number < number) {
    return open.emplace_back(
        number, at,
        may_skip && team.party != nullptr &&
            allocation_->shortcuts->allows(*team.party, member.calls + node.label - 1));
  }
  Gathering& gathering = open[number - open.front().number];
  const RankNode first = gathering.first;
  if (first.node != at.node && (graph_->nodes[first.node].amount != node.amount ||
                                graph_->nodes[first.node].label != node.label)) {
    throw RunError(fmt::format(
        "{}: ranks {} and {} differ in the size, root or counts of their call {}",
        graph_->operations[node.operation].name, first.rank, at.rank, member.calls + 1));
  }
  return gathering;
}

void CollectiveCalls::join_call(RankNode at, bool begins_node, const CriticalPath& path) {
  const JobGraph::Node& node = graph_->nodes[at.node];
  const JobGraph::Operation& operation = graph_->operations[node.operation];
  const int index = operation.group_of[at.rank];
  const auto [resolved, group] = resolved_.of(node.amount, index);
  Communicator& communicator = communicators_[operation.communicator];
  Team& team = teams_[communicator.first_team + index];
  Gathering& gathering = gathering_for(team, at, begins_node && resolved->can_skip);
  const bool is_skipped = gathering.is_skipped;
  const std::uint32_t calls = is_skipped ? node.label : 1;
  Member& member = communicator.members[at.rank];
  member.calls += calls;
  member.calls_left = (begins_node ? node.label : member.calls_left) - calls;
  member.node = at.node;
  member.since = scheduler_->now();
  member.is_inside = true;
  if (++gathering.entered == group->size()) {
    team.gatherings.erase(team.gatherings.begin());
    for (const int rank : *team.ranks) {
      const Member& other = communicator.members[rank];
      if (!other.is_inside || other.gatherings != member.gatherings) continue;
      clock_->begin_communicating(rank, node.operation, scheduler_->now());
    }
    if (is_skipped) skip(team, *resolved, at, path);
  }
  if (is_skipped) return;
  int place = member.place;
  // A root other than the first turns the group.
  while (group->world_rank(place) != at.rank) place = wrap(place + 1, group->size());
  const Comm comm(ranks_->endpoint(operation.communicator, at.rank), *group, place);
  ranks_->enter(operation.communicator, at.rank, resolved->run(comm), path);
}

const Take* CollectiveCalls::skip_one(Team& team, const ResolvedCall& resolved, std::int64_t call) {
  const Take* take = allocation_->shortcuts->skip(*team.party, resolved.script, call, team.exits);
  if (take == nullptr) return nullptr;
  CallRecord& record = log_->record;
  record.messages += take->outcome.messages;
  record.skipped_messages += take->outcome.messages;
  record.bytes_sent += take->outcome.bytes_sent;
  if (take->outcome.skipped_packets.packets > 0)
    record.skipped_packets.add(take->outcome.skipped_packets);
  return take;
}

const Chain* CollectiveCalls::chain_at(const Team& team, RankNode at) {
  const auto found = chains_.find(at.node);
  // A timeline shows each computation.
  if (found == chains_.end() || allocation_->context.timeline != nullptr ||
      !allocation_->shortcuts->allows_chains()) {
    return nullptr;
  }
  const Chain& chain = found->second;
  const std::vector<Member>& members = communicators_[team.communicator].members;
  const std::int64_t passes = player_->passes_left(at.rank, chain);
  const auto is_there = [&](int rank) {
    return members[rank].node == at.node && player_->passes_left(rank, chain) == passes;
  };
  const auto may_skip = [&](NodeIndex call) {
    const JobGraph::Node& node = graph_->nodes[call];
    const JobGraph::Operation& operation = graph_->operations[node.operation];
    const Communicator& communicator = communicators_[operation.communicator];
    const int group = operation.group_of[at.rank];
    const std::int64_t last =
        communicator.members[at.rank].calls + (passes * std::ssize(chain.calls)) - 2;
    return resolved_.of(node.amount, group).resolved->can_skip &&
           allocation_->shortcuts->allows(*teams_[communicator.first_team + group].party, last);
  };
  return std::ranges::all_of(*team.ranks, is_there) && std::ranges::all_of(chain.calls, may_skip)
             ? &chain
             : nullptr;
}

/// Goes through the chain's calls and the computations between them with no event. The first call's
/// team answers for all, since they use the same links.
const Take* CollectiveCalls::skip_chain(Team& team, RankNode at, const Chain& chain) {
  const JobGraph::Repetition& repetition = graph_->repetitions[chain.repetition];
  const std::vector<int>& ranks = *team.ranks;
  const std::int64_t in_pass = std::ssize(chain.calls);
  const std::int64_t passes = player_->passes_left(at.rank, chain);
  std::vector<Member>& members = communicators_[team.communicator].members;
  const std::int64_t first = members[at.rank].calls - 1;
  gaps_.assign(in_pass * ranks.size(), {});
  chained_.clear();
  for (NodeIndex index = repetition.first; index < repetition.last; ++index) {
    const JobGraph::Node& node = graph_->nodes[index];
    if (node.kind == JobGraph::Kind::collective) {
      const JobGraph::Operation& operation = graph_->operations[node.operation];
      chained_.push_back(resolved_.of(node.amount, operation.group_of[at.rank]).resolved);
      for (const int rank : ranks) {
        communicators_[operation.communicator].members[rank].calls +=
            index == at.node ? passes - 1 : passes;
      }
      continue;
    }
    const std::size_t call_before = (chained_.empty() ? in_pass : chained_.size()) - 1;
    for (std::size_t place = 0; place < ranks.size(); ++place) {
      gaps_[(call_before * ranks.size()) + place] += player_->length_of({ranks[place], index});
    }
  }

  const std::int64_t calls = passes * in_pass;
  const std::int64_t own_calls = members[at.rank].calls - first;
  std::vector<Time> computing(ranks.size());
  std::vector<Time> communicating(ranks.size());
  const Take* take = nullptr;
  Time in_calls;
  for (std::int64_t call = 0; call < calls; ++call) {
    take = skip_one(team, *chained_[call % in_pass], first + (call * own_calls / calls));
    if (take == nullptr) return nullptr;
    in_calls += take->length;
    const ExitSwap swap = team.party->exit_swap;
    const Time* gap = &gaps_[call % in_pass * ranks.size()];
    for (std::size_t place = 0; place < ranks.size(); ++place) {
      communicating[place] += std::max(Time{}, take->outcome.exits[swap(static_cast<int>(place))]);
      if (call + 1 == calls) continue;
      computing[place] += gap[place];
      team.exits[place] += gap[place];
    }
  }
  const Time between_calls =
      std::max(Time{}, std::ranges::max(team.exits) - scheduler_->now() - in_calls);
  team.before.add(Cause::compute, between_calls);
  team.last_arrival += between_calls;
  for (std::size_t place = 0; place < ranks.size(); ++place) {
    const double seconds = std::max(Time{1}, team.exits[place] - scheduler_->now()).seconds();
    clock_->alternate(ranks[place], graph_->nodes[at.node].operation,
                      computing[place].seconds() / seconds,
                      communicating[place].seconds() / seconds);
    members[ranks[place]].node = chain.calls.back();
    player_->jump(ranks[place], chain);
  }
  return take;
}

/// The last rank has entered.
void CollectiveCalls::skip(Team& team, const ResolvedCall& resolved, RankNode at,
                           const CriticalPath& of_last) {
  const std::vector<Member>& members = communicators_[team.communicator].members;
  team.exits.clear();
  for (const int rank : *team.ranks) team.exits.push_back(members[rank].since);
  team.last_arrival = scheduler_->now();
  team.delay = {};
  team.before = of_last;
  log_->hold();
  const Take* take = nullptr;
  if (const Chain* chain = chain_at(team, at)) {
    allocation_->shortcuts->begin_chain();
    take = skip_chain(team, at, *chain);
  } else {
    const std::uint32_t end = members[at.rank].calls;
    for (std::uint32_t call = end - graph_->nodes[at.node].label; call < end; ++call) {
      take = skip_one(team, resolved, call);
      if (take == nullptr) break;
    }
  }
  if (take == nullptr) return;
  allocation_->shortcuts->end_series(*team.party, resolved.script, team.exits);
  team.leaving.resize(take->order.size());
  std::ranges::transform(take->order, team.leaving.rbegin(), team.party->exit_swap);
  team.after = take->outcome.path.without(Cause::late_arrival);
  scheduler_->at(team.exits[team.leaving.back()], *this, &team - teams_.data());
}

void CollectiveCalls::handle(std::uint64_t index) {
  Team& team = teams_[index];
  const auto [delay, doubt] = Shortcuts::take_delay(*team.party);
  team.before.add_doubt(doubt);
  if (delay > Time{}) {
    for (Time& exit : team.exits) exit += delay;
    team.delay += delay;
  }
  const Time now = scheduler_->now();
  CriticalPath path = team.before;
  path.add_skipped_call(team.after, std::max(Time{}, now - team.last_arrival), team.delay);
  // The last to leave may complete the team's next call, so the team is not read after that.
  for (bool is_last = false; !is_last;) {
    const int place = team.leaving.back();
    if (team.exits[place] > now) {
      scheduler_->at(team.exits[place], *this, index);
      return;
    }
    team.leaving.pop_back();
    is_last = team.leaving.empty();
    player_->left(team.communicator, (*team.ranks)[place], path);
  }
  log_->release();
}

CollectiveCalls::Left CollectiveCalls::leave(int communicator, int rank, const CriticalPath& path) {
  Member& member = communicators_[communicator].members[rank];
  member.is_inside = false;
  clock_->end_communicating(rank, communicators_[communicator].operation, scheduler_->now());
  if (member.calls_left > 0) {
    // As an event of its own, since a call may end at once.
    const std::uint32_t index = pauses_.acquire();
    pauses_[index] = {{rank, member.node}, path};
    log_->hold();
    scheduler_->after({}, resume_, index);
  }
  return {member.node, member.since, member.calls_left == 0};
}

void CollectiveCalls::resume(std::uint64_t index) {
  const Pause pause = pauses_[index];
  pauses_.release(static_cast<std::uint32_t>(index));
  join_call(pause.at, false, pause.path);
  log_->release();
}

void CollectiveCalls::annotate(Row& row) const {
  std::vector<std::int64_t> calls;
  std::vector<std::string> collectives;
  std::vector<std::string> algorithms;
  const auto add = [](std::vector<std::string>& names, std::string_view name) {
    if (std::ranges::count(names, name) == 0) names.emplace_back(name);
  };
  for (const Communicator& communicator : communicators_) {
    const JobGraph::Operation& operation = graph_->operations[communicator.operation];
    if (row.operations.empty() || row.operations.back().name != operation.name) {
      row.operations.emplace_back().name = operation.name;
      calls.assign(graph_->ranks(), 0);
      collectives.clear();
      algorithms.clear();
    }
    add(collectives, name_of(operation.collective.value_or(Collective{})));
    for (const std::string& name : resolved_.selected(operation)) add(algorithms, name);
    for (int rank = 0; rank < graph_->ranks(); ++rank) {
      calls[rank] += communicator.members[rank].calls;
    }
    OperationShare& share = row.operations.back();
    share.collective = join(collectives, " and ");
    share.selected = join(algorithms, " and ");
    share.calls = std::ranges::max(calls);
    share.busy_us += clock_->busy_us(communicator.operation);
    share.exposed_us += clock_->exposed_us(communicator.operation);
  }
}

}  // namespace collsim
