#include "sim/graph/graph_builder.hpp"

#include <fmt/format.h>

#include <numeric>

namespace collsim {

GraphBuilder::GraphBuilder(int ranks) {
  // The first role is the empty one.
  graph.roles.push_back({.ranks = ranks});
  graph.role_of_rank.resize(ranks);
}

int GraphBuilder::add_operation(JobGraph::Operation operation) {
  if (std::ssize(graph.operations) == operation_limit.most) operation_limit.refuse();
  if (operation.collective && operation.groups.empty()) {
    std::vector<int>& everyone = operation.groups.emplace_back(graph.ranks());
    std::iota(everyone.begin(), everyone.end(), 0);
  }
  if (!operation.groups.empty()) {
    operation.group_of.assign(graph.ranks(), JobGraph::Operation::outside);
  }
  for (int group = 0; group < std::ssize(operation.groups); ++group) {
    for (const int rank : operation.groups[group]) operation.group_of.at(rank) = group;
  }
  if (operation.collective) operation.communicator = communicators_++;
  graph.operations.push_back(std::move(operation));
  return static_cast<int>(graph.operations.size()) - 1;
}

void GraphBuilder::begin_role(std::span<const int> ranks) {
  for (const int rank : ranks) {
    --graph.roles[std::exchange(graph.role_of_rank.at(rank), graph.roles.size())].ranks;
  }
  graph.roles.push_back({.ranks = static_cast<int>(ranks.size()),
                         .first = static_cast<NodeIndex>(graph.nodes.size()),
                         .first_repetition = static_cast<std::uint32_t>(graph.repetitions.size())});
}

const JobGraph::Role& GraphBuilder::end_role() {
  JobGraph::Role& role = graph.roles.back();
  role.end = graph.nodes.size();
  role.end_repetition = graph.repetitions.size();
  check_repetitions(role);

  // A counting sort, which keeps each node's edges in the order in which they were given.
  std::vector<NodeIndex> places(role.end - role.first);
  for (const Dependency& dependency : dependencies_) ++places[dependency.first - role.first];
  std::vector<NodeIndex>& firsts = graph.first_edges;
  for (NodeIndex& place : places) {
    firsts.push_back(firsts.back() + std::exchange(place, firsts.back()));
  }
  graph.edges.resize(firsts.back());
  for (const Dependency& dependency : dependencies_) {
    graph.edges[places[dependency.first - role.first]++] = dependency.edge;
  }
  dependencies_.clear();
  return role;
}

NodeIndex GraphBuilder::add_node(JobGraph::Node node) {
  if (node.kind != JobGraph::Kind::repeat) visits_ += passes_;
  if (visits_ > visit_limit.most) visit_limit.refuse();
  graph.roles.back().visits += passes_;
  graph.kinds |= 1U << static_cast<int>(node.kind);
  node.line = line;
  graph.nodes.push_back(node);
  return graph.nodes.size() - 1;
}

NodeIndex GraphBuilder::add_compute(int operation, Time time, std::uint32_t draw,
                                    std::uint16_t stream) {
  return add_node({.amount = time.ps,
                   .label = draw,
                   .operation = operation,
                   .stream = stream,
                   .kind = JobGraph::Kind::compute});
}

void GraphBuilder::check(const JobGraph::Call& call) const {
  const JobGraph::Operation& operation = graph.operations.at(call.operation);
  const auto refuse = [&](const std::string& cause) {
    throw InputError(line == 0 ? graph.file : fmt::format("{}:{}", graph.file, line),
                     fmt::format("{}: {}", operation.name, cause));
  };
  const Collective collective = operation.collective.value_or(Collective::barrier);
  if (call.root != 0 && !has_root(collective) && collective != Collective::gather) {
    refuse("only a broadcast, a reduce and a gather have a root");
  }
  if (call.peer_counts && collective != Collective::alltoall) {
    refuse("only an alltoall has a count for each peer");
  }
  for (const std::vector<int>& group : operation.groups) {
    if (call.root < 0 || call.root >= std::ssize(group)) {
      refuse(fmt::format("the root is {}, and the group has {} ranks", call.root, group.size()));
    }
    if (call.peer_counts && call.peer_counts->ranks() != std::ssize(group)) {
      refuse(fmt::format("the counts are for {} ranks, and the group has {}",
                         call.peer_counts->ranks(), group.size()));
    }
  }
}

NodeIndex GraphBuilder::add_collective(const JobGraph::Call& call, std::uint32_t times) {
  const auto [number, is_new] = call_numbers_.try_emplace(
      {call.operation, call.count, call.root, call.peer_counts.get()}, graph.calls.size());
  if (is_new) {
    check(call);
    graph.calls.push_back(call);
    if (call.peer_counts) graph.calls.back().count = call.peer_counts->longest_vector();
  }
  visits_ += passes_ * (times - 1);
  return add_node({.amount = number->second,
                   .label = times,
                   .operation = call.operation,
                   .kind = JobGraph::Kind::collective});
}

NodeIndex GraphBuilder::add_message(JobGraph::Kind kind, int operation, int distance, Bytes size,
                                    std::uint32_t label, std::uint16_t stream) {
  if (kind == JobGraph::Kind::receive) {
    graph.roles.back().patterns |= 1 << Matcher::pattern_of({distance, 0, label});
  }
  return add_node(
      {.amount = size.count,
       .distance = distance == Matcher::any_sender ? distance : wrap(distance, graph.ranks()),
       .label = label,
       .operation = operation,
       .stream = stream,
       .kind = kind});
}

JobGraph::Trigger& GraphBuilder::trigger_at(int index) {
  if (index >= std::ssize(graph.triggers)) graph.triggers.resize(index + 1);
  return graph.triggers[index];
}

NodeIndex GraphBuilder::add_signal(int operation, int trigger) {
  trigger_at(trigger);
  return add_node({.amount = trigger, .operation = operation, .kind = JobGraph::Kind::signal});
}

NodeIndex GraphBuilder::add_join(int operation) {
  return add_node({.operation = operation, .kind = JobGraph::Kind::join});
}

void GraphBuilder::order(NodeIndex first, NodeIndex second, bool from_start) {
  dependencies_.push_back({first, {second, from_start ? 1U : 0U}});
  ++graph.nodes[second].needs;
}

void GraphBuilder::begin_repetition(std::int64_t times, bool owns_streams) {
  if (times < 1) throw std::logic_error("a repetition needs at least one pass");
  open_repetitions_.push_back({graph.repetitions.size(), draws_});
  graph.repetitions.push_back({.first = static_cast<NodeIndex>(graph.nodes.size()),
                               .times = times,
                               .owns_streams = owns_streams});
  passes_ *= times;
}

NodeIndex GraphBuilder::end_repetition() {
  const auto [index, draws_before] = open_repetitions_.back();
  open_repetitions_.pop_back();
  JobGraph::Repetition& repetition = graph.repetitions[index];
  repetition.last =
      add_node({.amount = static_cast<std::int64_t>(index), .kind = JobGraph::Kind::repeat});
  repetition.draws_per_pass = draws_ - draws_before;
  draws_ += repetition.draws_per_pass * (repetition.times - 1);
  passes_ /= repetition.times;
  return repetition.last;
}

void GraphBuilder::check_repetitions(const JobGraph::Role& role) const {
  for (const JobGraph::Repetition& repetition : graph.repetitions_of(role)) {
    const auto holds = [&](NodeIndex node) {
      return repetition.first <= node && node <= repetition.last;
    };
    const auto breaches = [&](const Dependency& each) {
      const bool starts_inside = holds(each.first) && each.first != repetition.last;
      return starts_inside != (holds(each.edge.to) && each.edge.to != repetition.first);
    };
    bool is_sound = std::ranges::none_of(dependencies_, breaches);
    for (NodeIndex node = repetition.first + 1; node <= repetition.last; ++node) {
      is_sound = is_sound && graph.nodes[node].needs > 0;
    }
    if (!is_sound) {
      throw std::logic_error("a repetition must be entered at its first node and left at its last");
    }
  }
}

void GraphBuilder::add_outside_need(RankNode at) {
  const JobGraph::Role& role = graph.role_of(at.rank);
  if (role.ranks != 1 || graph.times_of(role, at.node) != 1) {
    throw std::logic_error("a shared or repeated node cannot wait for a time or a trigger");
  }
  ++graph.nodes[at.node].needs;
}

void GraphBuilder::start_after(RankNode at, Time delay) {
  add_outside_need(at);
  graph.timed_starts.push_back({at, delay});
}

void GraphBuilder::start_on_trigger(RankNode at, int trigger, std::uint32_t firings) {
  add_outside_need(at);
  trigger_at(trigger).emplace_back(firings, at);
}

JobGraph GraphBuilder::finish() {
  for (JobGraph::Trigger& trigger : graph.triggers) {
    std::ranges::stable_sort(trigger, {}, &JobGraph::Trigger::value_type::first);
  }
  return std::move(graph);
}

}  // namespace collsim
