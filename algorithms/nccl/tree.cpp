// NCCL's tree. A node's GPUs form a chain from the rail's head, and the nodes two binary trees that
// each serve half the channels. A node's first child hangs on its second GPU, to spread the load.

#include <cmath>

#include "algorithms/nccl/hops.hpp"
#include "algorithms/nccl/trees.hpp"
#include "algorithms/nccl/tuning.hpp"

namespace collsim::nccl::tree_algorithm {
namespace {

TreePlace place_of(Comm comm, const Plan& plan, const ChannelGroup& alike) {
  const Group& group = comm.group();
  const int tree = alike.tree;
  const KernelTransport transport = plan.transport_of(group, alike, alike.rail);
  const auto link_to = [&](int node, int index) {
    return Connection{plan.rank_at(group, alike, node, index), alike.lane, transport};
  };
  const auto holder_of = [&](int child, int node) {
    return child == 0 && !plan.has_plain_tree && group.ranks_on(node).size() > 1 ? 1 : 0;
  };
  const int nodes = group.node_count();
  const int node = group.node_of(comm.rank());
  const int index = plan.place_of(group, alike, comm.rank());
  const TreeLinks links = double_binary_tree(tree, node, nodes);

  TreePlace place = place_in_chain(comm, plan, alike);
  if (index == 0 && links.parent != TreeLinks::none) {
    const bool is_first = double_binary_tree(tree, links.parent, nodes).children[0] == node;
    place.to_parent = link_to(links.parent, holder_of(is_first ? 0 : 1, links.parent));
  }
  for (const int child : {0, 1}) {
    if (links.children[child] == TreeLinks::none || index != holder_of(child, node)) continue;
    place.to_children.push_back(link_to(links.children[child], 0));
  }
  place.from_parent = place.to_parent;
  place.from_children = place.to_children;
  return place;
}

Task allreduce(Comm comm, Call call) {
  const Plan& plan = Plan::of(*call.choice);
  const Group& group = comm.group();
  const int deepest = group.most_on_a_node() + (2 * doublings_to_reach(group.node_count()));
  std::vector<Task> tasks;
  for (const ChannelGroup& alike : plan.groups_for(comm)) {
    add_tree_stages(comm, place_of(comm, plan, alike), deepest, plan.part(call.input, alike),
                    plan.part(call.output, alike), plan.chunk_of(alike, call.element_size), tasks);
  }
  return run_kernel(comm, std::move(tasks));
}

double cost(const Problem& problem, const Settings& /*parameters*/) {
  const Plan& plan = Plan::of(*problem.choice);
  const int rails = std::min(plan.rails, plan.channels);
  const Hops hops(problem, plan, rails);
  const int nodes = problem.group->node_count();
  const double here = problem.per_node();
  Hops::Pair path{2 * (here - 1), 0};
  for (int node = 0; node < nodes; ++node) {
    const Ascent way = ascent(0, node, nodes);
    const Hops::Pair through{
        2 * (here - 1 + (here > 1 && !plan.has_plain_tree ? way.as_first_child : 0)),
        2.0 * way.hops};
    if (hops.latency(through) > hops.latency(path)) path = through;
  }
  // A GPU sends both ways along a chain, unless it is at an end.
  const Hops::Pair load{rails == here ? 2 * (here - 1) / here : std::min(2.0, here - 1),
                        network_load(plan.channels > plan.rails ? 2 : 1, nodes)};
  const double chunks = std::ceil(problem.bytes() / plan.channels / plan.chunk.real());
  return hops.pipeline(path, load, problem.bytes(), std::max(1.0, chunks));
}

const Registered<Algorithm> tree{
    {.name = "nccl-tree",
     .help = "NCCL's chains inside nodes and two binary trees between them, in pipelined chunks.",
     .source = "NCCL 2.30",
     .parameters = {&protocol_parameter, &channels_parameter, &rails_parameter, &chunk_parameter,
                    &exact_parameter},
     .methods = {{Collective::allreduce, allreduce, cost}},
     .choose = choose_within<Pattern::tree>,
     .blind_pick = false,
     .logarithmic = true,
     .gpu_only = true,
     .point_to_point = send_receive}};

}  // namespace
}  // namespace collsim::nccl::tree_algorithm
