#include "algorithms/nccl/hops.hpp"

#include "algorithms/nccl/installation.hpp"

namespace collsim::nccl {

double network_rate(const Problem& problem, int rails, double crowding) {
  const Machine& machine = *problem.machine;
  const int stripes = std::max(1, machine.nics / machine.ranks_per_host);
  const double nics = std::min<double>(rails * stripes, 1.0 * machine.nics / problem.concurrent);
  return std::min(machine.rate.bytes_per_second * nics / crowding,
                  machine.host.pcie_rate.bytes_per_second * rails);
}

Hops::Hops(const Problem& problem, const Plan& plan, int rails)
    : launch_((problem.machine->host.device.launch + problem.machine->host.device.sync).seconds()) {
  const Machine& machine = *problem.machine;
  const HostCosts& host = machine.host;
  const KernelTransport kernel = transport_on(machine, plan);
  const int channels = plan.channels;
  kernel_seconds_per_byte_ = 1 / (kernel.channel_rate.bytes_per_second * channels);
  before_nic_per_byte_ = kernel_seconds_per_byte_ / kernel.channels_at_nic;
  cut_through_bytes_ = kernel.cut_through.real() * channels;
  latency_ = {kernel.peer_latency.seconds(),
              machine.latency.seconds() + kernel.proxy_latency.seconds()};
  if (plan.exit == Exit::relayed) latency_.between_nodes += kernel.relay_latency.seconds();
  proxy_ = kernel.proxy_step.seconds() *
           static_cast<double>(has_heads(plan.pattern) ? channels : divide_up(channels, rails));
  behind_others_ = proxy_ - kernel.proxy_step.seconds();
  double link = host.node_rate.bytes_per_second;
  if (!host.has_gpus()) {
    link = std::min(link, host.memory_rate.bytes_per_second / 2 / problem.per_node());
  }
  if (host.pairwise_links && problem.per_node() > 1) {
    const int routes = std::min(channels, plan.orders > 1 ? plan.orders / 2 : rails);
    link *= 1.0 * std::min(routes, problem.per_node() - 1) / (machine.ranks_per_host - 1);
  }
  // Rings, and most of a tree's edges, join neighbouring nodes along their rails.
  const double crowding = problem.crowding({.between_nodes = std::max(1, channels / rails),
                                            .busy = rails,
                                            .distance = problem.per_node()});
  const double network = network_rate(problem, rails, crowding);
  seconds_per_byte_ = {1 / (link * kernel.payload_share), 1 / (network * kernel.payload_share)};
}

double Hops::latency(Pair path) const {
  return (path.in_node * latency_.in_node) + (path.between_nodes * latency_.between_nodes);
}

double Hops::longest_latency(Pair path) const {
  return std::max(path.in_node > 0 ? latency_.in_node : 0,
                  path.between_nodes > 0 ? latency_.between_nodes : 0);
}

double Hops::transfer(Pair path, Pair load, double bytes) const {
  const double whole = slowest({load.in_node, 0}, bytes);
  const double head = std::max(bytes * load.in_node * seconds_per_byte_.in_node,
                               std::min(bytes, cut_through_bytes_) * kernel_seconds_per_byte_);
  // Only the last hop in a node waits for the tail, but a NIC waits for all that its kernel writes.
  const double crossing =
      bytes *
      std::max(kernel_seconds_per_byte_,
               before_nic_per_byte_ + (load.between_nodes * seconds_per_byte_.between_nodes));
  return (path.in_node * head) + (path.in_node > 0 ? whole - head : 0) +
         (path.between_nodes * std::max(crossing, behind_others_));
}

double Hops::slowest(Pair load, double bytes) const {
  return bytes *
         std::max({load.in_node * seconds_per_byte_.in_node,
                   load.between_nodes * seconds_per_byte_.between_nodes, kernel_seconds_per_byte_});
}

double Hops::pipeline(Pair path, Pair load, double bytes, double chunks) const {
  const double chunk = bytes / chunks;
  const double service =
      std::max(slowest(load, chunk), chunks > 1 ? load.between_nodes * proxy_ : 0);
  const double interval = std::max(service, (longest_latency(path) + service) / slots_in_flight);
  // The first chunk has the links to itself.
  const Pair alone{std::min(1.0, load.in_node), std::min(1.0, load.between_nodes)};
  return launch_ + latency(path) +
         std::max(transfer(path, alone, chunk) + ((chunks - 1) * interval), chunks * service);
}

}  // namespace collsim::nccl
