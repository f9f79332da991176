#include "algorithms/nccl/plan.hpp"

#include "algorithms/nccl/installation.hpp"

namespace collsim::nccl {
namespace {

/// The channels take the rails in turn, and across nodes the two trees. An NVLS channel uses every
/// rail.
std::vector<ChannelGroup> channel_groups(const Plan& plan, int nodes) {
  const int rails = plan.pattern == Pattern::nvls ? 1 : plan.rails;
  const int routes = rails * (plan.pattern != Pattern::ring && nodes > 1 ? 2 : 1);
  std::vector<ChannelGroup> groups;
  int first = 0;
  for (int lane = 0; lane < (plan.exact ? plan.channels : std::min(plan.channels, routes));
       ++lane) {
    const int alike = plan.exact ? 1 : static_cast<int>(divide_up(plan.channels - lane, routes));
    groups.push_back({lane, lane % rails, lane % routes / rails, first, alike});
    first += alike;
  }
  return groups;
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
     .help = "Sends every chunk of every channel as a message of its own, which is slow to "
             "simulate.",
     .fallback = "false"}};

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

KernelTransport Plan::transport_of(const Group& ranks, const ChannelGroup& group, int rail) const {
  KernelTransport result = transport;
  result.channels = group.channels;
  result.rail = ranks.world_rank(ranks.ranks_on(0)[head(ranks, 0, rail)]);
  return result;
}

Choice choice_of(Plan plan, const Problem& problem, const Settings& asked) {
  constexpr std::array names{"nccl-tree", "nccl-ring", "nccl-nvls", "nccl-p2p"};
  Choice choice = Choice::of(names[static_cast<int>(plan.pattern)], asked);
  const auto show = [&choice](const Declaration& parameter, Value value) {
    choice.parameters.set(parameter.key, {std::move(value), "nccl"});
  };
  if (plan.pattern != Pattern::send_receive) {
    if (plan.pattern == Pattern::nvls) {
      show(efficiency_parameter, plan.nvls_efficiency);
    } else {
      show(protocol_parameter, std::string(wire_formats[plan.wire].name));
    }
    show(channels_parameter, Count{plan.channels});
    show(rails_parameter, Count{plan.rails});
    show(chunk_parameter, plan.chunk);
  }
  plan.groups = channel_groups(plan, problem.group->node_count());
  plan.transport = transport_on(*problem.machine, plan.pattern, plan.wire);
  choice.decisions = std::make_shared<const Plan>(std::move(plan));
  return choice;
}

Task run_kernel(Comm comm, std::vector<Task> tasks) {
  co_await comm.launch();
  Requests running;
  for (Task& task : tasks) running.add(comm.spawn(std::move(task)));
  co_await running.all();
}

PointToPoint send_receive(const Machine& machine) {
  return {"nccl-p2p", {.kernel = transport_on(machine, Pattern::send_receive, simple)}};
}

}  // namespace collsim::nccl
