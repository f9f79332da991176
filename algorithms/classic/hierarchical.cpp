// Hierarchical: one algorithm inside the nodes, another between them, and a third on the way back.
// On rails, a reduce-scatter gives each rank of a node a share to take over its own NIC. A long
// allreduce goes in segments, so that the links inside the nodes and those between them work at
// once.

#include "algorithms/patterns/pieces.hpp"
#include "algorithms/patterns/tree_steps.hpp"
#include "algorithms/patterns/two_levels.hpp"
#include "algorithms/selection.hpp"

namespace collsim::hierarchical_algorithm {
namespace {

const Parameter<std::string> inside{part_declaration(
    "inside", "The algorithm that reduces inside a node. One that has only an allreduce runs that.",
    "by cost")};

Collective way_in(const Settings& parameters) {
  const Collective enough =
      uses_rails(parameters) ? Collective::reduce_scatter : Collective::reduce;
  if (!parameters.given(inside)) return enough;
  const Algorithm& algorithm = *part_named(parameters[inside]).algorithm;
  const bool lacks = !algorithm.methods.empty() && algorithm.method(enough) == nullptr;
  return lacks ? Collective::allreduce : enough;
}

/// Where an owner finds its share of the node's sum after `reduce_inside`.
Span node_sum(const Comm& comm, const Call& call, Span work) {
  const bool untouched = !takes_in_surplus(comm) && !call.parameters->given(inside);
  return untouched ? call.input : share_of(comm, call, work);
}

Task reduce_inside(Comm comm, Call call, Span work) {
  co_await fold_into_core(comm, call.input, work);
  if (!in_core(comm) || !call.parameters->given(inside)) co_return;
  const Collective step = way_in(*call.parameters);
  const Span source = takes_in_surplus(comm) ? work : call.input;
  const Span target = step == Collective::allreduce ? work : share_of(comm, call, work);
  const Choice& part = call.choice->part(inside);
  co_await part.run(step, core_of_node(comm), call.on(source, target));
}

Task reduce_in_levels(Collective collective, Comm comm, Call call) {
  const Span work = call.output.empty() ? comm.scratch(call.count) : call.output;
  co_await reduce_inside(comm, call, work);
  co_await finish_from_owners(collective, comm, call, node_sum(comm, call, work), work);
}

Task reduce_scatter(Comm comm, Call call) {
  const int owners = owners_on_a_node(comm.group(), *call.parameters);
  if (comm.group().node_count() == 1 && way_in(*call.parameters) == Collective::reduce_scatter) {
    const Choice& part = call.choice->part(inside);
    co_await part.run(Collective::reduce_scatter, comm, call);
    co_return;
  }
  const Span work = comm.scratch(call.count);
  co_await reduce_inside(comm, call, work);
  Span finished = node_sum(comm, call, work);
  if (comm.group().node_count() > 1 && !share_of(comm, call, work).empty()) {
    const Span piece = piece_of(comm, call, owners);
    const bool is_own_block = piece == Blocks(call.whole(), comm.size())[comm.rank()];
    const Call step = call.on(finished, is_own_block ? call.output : comm.scratch(piece.count));
    const Choice& between = call.choice->part(between_parameter);
    co_await between.run(Collective::reduce_scatter, comm.rail(), step);
    finished = step.output;
  }
  co_await pieces_to_blocks(comm, call, owners, finished);
}

template <Collective Which>
Task gather_in_levels(Comm comm, Call call) {
  const int owners = owners_on_a_node(comm.group(), *call.parameters);
  const Span work = call.output.empty() ? comm.scratch(call.count) : call.output;
  const Span piece = work.at(piece_of(comm, call, owners));
  co_await blocks_to_pieces(comm, call, owners, piece);
  co_await finish_from_owners(Which, comm, call, piece, work);
}

/// While one segment crosses the network, the node spreads the one before it and reduces the next.
Task allreduce(Comm comm, Call call) {
  constexpr Collective which = Collective::allreduce;
  const int segments = segments_in(*call.parameters);
  if (segments == 1 || comm.group().node_count() == 1) {
    co_await reduce_in_levels(which, comm, call);
    co_return;
  }
  const auto segment = [&](int index) {
    return call.on(Blocks(call.input, segments)[index], Blocks(call.output, segments)[index]);
  };
  Request crossing;
  for (int index = 0; index <= segments; ++index) {
    const Call next = segment(index);
    if (index < segments) co_await reduce_inside(comm, next, next.output);
    co_await crossing;
    if (index < segments) {
      crossing = comm.spawn(
          cross_nodes(which, comm, next, node_sum(comm, next, next.output), next.output));
    }
    if (index == 0) continue;
    const Call crossed = segment(index - 1);
    co_await spread_in_node(which, comm, crossed, share_of(comm, crossed, crossed.output),
                            crossed.output);
  }
}

Task reduce(Comm comm, Call call) {
  return reduce_in_levels(Collective::reduce, comm, call);
}

Task broadcast(Comm comm, Call call) {
  Span source;
  if (comm.rank() == 0) {
    const int owners = owners_on_a_node(comm.group(), *call.parameters);
    const Blocks shares(call.input, owners);
    const Comm node = comm.node();
    Requests pending;
    for (int owner = 1; owner < owners; ++owner) pending.add(node.send(owner, shares[owner]));
    co_await pending.all();
    source = shares[0];
  } else if (comm.group().node_of(comm.rank()) == 0) {
    source = share_of(comm, call, call.output);
    co_await comm.receive(0, source);
  }
  co_await finish_from_owners(Collective::broadcast, comm, call, source, call.output);
}

Task barrier(Comm comm, Call call) {
  const int core = comm.group().fewest_on_a_node();
  const Comm node = comm.node();
  if (!in_core(comm)) {
    co_await node.notify(node.rank() % core);
    co_await node.listen(node.rank() % core);
    co_return;
  }
  const auto meet = [&](const Parameter<std::string>& part, Comm among) {
    return call.choice->part(part).run(Collective::barrier, among, call);
  };
  Requests pending;
  for (int surplus = node.rank() + core; surplus < node.size(); surplus += core) {
    pending.add(node.listen(surplus));
  }
  co_await pending.all();
  if (core > 1) co_await meet(inside, core_of_node(comm));
  if (node.rank() == 0 && comm.group().node_count() > 1) {
    co_await meet(between_parameter, comm.rail());
  }
  if (core > 1) co_await meet(back_parameter, core_of_node(comm));
  for (int surplus = node.rank() + core; surplus < node.size(); surplus += core) {
    pending.add(node.notify(surplus));
  }
  co_await pending.all();
}

bool has_inside(Collective collective) {
  return collective != Collective::broadcast && collective != Collective::allgather &&
         collective != Collective::gather;
}

Levels levels_of(const Problem& problem, const Settings& parameters) {
  const Job& job = problem.job;
  Levels levels = levels_from_owners(problem, parameters);
  if (problem.group->fewest_on_a_node() > 1 && has_inside(job.collective)) {
    const Collective step = has_size(job.collective) ? way_in(parameters) : job.collective;
    levels.push_back({&inside, problem.part(step, smallest_node(*problem.group), job.count)});
  }
  return levels;
}

/// What happens before and after the levels.
double ends_cost(const Problem& problem, int owners) {
  switch (problem.job.collective) {
    case Collective::broadcast:
      return problem.time({problem.block(owners), owners - 1}) + unfold_cost(problem);
    case Collective::reduce:
      return fold_cost(problem);
    case Collective::reduce_scatter:
      return fold_cost(problem) + regrouping_cost(problem, owners);
    case Collective::allgather:
      return regrouping_cost(problem, owners) + unfold_cost(problem);
    case Collective::gather:
      return regrouping_cost(problem, owners);
    default:
      return fold_cost(problem) + unfold_cost(problem);
  }
}

Problem one_segment(const Problem& problem, const Settings& parameters) {
  Problem segment = problem;
  segment.job.count = Blocks({0, 0, problem.job.count}, segments_in(parameters)).longest();
  return segment;
}

double cost(const Problem& problem, const Settings& parameters) {
  const int segments = problem.group->node_count() > 1 ? segments_in(parameters) : 1;
  const Problem segment = segments > 1 ? one_segment(problem, parameters) : problem;
  const Levels levels = levels_of(segment, parameters);
  const double all = ends_cost(segment, owners_on_a_node(*problem.group, parameters)) +
                     levels_cost(levels, *problem.choice);
  if (segments == 1) return all;
  const auto cost_of = [&](const Parameter<std::string>& part) {
    const auto level = std::ranges::find(levels, &part, &Level::part);
    return level == levels.end() ? 0 : levels_cost({*level}, *problem.choice);
  };
  const double across = cost_of(between_parameter);
  const double in = fold_cost(segment) + cost_of(inside);
  const double out = all - across - in;
  return in + std::max(across, in) + ((segments - 2) * std::max(across, in + out)) +
         std::max(across, out) + out;
}

bool takes_tickets(const Settings& parameters) {
  return Choice::of("hierarchical", parameters).takes_tickets();
}

std::optional<std::string> refuse(const Problem& problem, const Settings& parameters) {
  const Collective collective = problem.job.collective;
  if (parameters.given(inside) && !has_inside(collective)) return no_use_for(inside, problem);
  if (parameters.given(back_parameter) && collective == Collective::reduce_scatter) {
    return no_use_for(back_parameter, problem);
  }
  if (parameters.given(segments_parameter) && collective != Collective::allreduce) {
    return no_use_for(segments_parameter, problem);
  }
  if (segments_in(parameters) > 1 && takes_tickets(parameters)) {
    return "a part that goes by the order of arrival cannot run once for each segment";
  }
  return refuse_levels(one_segment(problem, parameters), parameters, levels_of);
}

Choice cheapest_levels(const Problem& problem, const Settings& parameters) {
  const bool is_cut = problem.group->node_count() > 1;
  Cheapest cheapest(problem);
  for (const Choice& each :
       resolve_levels(Choice::of("hierarchical", parameters),
                      is_cut ? one_segment(problem, parameters) : problem, levels_of)) {
    cheapest.offer(each);
  }
  return cheapest.choice();
}

/// Doubles the segments for as long as that clearly pays. Each adds the latency of all the steps.
Choice choose(const Problem& problem, const Settings& parameters) {
  Choice best = cheapest_levels(problem, parameters);
  // A choice that names all its parts is settled, as in a row's `selected` or a rules file.
  const bool is_settled = parameters.given(segments_parameter) ||
                          (parameters.given(inside) && parameters.given(between_parameter) &&
                           parameters.given(back_parameter));
  if (is_settled || problem.job.collective != Collective::allreduce ||
      problem.group->node_count() == 1 || problem.group->most_on_a_node() == 1 ||
      takes_tickets(parameters)) {
    return best;
  }
  constexpr int most_segments = 64;
  constexpr double least_segment = 8192;
  constexpr double worth_while = 0.97;
  double seconds = best.cost(problem);
  for (int segments = 2; segments <= most_segments && problem.bytes() >= segments * least_segment;
       segments *= 2) {
    const Settings cut =
        Choice::of("hierarchical", parameters).with(segments_parameter, segments).parameters;
    if (refuse(problem, cut)) break;
    const Choice finer = cheapest_levels(problem, cut);
    const double finer_seconds = finer.cost(problem);
    if (finer_seconds > worth_while * seconds) break;
    best = finer;
    seconds = finer_seconds;
  }
  return best;
}

const Registered<Algorithm> hierarchical{
    {.name = "hierarchical",
     .help = "One algorithm inside the nodes and another between them, over every NIC.",
     .source = "collsim",
     .parameters = {&scheme_parameter, &inside, &between_parameter, &back_parameter,
                    &segments_parameter},
     .methods = {{Collective::allreduce, allreduce, cost},
                 {Collective::reduce_scatter, reduce_scatter, cost},
                 {Collective::allgather, gather_in_levels<Collective::allgather>, cost},
                 {Collective::gather, gather_in_levels<Collective::gather>, cost},
                 {Collective::broadcast, broadcast, cost},
                 {Collective::reduce, reduce, cost},
                 {Collective::barrier, barrier, cost}},
     .refuse = refuse,
     .choose = choose,
     .parts = {&inside, &between_parameter, &back_parameter},
     .variants = {"scheme=rails", "scheme=leader"}}};

}  // namespace
}  // namespace collsim::hierarchical_algorithm
