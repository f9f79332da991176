// The rules are those of NCCL's paths.cc, init.cc and enqueue.cc.

#include "algorithms/nccl/send_plan.hpp"

#include <bit>
#include <cmath>
#include <numeric>

#include "algorithms/nccl/installation.hpp"
#include "algorithms/nccl/search.hpp"

namespace collsim::nccl {
namespace send_rules {
namespace {

constexpr int rounds_in_batch = 8;

int power_of_two_from(Count number) {
  return static_cast<int>(std::bit_ceil(static_cast<std::uint64_t>(number)));
}

int network_peer_channels(const Problem& problem, const Rules& rules, const Search& search,
                          int channels) {
  const int nics = std::max(1, problem.machine->nics / problem.machine->ranks_per_host);
  switch (rules.network_peer_channels) {
    case Rules::NetworkPeer::one:
      return 1;
    case Rules::NetworkPeer::two:
      return 2;
    case Rules::NetworkPeer::by_nics:
      return std::max(nics, problem.ranks() > 2 * channels ? 1 : 2);
    default:
      break;
  }
  constexpr double channel_rate = 14;
  int number = power_of_two_from(
      std::max<Count>(nics, std::llround(std::min(1e3, std::ceil(search.nic / channel_rate)))));
  while (number > 1 && number * divide_up(problem.ranks(), rounds_in_batch) > channels) number /= 2;
  return number;
}

int group_size_of(const Group& group) {
  if (group.node_count() == 1) return group.size();
  int size = rounds_in_batch;
  for (int node = 0; node < group.node_count(); ++node) {
    size = std::gcd(size, static_cast<int>(group.ranks_on(node).size()));
  }
  return size;
}

}  // namespace
}  // namespace send_rules

SendPlan::SendPlan(const Problem& problem)
    : spans_nodes(problem.group->node_count() > 1),
      has_ll(is_enabled(*problem.machine, ll)),
      group_size(send_rules::group_size_of(*problem.group)),
      ranks_per_host(problem.machine->ranks_per_host) {
  using send_rules::power_of_two_from;
  const Machine& machine = *problem.machine;
  const Setup setup(machine);
  const Rules rules(setup, machine.host.generation);
  const Search search(problem, setup, rules);
  channels = power_of_two_from(setup.p2p_channels.value_or(search.running));

  const double to_one_peer =
      search.link / (machine.host.pairwise_links ? std::max(1, problem.per_node() - 1) : 1);
  const int links = static_cast<int>((to_one_peer / rules.generation.one_link) + 1e-6);
  most = problem.per_node() == 1 ? channels : 2 * (setup.nvlink ? std::max(1, links) : 1);
  if (spans_nodes) {
    most = std::min(most, send_rules::network_peer_channels(problem, rules, search, channels));
  }
  most = std::min(channels, power_of_two_from(setup.channels_per_peer.value_or(most)));
  fewest = most;
  while (fewest > 1 && Count{fewest} * problem.ranks() > channels) fewest /= 2;

  const bool has_few_gpus =
      setup.cpu == Cpu::arm && machine.host.generation == GpuGeneration::blackwell;
  chunk = spans_nodes ? setup.network_send_chunk.value_or(Bytes{(has_few_gpus ? 256 : 128) << 10})
                      : Bytes{(setup.nvlink ? 512 : 128) << 10};
  chunk = std::min(chunk, Bytes{setup.buffer.count / 8});

  const Collective collective = problem.job.collective;
  if (collective == Collective::alltoall || collective == Collective::gather) {
    const Bytes block{std::llround(problem.block(problem.ranks()))};
    sets = channels / power_of_two_from(channels_for(block));
    batch = spans_nodes ? group_size
                        : std::min(send_rules::rounds_in_batch,
                                   static_cast<int>(divide_up(problem.ranks(), sets)));
    sets = std::min(sets, static_cast<int>(divide_up(problem.ranks(), batch)));
  }
  if (setup.cross_nic == CrossNic::never) route = Route::receivers_rail;
  if (setup.pxn) route = Route::relayed;
  for (const Way way : {peer_ll, peer, network}) by_way_[way] = one_channel(machine, way);
}

const SendPlan& SendPlan::of(const Choice& choice) {
  if (!choice.decisions) throw RunError(choice.text() + " is used before Choice::resolve");
  return static_cast<const SendPlan&>(*choice.decisions);
}

int SendPlan::channels_for(Bytes message) const {
  const Count shortest = chunk.count / (spans_nodes ? 2 : 8);
  const Count longest = chunk.count * (spans_nodes ? 1 : 32);
  int number = static_cast<int>(std::clamp<Count>(divide_up(message.count, shortest), 1, fewest));
  while (divide_up(message.count, number) > longest && 2 * number <= most) number *= 2;
  return number;
}

KernelTransport SendPlan::one_channel(const Machine& machine, Way way) {
  Plan plan;
  plan.pattern = way == network ? Pattern::network_send : Pattern::peer_send;
  plan.wire = way == peer_ll ? ll : simple;
  return transport_on(machine, plan);
}

SendPlan::Way SendPlan::way_of(Bytes message, bool is_remote) const {
  if (is_remote) return network;
  constexpr Count longest_ll = 16 << 10;
  return has_ll && message.count <= longest_ll * channels_for(message) ? peer_ll : peer;
}

KernelTransport SendPlan::spread(KernelTransport transport, Bytes message, Way way) const {
  transport.channels = channels_for(message);
  if (way != peer_ll) transport.channel_buffer = chunk * slots_of_connection;
  transport.channel_rate = transport.channel_rate * (1.0 / batch);
  if (way != network) return transport;
  const int parts = message < chunk ? 4 : 2;
  transport.piece = {chunk.count / (message.count < 8 * chunk.count ? parts : 1)};
  // The peers of a batch divide 16 slots, and half of a peer's are on the way.
  transport.pieces_in_flight = std::clamp(8 / batch, 1, slots_in_flight);
  return transport;
}

KernelTransport SendPlan::transport(const Machine& machine, Bytes message, bool is_remote) const {
  const Way way = way_of(message, is_remote);
  return spread(one_channel(machine, way), message, way);
}

KernelTransport SendPlan::transport(Bytes message, bool is_remote) const {
  const Way way = way_of(message, is_remote);
  return spread(by_way_[way], message, way);
}

PointToPoint send_receive(const Problem& problem) {
  return {
      "nccl-p2p",
      {.kernel = SendPlan(problem).transport(problem.job.size(), problem.group->node_count() > 1)}};
}

}  // namespace collsim::nccl
