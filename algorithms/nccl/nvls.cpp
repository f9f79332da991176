// NCCL's NVLS, and NVLSTree across nodes. Each head GPU has the NVSwitch reduce one slice for it,
// and multicast the result. Here those are messages to and from the head.

#include <cmath>

#include "algorithms/nccl/hops.hpp"
#include "algorithms/nccl/trees.hpp"
#include "algorithms/nccl/tuning.hpp"

namespace collsim::nccl::nvls_algorithm {
namespace {

TreePlace place_of(Comm comm, const Plan& plan, const ChannelGroup& alike, int rail) {
  const Group& group = comm.group();
  const int node = group.node_of(comm.rank());
  const auto head_of = [&](int at) { return group.ranks_on(at)[plan.head(group, at, rail)]; };
  TreePlace place = place_at_head(comm, plan, alike, rail);
  if (comm.rank() != head_of(node)) return place;

  const KernelTransport plain = plan.transport_of(group, alike, rail);
  const int up = 2 * alike.lane;
  const int down = up + 1;
  const TreeLinks links = double_binary_tree(alike.tree, node, group.node_count());
  if (links.parent != TreeLinks::none) {
    place.to_parent = {head_of(links.parent), up, plain};
    place.from_parent = {head_of(links.parent), down, plain};
  }
  for (const int child : links.children) {
    if (child == TreeLinks::none) continue;
    place.from_children.push_back({head_of(child), up, plain});
    place.to_children.push_back({head_of(child), down, plain});
  }
  return place;
}

Task allreduce(Comm comm, Call call) {
  const Plan& plan = Plan::of(*call.choice);
  const int nodes = comm.group().node_count();
  std::vector<Task> tasks;
  for (const ChannelGroup& alike : plan.groups_for(comm)) {
    const Blocks input(plan.part(call.input, alike), plan.rails);
    const Blocks output(plan.part(call.output, alike), plan.rails);
    for (int rail = 0; rail < plan.rails; ++rail) {
      add_tree_stages(comm, place_of(comm, plan, alike, rail), doublings_to_reach(nodes) + 1,
                      input[rail], output[rail], plan.chunk_of(alike, call.element_size), tasks);
    }
  }
  return run_kernel(comm, std::move(tasks));
}

double cost(const Problem& problem, const Settings& /*parameters*/) {
  const Plan& plan = Plan::of(*problem.choice);
  const Hops hops(problem, plan, plan.rails);
  const int nodes = problem.group->node_count();
  const double inside = problem.per_node() > 1 ? 1 : 0;
  int depth = 0;
  for (int node = 0; node < nodes; ++node) depth = std::max(depth, ascent(0, node, nodes).hops);
  // A GPU sends its whole vector to be reduced and, as a head, one slice to be multicast.
  const double own_slice = 1.0 / plan.rails;
  const Hops::Pair load{inside * (1 + own_slice) / plan.nvls_efficiency,
                        network_load(std::min(2, plan.channels), nodes)};
  const double chunks = std::ceil(problem.bytes() / plan.channels / plan.rails / plan.chunk.real());
  return hops.pipeline({2 * inside, 2.0 * depth}, load, problem.bytes(), std::max(1.0, chunks));
}

std::optional<std::string> refuse(const Problem& problem, const Settings& /*parameters*/) {
  if (problem.machine->host.switch_reduces) return std::nullopt;
  return "nccl-nvls needs an NVSwitch that reduces: host.nvls=true, as in dgx-h100";
}

const Registered<Algorithm> nvls{
    {.name = "nccl-nvls",
     .help = "NCCL's reduction and multicast in the NVSwitch, with two binary trees between nodes.",
     .source = "NCCL 2.30",
     .parameters = {&channels_parameter, &rails_parameter, &chunk_parameter, &efficiency_parameter,
                    &exact_parameter},
     .methods = {{Collective::allreduce, allreduce, cost}},
     .restriction = "Needs an NVSwitch that reduces (host.nvls).",
     .refuse = refuse,
     .choose = choose_within<Pattern::nvls>,
     .blind_pick = false,
     .logarithmic = true,
     .gpu_only = true,
     .point_to_point = send_receive}};

}  // namespace
}  // namespace collsim::nccl::nvls_algorithm
