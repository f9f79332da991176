#include "algorithms/cost.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "algorithms/span.hpp"

namespace collsim {
namespace {

bool in_host_memory(const Problem& problem) {
  return problem.on_cpu || !problem.machine->host.has_gpus();
}

const Processor& processor_of(const Problem& problem) {
  return problem.on_cpu ? problem.machine->host.cpu : problem.machine->host.device;
}

/// One rank's part of the node's memory bandwidth, where that limits it.
double memory_share(const Problem& problem, int busy) {
  const Rate rate = in_host_memory(problem) ? problem.machine->host.memory_rate : unlimited;
  return rate.bytes_per_second / (busy * problem.concurrent);
}

/// What one message of a burst costs on its way, in seconds.
struct Way {
  int messages;
  double latency;
  double transfer;  ///< while it has the rank's share of the way to itself
  double gap;       ///< the least time between two of them
};

Way way_in_node(const Problem& problem, const Burst& burst) {
  const HostCosts& host = problem.machine->host;
  // A copy through host memory reads each byte and writes it.
  const double link = problem.on_cpu && host.has_gpus() ? host.cpu.rate.bytes_per_second / 2
                                                        : host.node_rate.bytes_per_second;
  const double rate = std::min(link, memory_share(problem, burst.busy) / 2);
  return {burst.in_node, host.node_latency.seconds(), burst.bytes / rate, 0};
}

/// What one of the burst's messages inside the node takes of its receiver's core.
double core_seconds_for(const Problem& problem, const Burst& burst) {
  return in_host_memory(problem) && burst.in_node > 0 ? way_in_node(problem, burst).transfer : 0;
}

int ranks_per_nic(const Machine& machine) {
  return (machine.ranks_per_host + machine.nics - 1) / machine.nics;
}

int nic_sharers(const Problem& problem, const Burst& burst) {
  return std::min(burst.busy * problem.concurrent, ranks_per_nic(*problem.machine));
}

bool meets_fabric(const Problem& problem, const Burst& burst) {
  return problem.counts_fabric && burst.between_nodes > 0 && burst.distance > 0 &&
         problem.group->node_count() > 1;
}

/// The nearest to the burst of the few exchanges that a site is asked about.
Exchange exchange_of(const Problem& problem, const Burst& burst) {
  const int per_host = problem.machine->ranks_per_host;
  const auto in_world = [&problem](int distance) {
    const Group& group = *problem.group;
    return std::abs(group.world_rank(std::min(distance, group.size() - 1)) - group.world_rank(0));
  };
  const int ranks = in_world(burst.distance);
  const auto nodes = static_cast<int>(std::bit_floor(std::max(1U, 4U * ranks / (3U * per_host))));
  const bool in_pairs = burst.in_teams && ranks == nodes * per_host;
  const bool keeps_rail = ranks % per_host == 0 && in_world(burst.stride) % per_host == 0;
  return {nodes, in_pairs, !keeps_rail && problem.machine->nics > 1, burst.spreads && nodes > 1};
}

double fabric_latency(const Problem& problem, const Burst& burst) {
  if (!meets_fabric(problem, burst)) return problem.machine->latency.seconds();
  const Exchange exchange = exchange_of(problem, burst);
  const Crossing& crossing = problem.site->crossing(exchange);
  // Data that goes round a ring takes each hop in turn. Other steps wait for their longest route.
  return burst.distance == 1 && !burst.in_teams ? crossing.mean_latency : crossing.longest_latency;
}

Way way_between_nodes(const Problem& problem, const Burst& burst) {
  const Machine& machine = *problem.machine;
  const HostCosts& host = machine.host;
  const int sharers = nic_sharers(problem, burst);
  const int stripes = std::max(1, machine.nics / machine.ranks_per_host);
  const double rate =
      std::min(machine.rate.bytes_per_second * stripes / sharers / problem.crowding(burst),
               host.pcie_rate.bytes_per_second);
  return {burst.between_nodes, fabric_latency(problem, burst) + host.nic_latency.seconds(),
          burst.bytes / rate, host.nic_gap.seconds() * sharers};
}

}  // namespace

double Problem::block(int blocks) const {
  return (job.element_size * Blocks({0, 0, job.count}, blocks).longest()).real();
}

Problem Problem::part(Collective collective, const Group& among, Count count) const {
  Problem result = *this;
  result.job.collective = collective;
  result.job.count = count;
  result.job.peer_counts = nullptr;
  result.group = &among;
  result.in_place = false;
  return result;
}

Burst Problem::shift(double bytes, int distance, int partners, int stride) const {
  if (group->node_count() == 1 || partners == 0) return {bytes, partners, 0, per_node()};
  int leaving = 0;
  int ahead = 0;
  int behind = 0;
  for (int each = distance; each < distance + (partners * stride); each += stride) {
    leaving += std::clamp(std::min(each, ranks() - each), 1, per_node());
    ahead += each < per_node() ? 1 : 0;
    behind += ranks() - each < per_node() ? 1 : 0;
  }
  // A rank at the edge of a node has the most partners outside.
  const int most_outside = std::max(1, partners - std::min(ahead, behind));
  Burst outside{bytes, partners - most_outside, most_outside,
                std::min(per_node(), (leaving + most_outside - 1) / most_outside)};
  const int first = std::min(distance, ranks() - 1);
  const int last = std::min(distance + ((partners - 1) * stride), ranks() - 1);
  const int middle = (first + last) / 2;
  outside.distance = std::min(middle, ranks() - middle);
  outside.stride = partners > 1 ? stride : 0;
  outside.spreads = last >= 3 * first;
  const Burst inside{bytes, std::max(ahead, behind), 0, per_node()};
  return time(inside) > time(outside) ? inside : outside;
}

Burst Problem::team(double bytes, int radix, int stride) const {
  if (group->node_count() == 1) return {bytes, radix - 1, 0, per_node()};
  // Teams that do not line up with the nodes leave some rank without a neighbour.
  const bool aligned = per_node() % (stride * radix) == 0 ||
                       ((stride * radix) % per_node() == 0 && per_node() % stride == 0);
  const int together = aligned ? std::clamp(per_node() / stride, 1, radix) : 1;
  return {.bytes = bytes,
          .in_node = together - 1,
          .between_nodes = radix - together,
          .busy = per_node(),
          .distance = stride * (radix / 2),
          .in_teams = true,
          .stride = stride,
          .spreads = radix > 2};
}

Burst Problem::fan_out(double bytes, int radix, int stride) const {
  Burst burst = team(bytes, radix, stride);
  burst.busy = std::max(1, per_node() / stride / radix);
  burst.share_of_nodes = std::min(1.0, 1.0 * per_node() / stride / radix);
  return burst;
}

Burst Problem::fan_in(double bytes, int radix, int stride) const {
  Burst burst = fan_out(bytes, radix, stride);
  burst.converging = true;
  return burst;
}

double Problem::crowding(const Burst& burst) const {
  if (!meets_fabric(*this, burst)) return 1;
  const Crossing& crossing = site->crossing(exchange_of(*this, burst));
  const double share_of_nics =
      burst.share_of_nodes *
      std::min(1.0, 1.0 * burst.busy * concurrent *
                        std::max(1.0 / machine->ranks_per_host,
                                 1.0 / (machine->nics * nic_sharers(*this, burst))));
  const int paths =
      burst.between_nodes * (crossing.hashes_connections ? nic_sharers(*this, burst) : 1);
  // Flows fall on links like balls into bins, so the fullest link's excess over the mean goes with
  // the root of their number, while each flow's weight falls with a NIC's paths.
  const double excess =
      (crossing.routed_load - crossing.even_load) * std::sqrt(share_of_nics / paths);
  return std::max({1.0, crossing.lone_load, (crossing.even_load * share_of_nics) + excess});
}

double Problem::time(const Burst& burst) const {
  const double post = machine->host.post.seconds();
  const int trips = burst.bytes > machine->host.rendezvous.real() ? 3 : 1;
  const auto time_on = [&](const Way& way, int posted_before) {
    if (way.messages == 0) return 0.0;
    const double alone = post + (trips * way.latency) + way.transfer;
    const double others = (way.messages - 1) * way.transfer;
    if (burst.converging) return alone + others;
    return alone + std::max({(posted_before * post) + others,
                             (burst.in_node + burst.between_nodes - 1) * post,
                             (way.messages - 1) * way.gap});
  };
  // The nearest peers come first.
  return std::max(time_on(way_in_node(*this, burst), 0),
                  time_on(way_between_nodes(*this, burst), burst.in_node));
}

double Problem::interval(const Burst& burst) const {
  const int posts = burst.converging ? 1 : burst.in_node + burst.between_nodes;
  double longest = posts * machine->host.post.seconds();
  for (const Way& way : {way_in_node(*this, burst), way_between_nodes(*this, burst)}) {
    longest =
        std::max({longest, way.messages * way.transfer, std::min(posts, way.messages) * way.gap});
  }
  return longest;
}

double Problem::pass(double bytes, int sources, int busy) const {
  if (bytes == 0) return 0;
  const Processor& processor = processor_of(*this);
  const double rate =
      std::min(processor.rate.bytes_per_second, memory_share(*this, busy > 0 ? busy : per_node()));
  return (processor.launch + processor.sync).seconds() + ((sources + 1) * bytes / rate);
}

double Problem::pass_interval(double bytes, int sources, int busy) const {
  return bytes == 0 ? 0 : pass(bytes, sources, busy) - processor_of(*this).sync.seconds();
}

double Problem::stall(const Burst& burst, double burst_seconds, double pass_seconds) const {
  const double copying = burst.in_node * core_seconds_for(*this, burst);
  return copying > 0 ? std::max(0.0, copying + pass_seconds - burst_seconds) : 0;
}

double Problem::backlog(const Burst& burst, int segments) const {
  return std::min(core_seconds_for(*this, burst),
                  (segments - 1) * machine->host.node_latency.seconds());
}

double Problem::copies(int number, double bytes) const {
  return pass(bytes, 1) + ((number - 1) * processor_of(*this).launch.seconds());
}

double Problem::memory_time(double traffic) const {
  return traffic / memory_share(*this, 1);
}

double Problem::staging(double bytes) const {
  if (bytes == 0) return 0;
  return machine->host.staging.seconds() + (bytes / machine->host.pcie_rate.bytes_per_second);
}

}  // namespace collsim
