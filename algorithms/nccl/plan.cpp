#include "algorithms/nccl/plan.hpp"

#include "algorithms/nccl/installation.hpp"

namespace collsim::nccl {
namespace {

/// The channels take the rails in turn, and across nodes the two trees. An NVLS channel uses every
/// rail.
std::vector<ChannelGroup> channel_groups(const Plan& plan, const Group& ranks, bool merged) {
  const int nodes = ranks.node_count();
  const int rails = has_heads(plan.pattern) ? 1 : plan.rails;
  const bool has_trees =
      (plan.pattern == Pattern::tree || plan.pattern == Pattern::nvls) && nodes > 1;
  const int routes = plan.orders > 1 ? plan.orders : rails * (has_trees ? 2 : 1);
  // Channels stay in step only in groups of one size, as each group gets the same share of a link.
  // At a NIC they drift apart, which matters unless they are two and few hops cross the network,
  // and always in a chain, which nothing brings back into step.
  // Those that a switch serves count as in step.
  const int on_route = plan.channels % routes == 0 ? plan.channels / routes : 1;
  const bool hardly_drift =
      nodes == 1 || (on_route <= 2 && ranks.fewest_on_a_node() >= 8 && !plan.is_chain);
  const bool in_step = has_heads(plan.pattern) || (merged && hardly_drift);
  const int alike = in_step ? on_route : 1;
  std::vector<ChannelGroup> groups;
  for (int lane = 0; lane * alike < plan.channels; ++lane) {
    groups.push_back({lane, lane % rails, has_trees ? lane % routes / rails : 0, lane * alike,
                      alike, lane % plan.orders});
  }
  return groups;
}

/// 0, 1, -1, 2, -2 and so on. No two of its steps have the same length, so its rotations use all
/// pairs alike.
int zigzag(int place) {
  return (place + 1) / 2 * (place % 2 == 1 ? 1 : -1);
}

}  // namespace

const Parameter<std::string> protocol_parameter{
    {.key = "protocol",
     .kind = Kind::name,
     .help = "As NCCL_PROTO.",
     .when_absent = "NCCL's choice",
     .options = fixed_options({{"ll", "A flag with every 4 bytes."},
                               {"ll128", "A flag with every 120 bytes."},
                               {"simple", "A memory fence and a flag with every slice."}})}};
const Parameter<std::int64_t> channels_parameter{
    {.key = "channels",
     .kind = Kind::integer,
     .help = "Thread blocks, each with a share of the vector and connections of its own.",
     .when_absent = "NCCL's choice",
     .min = "1",
     .max = "64"}};
const Parameter<std::int64_t> rails_parameter{
    {.key = "rails",
     .kind = Kind::integer,
     .help = "The ranks of a node whose NICs the channels take in turn.",
     .when_absent = "one for each NIC",
     .min = "1",
     .max = "32"}};
const Parameter<Bytes> chunk_parameter{{.key = "chunk",
                                        .kind = Kind::size,
                                        .help = "What a channel moves in one step.",
                                        .when_absent = "NCCL's choice",
                                        .min = "1B",
                                        .max = "1GiB"}};
const Parameter<bool> exact_parameter{
    {.key = "exact",
     .kind = Kind::flag,
     .help = "As the scenario's `exact`, for the calls of this algorithm.",
     .fallback = "false"}};

const Parameter<std::string> inside_parameter{
    {.key = "inside",
     .kind = Kind::name,
     .help = "How a node's GPUs form their sum.",
     .when_absent = "NCCL's choice",
     .options = fixed_options({{"chain", "Along a chain, as NCCL_ALGO=CollnetChain."},
                               {"direct", "Each sends a slice to each head, as CollnetDirect."},
                               {"nvls", "In the NVSwitch, as NVLS."}})}};

const Parameter<double> efficiency_parameter{
    {.key = "efficiency",
     .kind = Kind::share,
     .help = "The share of NVLink's rate that the switch's reductions and multicasts reach.",
     .when_absent = "NCCL's figure for the GPU",
     .min = "0.01",
     .max = "1"}};

const Plan& Plan::of(const Choice& choice) {
  if (!choice.decisions) throw RunError(choice.text() + " is used before Choice::resolve");
  return static_cast<const Plan&>(*choice.decisions);
}

int Plan::rank_at(const Group& ranks, const ChannelGroup& group, int node, int place) const {
  const std::vector<int>& here = ranks.ranks_on(node);
  const auto size = static_cast<int>(here.size());
  if (orders > 1) {
    // The first GPU closes a zigzag through the others, which runs forwards or backwards.
    if (place == 0) return here[0];
    const int along = group.order < size - 1 ? place - 1 : size - 1 - place;
    return here[1 + wrap(group.order + zigzag(along), size - 1)];
  }
  if (exit == Exit::own_nic_swapped && node % 2 == 1) place = size - 1 - place;
  return here[wrap(head(ranks, node, group.rail) + (is_pairwise ? zigzag(place) : place), size)];
}

int Plan::place_of(const Group& ranks, const ChannelGroup& group, int rank) const {
  const int node = ranks.node_of(rank);
  int place = 0;
  while (rank_at(ranks, group, node, place) != rank) ++place;
  return place;
}

KernelTransport Plan::transport_of(const Group& ranks, const ChannelGroup& group, int rail) const {
  KernelTransport result = transport;
  result.channels = result.lanes = group.channels;
  if (exit == Exit::own_nic || exit == Exit::own_nic_swapped) return result;
  result.rail = ranks.world_rank(ranks.ranks_on(0)[head(ranks, 0, rail)]);
  result.relays = exit == Exit::relayed;
  return result;
}

std::string_view inside_name(Pattern pattern) {
  if (pattern == Pattern::collnet_chain) return "chain";
  return pattern == Pattern::collnet_direct ? "direct" : "nvls";
}

Choice choice_of(Plan plan, const Problem& problem, const Settings& asked) {
  constexpr std::array names{"nccl-tree",    "nccl-ring",    "nccl-nvls",   "nccl-pat",
                             "nccl-collnet", "nccl-collnet", "nccl-collnet"};
  Choice choice = Choice::of(names[static_cast<int>(plan.pattern)], asked);
  const auto show = [&choice](const Declaration& parameter, Value value) {
    choice.parameters.set(parameter.key, {std::move(value), "nccl"});
  };
  if (plan.pattern == Pattern::ring || plan.pattern == Pattern::tree) {
    show(protocol_parameter, std::string(wire_formats[plan.wire].name));
  } else {
    choice.parameters.erase(protocol_parameter.key);
  }
  if (plan.pattern == Pattern::nvls) show(efficiency_parameter, plan.nvls_efficiency);
  if (plan.pattern >= Pattern::collnet_chain) {
    show(inside_parameter, std::string(inside_name(plan.pattern)));
  }
  show(channels_parameter, Count{plan.channels});
  if (plan.pattern != Pattern::pat) show(rails_parameter, Count{plan.rails});
  show(chunk_parameter, plan.chunk);
  plan.block = {divide_up(problem.job.size().count, Count{problem.ranks()} * plan.channels)};
  plan.exact = choice.is_exact();
  // Inside a node a tree is a chain. With one message for all its channels, a short call is up
  // to 5% too slow, and the whole call is cheap to simulate.
  const bool is_chain_in_node = plan.pattern == Pattern::tree && problem.group->node_count() == 1;
  plan.groups = channel_groups(plan, *problem.group, !is_chain_in_node);
  plan.single_channels = channel_groups(plan, *problem.group, false);
  plan.transport = transport_on(*problem.machine, plan);
  choice.decisions = std::make_shared<const Plan>(std::move(plan));
  return choice;
}

Task run_kernel(Comm comm, std::vector<Task> tasks) {
  co_await comm.launch();
  Requests running;
  for (Task& task : tasks) running.add(comm.spawn(std::move(task)));
  co_await running.all();
}

}  // namespace collsim::nccl
