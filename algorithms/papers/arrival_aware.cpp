// Arrival-aware allreduce, after Alizadeh, Sojoodi, Temucin and Afsahi (EuroMPI 2022): the ranks of
// a node that have arrived reduce among themselves while they wait for the rest. Tickets tell them
// the order. Both methods are our reconstruction. On several nodes the node's sum goes to fixed
// ranks, because other nodes cannot know who holds it.

#include "algorithms/patterns/tree_steps.hpp"
#include "algorithms/patterns/two_levels.hpp"
#include "algorithms/selection.hpp"

namespace collsim::arrival_aware_algorithm {
namespace {

const Parameter<std::string> inside{
    {.key = "inside",
     .kind = Kind::name,
     .help = "The method inside a node.",
     .when_absent = "by cost",
     .options = fixed_options({{"leader", "As arrival-leader."}, {"chain", "As arrival-chain."}})}};

/// Where the node's sum goes: in shares to this many owners, or whole to every rank.
constexpr int everyone = 0;
constexpr int nobody = -1;

int owners_in(const Group& group, const Settings& parameters) {
  return group.node_count() == 1 ? everyone : owners_on_a_node(group, parameters);
}

Task fetch(Comm node, int position, Span slot, int& latest_position) {
  const int holder = co_await node.ticket_holder(position);
  latest_position = std::max(latest_position, position);
  co_await node.receive(holder, slot);
}

/// Whenever a vector is in, one pass adds it and those of all who have arrived since.
Task add_as_they_come(Comm node, Call call) {
  const Blocks slots(node.scratch((node.size() - 1) * call.count), node.size() - 1);
  int latest_position = 0;
  std::vector<Request> fetched;
  for (int position = 1; position < node.size(); ++position) {
    fetched.push_back(node.spawn(fetch(node, position, slots[position - 1], latest_position)));
  }
  std::vector<Span> sources(1, call.input);
  for (int slot = 0; slot < node.size() - 1;) {
    co_await fetched[slot];
    for (const int end = latest_position; slot < end; ++slot) {
      co_await fetched[slot];
      sources.push_back(slots[slot]);
    }
    co_await node.reduce(call.output, sources);
    sources.assign(1, call.output);
  }
}

Task broadcast_from(int leader, Comm node, Call call) {
  std::vector<int> from_leader_on(node.size());
  for (int i = 0; i < node.size(); ++i) from_leader_on[i] = (leader + i) % node.size();
  const Span source = node.rank() == leader ? call.output : Span();
  return call.choice->part(back_parameter)
      .run(Collective::broadcast, node.subgroup(from_leader_on), call.on(source, call.output));
}

/// The first to arrive leads.
Task through_leader(Comm node, Call call, int owners) {
  const bool leads = node.take_ticket() == 0;
  const int leader = co_await node.ticket_holder(0);
  if (leads) {
    co_await add_as_they_come(node, call);
  } else {
    co_await node.send(leader, call.input);
  }
  if (owners == everyone) {
    co_await broadcast_from(leader, node, call);
    co_return;
  }
  const Blocks shares(call.output, owners);
  Requests pending;
  for (int owner = 0; owner < owners; ++owner) {
    if (owner == leader) continue;
    if (leads) pending.add(node.send(owner, shares[owner]));
    if (owner == node.rank()) pending.add(node.receive(leader, shares[owner]));
  }
  co_await pending.all();
}

/// The chain's segments. None straddles two owners' shares.
class Segments {
 public:
  Segments(const Settings& parameters, int owners)
      : shares_(std::max(1, owners)),
        per_share_((segments_in(parameters) + shares_ - 1) / shares_) {}

  int number() const { return shares_ * per_share_; }
  int owner(int segment) const { return segment / per_share_; }
  Span of(Span whole, int segment) const {
    return Blocks(Blocks(whole, shares_)[owner(segment)], per_share_)[segment % per_share_];
  }

 private:
  int shares_;
  int per_share_;
};

Task add_on_arrival(Comm node, Request arrival, Span target, Span incoming, Span own) {
  co_await arrival;
  co_await node.reduce(target, incoming, own);
}

Task relay(Comm node, Segments segments, Span output, const std::vector<Request>& results, int to) {
  Requests pending;
  for (int segment = 0; segment < segments.number(); ++segment) {
    co_await results[segment];
    if (to != nobody) pending.add(node.send(to, segments.of(output, segment)));
  }
  co_await pending.all();
}

Task collect_share(Comm node, Segments segments, Span output) {
  const int last = co_await node.ticket_holder(node.size() - 1);
  Requests pending;
  for (int segment = 0; segment < segments.number(); ++segment) {
    if (segments.owner(segment) != node.rank()) continue;
    pending.add(node.receive(last, segments.of(output, segment)));
  }
  co_await pending.all();
}

/// Each arrival adds its vector to the sum of those before it. The last sends each finished segment
/// to its owner, or else to the first arrival, from where it follows the chain again. The other way
/// round, the last but one would have to send in both directions at once.
Task along_chain(Comm node, Call call, int owners) {
  const int position = node.take_ticket();
  const bool is_last = position == node.size() - 1;
  const Segments segments(*call.parameters, owners);
  std::vector<Request> added(segments.number());
  Span sum = call.input;
  int previous = nobody;
  if (position > 0) {
    previous = co_await node.ticket_holder(position - 1);
    const Span incoming = node.scratch(call.count);
    sum = is_last ? call.output : incoming;
    for (int segment = 0; segment < segments.number(); ++segment) {
      const Span slot = segments.of(incoming, segment);
      added[segment] =
          node.spawn(add_on_arrival(node, node.receive(previous, slot), segments.of(sum, segment),
                                    slot, segments.of(call.input, segment)));
    }
  }

  const int next = co_await node.ticket_holder((position + 1) % node.size());
  const bool relays = owners == everyone && !is_last;
  std::vector<Request> results;
  const auto expect_result = [&](int segment) {
    results.push_back(node.receive(previous, segments.of(call.output, segment)));
  };
  Requests sends;
  for (int segment = 0; segment < segments.number(); ++segment) {
    co_await added[segment];
    if (relays && position > 0) expect_result(segment);
    const int to = is_last && owners != everyone ? segments.owner(segment) : next;
    if (to != node.rank()) sends.add(node.send(to, segments.of(sum, segment)));
  }
  if (sum.overlaps(call.output)) co_await sends.all();
  if (relays && position == 0) {
    previous = co_await node.ticket_holder(node.size() - 1);
    for (int segment = 0; segment < segments.number(); ++segment) expect_result(segment);
  }
  if (relays) {
    const int to = position + 2 < node.size() ? next : nobody;
    co_await relay(node, segments, call.output, results, to);
  } else if (!is_last) {
    co_await collect_share(node, segments, call.output);
  }
  co_await sends.all();
}

double leader_cost(const Problem& problem, const Settings& /*parameters*/, int owners) {
  const int others = problem.per_node() - 1;
  return problem.time({problem.bytes(), others, 0, 1, true}) +
         problem.pass(problem.bytes(), others + 1, 1) +
         (owners == everyone ? 0 : problem.time({problem.block(owners), owners - 1}));
}

double chain_steps_cost(const Problem& problem, const Settings& parameters, int owners) {
  const int hops = problem.per_node() - 1;
  const int segments = Segments(parameters, owners).number();
  const Burst one{problem.block(segments), 1, 0, std::min(hops, segments)};
  const double hop = problem.time(one);
  const double adding_hop = hop + problem.pass(one.bytes, 2, one.busy);
  const double pass = problem.pass_interval(one.bytes, 2, one.busy);
  const double adding_pace =
      std::max(problem.interval(one) + problem.stall(one, problem.interval(one), pass), pass);
  const double summed = (hops * adding_hop) + ((segments - 1) * adding_pace) +
                        ((hops - 1) * problem.backlog(one, segments));
  if (owners == problem.per_node()) {
    // The last arrival owns the last share, and adds it while the one before is on its way.
    return summed + std::max(0.0, hop - (adding_pace * segments / owners));
  }
  if (owners != everyone) return summed + hop;
  // The last but two passes on the result only after all its partial sums.
  const double relayed = summed - (2 * adding_hop) + (segments * problem.interval(one)) + hop;
  return std::max(summed + (hops * hop), hops > 1 ? relayed : 0);
}

double chain_cost(const Problem& problem, const Settings& parameters, int owners) {
  // Each hop is a copy and a reduction, and each vector that is handed out is another copy.
  const int hops = problem.per_node() - 1;
  const int traffic = (5 * hops) + (2 * (owners == everyone ? hops : 1));
  return std::max(chain_steps_cost(problem, parameters, owners),
                  problem.memory_time(traffic * problem.bytes()));
}

/// How a node reduces. `arrival-aware` leaves it to a parameter.
enum class InNode : std::uint8_t { leader, chain, either };

bool is_chain(InNode method, const Settings& parameters) {
  return method == InNode::either ? parameters.find(inside) == "chain" : method == InNode::chain;
}

template <InNode Which>
Task allreduce(Comm comm, Call call) {
  // Nothing would hold a rank back from taking its next ticket before the others have had theirs.
  if (call.count == 0) co_return;
  const Comm node = comm.node();
  const int owners = owners_in(comm.group(), *call.parameters);
  if (node.size() > 1) {
    co_await (is_chain(Which, *call.parameters) ? along_chain : through_leader)(node, call, owners);
  }
  if (owners == everyone) co_return;
  const Span source = share_of(comm, call, node.size() > 1 ? call.output : call.input);
  co_await finish_from_owners(Collective::allreduce, comm, call, source, call.output);
}

template <InNode Which>
Levels levels_of(const Problem& problem, const Settings& parameters) {
  if (problem.group->node_count() > 1) return levels_from_owners(problem, parameters);
  if (problem.ranks() == 1 || is_chain(Which, parameters)) return {};
  Problem from_leader = problem.part(Collective::broadcast, *problem.group, problem.job.count);
  from_leader.in_place = true;
  return {{&back_parameter, from_leader}};
}

template <InNode Which>
double cost(const Problem& problem, const Settings& parameters) {
  const auto in_node = is_chain(Which, parameters) ? chain_cost : leader_cost;
  const int owners = owners_in(*problem.group, parameters);
  return (problem.per_node() == 1 ? 0 : in_node(problem, parameters, owners)) +
         levels_cost(levels_of<Which>(problem, parameters), *problem.choice) + unfold_cost(problem);
}

template <InNode Which>
std::optional<std::string> refuse(const Problem& problem, const Settings& parameters) {
  if (parameters.given(segments_parameter) && parameters.find(inside) == "leader") {
    return "only the chain has segments; leave them out, or choose inside=chain";
  }
  return refuse_levels(problem, parameters, levels_of<Which>);
}

constexpr std::array names{"arrival-leader", "arrival-chain", "arrival-aware"};

template <InNode Which>
Choice choose(const Problem& problem, const Settings& parameters) {
  Cheapest cheapest(problem);
  const auto offer = [&](const Choice& method) {
    for (Choice each : resolve_levels(method, problem, levels_of<Which>)) {
      if (problem.group->node_count() == 1) each.parameters.erase(scheme_parameter.key);
      cheapest.offer(is_chain(Which, each.parameters) ? with_best_segments(each, problem) : each);
    }
  };
  const Choice asked = Choice::of(names.at(static_cast<int>(Which)), parameters);
  if (Which != InNode::either || parameters.given(inside)) {
    offer(asked);
  } else {
    if (!parameters.given(segments_parameter)) offer(asked.with(inside, "leader"));
    offer(asked.with(inside, "chain"));
  }
  return cheapest.choice();
}

template <InNode Which>
Algorithm describe(const char* help, std::vector<const Declaration*> parameters) {
  parameters.insert(parameters.end(), {&scheme_parameter, &between_parameter, &back_parameter});
  return {.name = names.at(static_cast<int>(Which)),
          .help = help,
          .source = "after Alizadeh, Sojoodi, Temucin and Afsahi, EuroMPI 2022",
          .parameters = std::move(parameters),
          .methods = {{Collective::allreduce, allreduce<Which>, cost<Which>}},
          .refuse = refuse<Which>,
          .choose = choose<Which>,
          .blind_pick = false,
          .takes_tickets = true,
          .parts = {&between_parameter, &back_parameter}};
}

const Registered<Algorithm> arrival_leader{describe<InNode::leader>(
    "The first rank of a node to arrive adds the others' vectors as they come. For small vectors.",
    {})};
const Registered<Algorithm> arrival_chain{describe<InNode::chain>(
    "The sum passes along a node's ranks in their order of arrival. For large vectors.",
    {&segments_parameter})};
const Registered<Algorithm> arrival_aware{describe<InNode::either>(
    "The leader or the chain inside each node, by size, and an ordinary allreduce between nodes.",
    {&inside, &segments_parameter})};

}  // namespace
}  // namespace collsim::arrival_aware_algorithm
