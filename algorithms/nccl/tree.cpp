// NCCL's tree. A node's GPUs form a chain from the rail's head, and the nodes two binary trees that
// each serve half the channels. A node's first child hangs on its second GPU, to spread the load.

#include <cmath>

#include "algorithms/nccl/hops.hpp"
#include "algorithms/nccl/trees.hpp"
#include "algorithms/nccl/tuning.hpp"

namespace collsim::nccl::tree_algorithm {
namespace {

Protocol tree_protocol(const Channels& channels, const Group& group, const Lane& lane) {
  Protocol protocol =
      channels.protocol(group, lane, lane.route % channels.rails, channels.wire->tree_speed);
  protocol.in_tree = true;
  protocol.cut_through = channels.wire->first_part;
  return protocol;
}

TreePlace place_of(Comm comm, const Channels& channels, const Lane& lane) {
  const Group& group = comm.group();
  const int rail = lane.route % channels.rails;
  const int tree = lane.route / channels.rails;
  const Protocol protocol = tree_protocol(channels, group, lane);
  const auto size_of = [&](int node) { return static_cast<int>(group.ranks_on(node).size()); };
  const auto link_to = [&](int node, int index) {
    const int local = (channels.head(group, node, rail) + index) % size_of(node);
    return Connection{group.ranks_on(node)[local], lane.index, protocol};
  };
  const int nodes = group.node_count();
  const int node = group.node_of(comm.rank());
  const int index =
      wrap(group.local_index(comm.rank()) - channels.head(group, node, rail), size_of(node));
  const TreeLinks links = double_binary_tree(tree, node, nodes);
  const Ascent way = ascent(tree, node, nodes);

  TreePlace place{.depth =
                      index + way.hops + (group.most_on_a_node() > 1 ? way.as_first_child : 0)};
  if (index > 0) {
    place.to_parent = link_to(node, index - 1);
  } else if (links.parent != TreeLinks::none) {
    const bool is_first = double_binary_tree(tree, links.parent, nodes).children[0] == node;
    place.to_parent = link_to(links.parent, is_first ? 1 : 0);
  }
  if (index + 1 < size_of(node)) place.to_children.push_back(link_to(node, index + 1));
  // The last of a chain has nobody to pass the head of a chunk on to, and waits for its tail.
  if (index + 2 == size_of(node))
    place.to_children.back().protocol.cut_through = Protocol{}.cut_through;
  for (const int child : {0, 1}) {
    if (links.children[child] == TreeLinks::none || index != (1 - child) % size_of(node)) continue;
    place.to_children.push_back(link_to(links.children[child], 0));
  }
  place.from_parent = place.to_parent;
  place.from_children = place.to_children;
  return place;
}

int routes(const Channels& channels, const Group& group) {
  return channels.rails * (group.node_count() > 1 ? 2 : 1);
}

Task allreduce(Comm comm, Call call) {
  const Channels channels(*call.parameters);
  const Group& group = comm.group();
  const int deepest = group.most_on_a_node() + (2 * doublings_to_reach(group.node_count()));
  std::vector<Task> tasks;
  for (const Lane& lane : channels.lanes(routes(channels, group))) {
    add_tree_stages(comm, place_of(comm, channels, lane), deepest, channels.part(call.input, lane),
                    channels.part(call.output, lane), channels.chunk_of(lane, call.element_size),
                    channels.exact, tasks);
  }
  return run_kernel(comm, std::move(tasks));
}

double cost(const Problem& problem, const Settings& parameters) {
  const Channels channels(parameters);
  const int rails = std::min(channels.rails, channels.number);
  const Hops hops(problem, tree_protocol(channels, *problem.group, {}), channels.number, rails);
  const int nodes = problem.group->node_count();
  const double here = problem.per_node();
  Hops::Pair path{2 * (here - 1), 0};
  for (int node = 0; node < nodes; ++node) {
    const Ascent way = ascent(0, node, nodes);
    const Hops::Pair through{2 * (here - 1 + (here > 1 ? way.as_first_child : 0)), 2.0 * way.hops};
    if (hops.latency(through) > hops.latency(path)) path = through;
  }
  // A GPU sends both ways along a chain, unless it is at an end.
  const Hops::Pair load{rails == here ? 2 * (here - 1) / here : std::min(2.0, here - 1),
                        network_load(channels.number > channels.rails ? 2 : 1, nodes)};
  const double chunks = std::ceil(problem.bytes() / channels.number / channels.chunk.real());
  return hops.pipeline(path, load, problem.bytes(), std::max(1.0, chunks));
}

Choice choose(const Problem& problem, const Settings& parameters) {
  return Choice::of("nccl-tree", tune(Pattern::tree, problem, parameters).parameters);
}

const Registered<Algorithm> tree{
    {.name = "nccl-tree",
     .help = "NCCL's chains inside nodes and two binary trees between them, in pipelined chunks.",
     .source = "NCCL 2.30",
     .parameters = {&protocol_parameter, &channels_parameter, &rails_parameter, &chunk_parameter,
                    &exact_parameter},
     .methods = {{Collective::allreduce, allreduce, cost}},
     .choose = choose,
     .blind_pick = false,
     .logarithmic = true,
     .gpu_only = true}};

}  // namespace
}  // namespace collsim::nccl::tree_algorithm
