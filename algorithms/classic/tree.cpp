// Tree: data is reduced towards rank 0 and broadcast from it. A binomial tree has the fewest steps,
// and a binary one, with a pipeline of segments, moves the fewest bytes over any one link.

#include "algorithms/patterns/tree_steps.hpp"
#include "algorithms/selection.hpp"

namespace collsim::tree_algorithm {
namespace {

struct NamedShape {
  std::string_view name;
  std::string_view help;
  TreeShape shape;
};

constexpr std::array shapes{
    NamedShape{"binomial", "log2 P rounds with one child each.", {}},
    NamedShape{"4-nomial", "log4 P rounds with three children each.", {.radix = 4}},
    NamedShape{"flat", "All ranks are children of the root.", {.radix = max_ranks}},
    NamedShape{
        "binary", "Two children, and subtrees of adjacent ranks.", {TreeShape::Sort::binary}},
    NamedShape{"chain", "One child, the next rank.", {TreeShape::Sort::chain}}};

std::vector<Option> shape_options() {
  std::vector<Option> options;
  options.reserve(shapes.size());
  for (const auto& each : shapes)
    options.push_back({std::string(each.name), std::string(each.help)});
  return options;
}

const Parameter<std::string> shape{{.key = "shape",
                                    .kind = Kind::name,
                                    .help = "The tree.",
                                    .when_absent = "binomial or binary, by cost",
                                    .options = shape_options}};
const Parameter<std::string> down{
    {.key = "down",
     .kind = Kind::name,
     .help = "Another tree for the way back, in an allreduce, allgather or barrier.",
     .when_absent = "the same tree",
     .options = shape_options}};

TreeShape way_up(const Settings& parameters) {
  return std::ranges::find(shapes, parameters[shape], &NamedShape::name)->shape;
}

TreeShape way_down(const Settings& parameters) {
  if (!parameters.given(down)) return way_up(parameters);
  return std::ranges::find(shapes, parameters[down], &NamedShape::name)->shape;
}

Task broadcast(Comm comm, Call call) {
  return broadcast_along(comm, call, way_down(*call.parameters), segments_in(*call.parameters));
}

Task reduce(Comm comm, Call call) {
  return reduce_along(comm, call, way_up(*call.parameters), segments_in(*call.parameters));
}

Task allreduce(Comm comm, Call call) {
  co_await reduce(comm, call);
  co_await broadcast(comm, call.on(call.output, call.output));
}

/// The root hands out the blocks itself.
Task reduce_scatter(Comm comm, Call call) {
  const Span total = comm.scratch(comm.rank() == 0 ? call.count : 0);
  co_await reduce(comm, call.on(call.input, total));
  if (comm.rank() != 0) {
    co_await comm.receive(0, call.output);
    co_return;
  }
  const Blocks blocks(total, comm.size());
  Requests pending;
  pending.add(comm.copy(call.output, blocks[0]));
  for (int rank = 1; rank < comm.size(); ++rank) pending.add(comm.send(rank, blocks[rank]));
  co_await pending.all();
}

Task gather(Comm comm, Call call) {
  return gather_along(comm, call, way_up(*call.parameters));
}

Task allgather(Comm comm, Call call) {
  co_await gather(comm, call);
  co_await broadcast(comm, call.on(call.output, call.output));
}

Task barrier(Comm comm, Call call) {
  return barrier_along(comm, way_up(*call.parameters), way_down(*call.parameters));
}

double broadcast_cost(const Problem& problem, const Settings& parameters) {
  return broadcast_along_cost(problem, way_down(parameters), segments_in(parameters));
}

double reduce_cost(const Problem& problem, const Settings& parameters) {
  return reduce_along_cost(problem, way_up(parameters), segments_in(parameters));
}

double gather_cost(const Problem& problem, const Settings& parameters) {
  return gather_along_cost(problem, way_up(parameters));
}

double up_and_down_cost(const Problem& problem, const Settings& parameters) {
  const auto up_cost = problem.job.collective == Collective::allgather ? gather_cost : reduce_cost;
  Problem way_back = problem;
  way_back.in_place = true;
  return up_cost(problem, parameters) + broadcast_cost(way_back, parameters);
}

double reduce_scatter_cost(const Problem& problem, const Settings& parameters) {
  const double block = problem.block(problem.ranks());
  return reduce_cost(problem, parameters) +
         std::max(problem.time(problem.fan_out(block, problem.ranks(), 1)),
                  problem.pass(block, 1, 1));
}

bool has_segments(Collective collective) {
  return collective != Collective::gather && has_size(collective);
}

std::optional<std::string> refuse(const Problem& problem, const Settings& parameters) {
  const Collective collective = problem.job.collective;
  if (parameters.given(segments_parameter) && !has_segments(collective)) {
    return no_use_for(segments_parameter, problem);
  }
  const bool both_ways = collective == Collective::allreduce ||
                         collective == Collective::allgather || collective == Collective::barrier;
  if (parameters.given(down) && !both_ways) return no_use_for(down, problem);
  return std::nullopt;
}

Choice choose(const Problem& problem, const Settings& parameters) {
  const auto finished = [&](const Choice& choice) {
    return has_segments(problem.job.collective) ? with_best_segments(choice, problem) : choice;
  };
  const Choice choice = Choice::of("tree", parameters);
  if (parameters.given(shape)) return finished(choice);
  Cheapest cheapest(problem);
  cheapest.offer(finished(choice.with(shape, "binomial")));
  cheapest.offer(finished(choice.with(shape, "binary")));
  return cheapest.choice();
}

const Registered<Algorithm> tree{
    {.name = "tree",
     .help = "Up a tree to rank 0 and down again, in a pipeline of segments.",
     .source = "Thakur, Rabenseifner and Gropp, IJHPCA 2005",
     .parameters = {&shape, &down, &segments_parameter},
     .methods = {{Collective::allreduce, allreduce, up_and_down_cost},
                 {Collective::reduce_scatter, reduce_scatter, reduce_scatter_cost},
                 {Collective::allgather, allgather, up_and_down_cost},
                 {Collective::broadcast, broadcast, broadcast_cost},
                 {Collective::reduce, reduce, reduce_cost},
                 {Collective::gather, gather, gather_cost},
                 {Collective::barrier, barrier, up_and_down_cost}},
     .refuse = refuse,
     .choose = choose,
     .logarithmic = true,
     .variants = {"shape=binomial", "shape=binary", "shape=4-nomial"}}};

}  // namespace
}  // namespace collsim::tree_algorithm
