// NCCL's CollNet. The head of each rail sends its node's sum into the network once, and the
// switches return the total, as SHARP does. Here the first node's head stands for the switches: all
// send to it, and it answers.

#include <cmath>

#include "algorithms/nccl/hops.hpp"
#include "algorithms/nccl/trees.hpp"
#include "algorithms/nccl/tuning.hpp"

namespace collsim::nccl::collnet_algorithm {
namespace {

/// A contribution is charged as a message to the next node. That loads each NIC once in each
/// direction, and each leaf's uplinks with one flow, as the switches' tree does.
void join_switches(TreePlace& place, Comm comm, const Plan& plan, const ChannelGroup& alike,
                   int rail, int lane) {
  const Group& group = comm.group();
  const int nodes = group.node_count();
  const int node = group.node_of(comm.rank());
  const auto head_of = [&](int at) { return group.ranks_on(at)[plan.head(group, at, rail)]; };
  if (comm.rank() != head_of(node)) return;
  KernelTransport up = plan.transport_of(group, alike, rail);
  KernelTransport down = up;
  up.carried_to = group.world_rank(head_of((node + 1) % nodes));
  down.is_switches_answer = true;
  if (node > 0) {
    place.to_parent = {head_of(0), lane, up};
    place.from_parent = {head_of(0), lane, down};
    return;
  }
  for (int other = 1; other < nodes; ++other) {
    place.from_children.push_back({head_of(other), lane, up});
    place.to_children.push_back({head_of(other), lane, down});
  }
}

Task allreduce(Comm comm, Call call) {
  const Plan& plan = Plan::of(*call.choice);
  const bool is_chain = plan.pattern == Pattern::collnet_chain;
  const int slices = is_chain ? 1 : plan.rails;
  const int deepest = 1 + (is_chain ? comm.group().most_on_a_node() : 1);
  std::vector<Task> tasks;
  for (const ChannelGroup& alike : plan.groups_for(comm)) {
    const Blocks input(plan.part(call.input, alike), slices);
    const Blocks output(plan.part(call.output, alike), slices);
    for (int slice = 0; slice < slices; ++slice) {
      TreePlace place =
          is_chain ? place_in_chain(comm, plan, alike) : place_at_head(comm, plan, alike, slice);
      join_switches(place, comm, plan, alike, is_chain ? alike.rail : slice, alike.lane);
      add_tree_stages(comm, place, deepest, input[slice], output[slice],
                      plan.chunk_of(alike, call.element_size), tasks);
    }
  }
  return run_kernel(comm, std::move(tasks));
}

double cost(const Problem& problem, const Settings& /*parameters*/) {
  const Plan& plan = Plan::of(*problem.choice);
  const bool is_chain = plan.pattern == Pattern::collnet_chain;
  const int rails = is_chain ? std::min(plan.rails, plan.channels) : plan.rails;
  const double here = problem.per_node();
  const double across = problem.group->node_count() > 1 ? 1 : 0;
  const double hops_inside = is_chain ? here - 1 : std::min(1.0, here - 1);
  double load = rails == here ? 2 * (here - 1) / here : std::min(2.0, here - 1);
  if (plan.pattern == Pattern::collnet_direct) load = (rails + here - 2) / rails;
  if (plan.pattern == Pattern::collnet_nvls) {
    load = hops_inside * (1 + (1.0 / rails)) / plan.nvls_efficiency;
  }
  const double chunks =
      std::ceil(problem.bytes() / plan.channels / (is_chain ? 1 : rails) / plan.chunk.real());
  return Hops(problem, plan, rails)
      .pipeline({2 * hops_inside, across}, {load, across}, problem.bytes(), std::max(1.0, chunks));
}

constexpr std::array patterns{Pattern::collnet_chain, Pattern::collnet_direct,
                              Pattern::collnet_nvls};

std::optional<std::string> refuse(const Problem& problem, const Settings& parameters) {
  const HostCosts& host = problem.machine->host;
  if (!host.network_reduces) return "nccl-collnet needs switches that reduce: fabric.sharp=true";
  if (parameters.find(inside_parameter) == "nvls" && !host.switch_reduces) {
    return "inside=nvls needs an NVSwitch that reduces: host.nvls=true, as in dgx-h100";
  }
  return std::nullopt;
}

Choice choose(const Problem& problem, const Settings& parameters) {
  const std::optional<std::string> asked = parameters.find(inside_parameter);
  std::optional<Plan> best;
  for (const Pattern pattern : patterns) {
    const bool is_possible =
        pattern != Pattern::collnet_nvls || problem.machine->host.switch_reduces;
    if (asked ? *asked != inside_name(pattern) : !is_possible) continue;
    Plan plan = tune(pattern, problem, parameters);
    if (!best || plan.estimate_us < best->estimate_us) best = std::move(plan);
  }
  return choice_of(std::move(best).value_or(Plan{}), problem, parameters);
}

const Registered<Algorithm> collnet{
    {.name = "nccl-collnet",
     .help = "NCCL's reduction in the network's switches, as with SHARP.",
     .source = "NCCL 2.30",
     .parameters = {&inside_parameter, &channels_parameter, &rails_parameter, &chunk_parameter,
                    &exact_parameter},
     .methods = {{Collective::allreduce, allreduce, cost}},
     .restriction = "Needs switches that reduce (fabric.sharp).",
     .refuse = refuse,
     .choose = choose,
     .blind_pick = false,
     .gpu_only = true,
     .point_to_point = send_receive}};

}  // namespace
}  // namespace collsim::nccl::collnet_algorithm
