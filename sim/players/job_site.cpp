#include "sim/players/job_site.hpp"

#include <cmath>
#include <numeric>
#include <unordered_map>

#include "models/flow/flow_network.hpp"
#include "sim/players/collective_player.hpp"

namespace collsim {
namespace {

/// Enough to fill the links above a leaf or a pod, which the rest of a larger job repeats.
constexpr int most_sending_nics = 1024;
/// A trial costs as much as the run itself, so large jobs go by the formulas alone.
constexpr int fewest_ranks_without_trials = 1024;
/// For all of a job's trials: about half a second.
constexpr double effort_for_trials = 1 << 19;

/// A few partners stand for all those of an exchange that spreads.
int partners_in(const Exchange& exchange) {
  return exchange.spreads ? 3 : 1;
}

/// A pair that reaches beyond the last node gives a number that is no node's.
int partner_of(const Exchange& exchange, int node, int nodes, int which) {
  int distance = exchange.nodes_apart;
  if (exchange.spreads) {
    const int distances = (2 * exchange.nodes_apart) - 1;
    distance = 1 + ((node + (which * distances / partners_in(exchange))) % distances);
  }
  return exchange.in_pairs ? node ^ distance : (node + distance) % nodes;
}

/// The first host of each node stands for the node.
std::vector<int> first_hosts(const Allocation& allocation) {
  std::vector<int> hosts(allocation.world.node_count());
  for (int node = 0; node < std::ssize(hosts); ++node) {
    hosts[node] = allocation.host_of(allocation.world.ranks_on(node).front());
  }
  return hosts;
}

struct EndOfTrial final : Handler {
  void handle(std::uint64_t /*argument*/) override { is_reached = true; }
  bool is_reached = false;
};

}  // namespace

/// Neighbours on the fabric, whatever their order in the job.
const std::vector<int>& JobSite::sending_nodes() {
  if (sending_nodes_.empty()) {
    const std::vector<int> hosts = first_hosts(*allocation_);
    sending_nodes_.resize(hosts.size());
    std::iota(sending_nodes_.begin(), sending_nodes_.end(), 0);
    std::ranges::sort(sending_nodes_, {}, [&hosts](int node) { return hosts[node]; });
    sending_nodes_.resize(std::min<std::size_t>(
        hosts.size(), most_sending_nics / allocation_->links.graph().layout().nics));
  }
  return sending_nodes_;
}

Crossing JobSite::follow_routes(const Exchange& exchange, Router& router) {
  const Fabric& fabric = allocation_->network_context.fabric->nominal();
  const std::vector<int> hosts = first_hosts(*allocation_);
  const int nodes = static_cast<int>(hosts.size());
  const int nics = fabric.nics_per_host();
  const double nic_rate = allocation_->machine.rate.bytes_per_second /
                          Framing(*allocation_->network_context.settings).efficiency();
  Crossing crossing{.hashes_connections = router.routing() == Routing::ecmp};
  std::unordered_map<int, double> loads;
  Route route;
  int routes = 0;
  const auto follow = [&](NicId source, NicId destination) {
    router.find_route(source, destination, 0, route);
    ++routes;
    crossing.mean_latency += (route.latency.seconds() - crossing.mean_latency) / routes;
    crossing.longest_latency = std::max(crossing.longest_latency, route.latency.seconds());
    for (const auto [index, share] : route.hops) {
      const Resource& resource = router.resources()[index];
      const double load = share * nic_rate / resource.rate.bytes_per_second / partners_in(exchange);
      crossing.lone_load = std::max(crossing.lone_load, load);
      if (fabric.link(resource.example).tier == 0) continue;
      crossing.routed_load = std::max(crossing.routed_load, loads[index] += load);
    }
  };
  for (const int node : sending_nodes()) {
    for (int which = 0; which < partners_in(exchange); ++which) {
      const int partner = partner_of(exchange, node, nodes, which);
      if (partner >= nodes || partner == node) continue;
      for (int nic = 0; nic < nics; ++nic) {
        follow(fabric.nic(hosts[node], nic),
               fabric.nic(hosts[partner], exchange.changes_rail ? (nic + 1) % nics : nic));
      }
    }
  }
  return crossing;
}

const Crossing& JobSite::crossing(const Exchange& exchange) {
  const auto [entry, is_new] = crossings_.try_emplace(exchange);
  Crossing& crossing = entry->second;
  if (!is_new) return crossing;
  const NetworkContext& context = allocation_->network_context;
  crossing = follow_routes(exchange, context.fabric->router());
  crossing.even_load = crossing.routed_load;
  if (has_one_path(context.fabric->router().routing()) && crossing.routed_load > 0) {
    crossing.even_load =
        std::min(crossing.routed_load,
                 follow_routes(exchange, context.fabric->spraying_router()).routed_load);
  }
  // See Problem::crowding: the excess over an even load falls with the root of a NIC's paths.
  const double queue_pairs = crossing.hashes_connections ? allocation_->host.queue_pairs : 1;
  crossing.routed_load = crossing.even_load + ((crossing.routed_load - crossing.even_load) *
                                               std::sqrt(partners_in(exchange) / queue_pairs));
  return crossing;
}

std::optional<double> JobSite::trial(const Choice& choice, const Problem& problem, double effort,
                                     double limit) {
  const Allocation& job = *allocation_;
  NetworkContext context = job.network_context;
  // Setting up a network model takes about as long for ten links as a message does.
  effort += static_cast<double>(context.fabric->nominal().links().size()) / 10;
  // A part of the job shares its links with the other parts, which a trial would leave out.
  if (problem.group != &job.world || problem.on_cpu ||
      problem.ranks() >= fewest_ranks_without_trials || effort_spent_ + effort > effort_for_trials)
    return std::nullopt;
  effort_spent_ += effort;

  Scheduler scheduler;
  context.scheduler = &scheduler;
  context.parties = nullptr;
  FlowNetwork network(context);
  Allocation copy(context, network, job.host, job.hosts, problem.ranks(), nullptr);
  CollectivePlayer player(copy, problem.job, choice);
  EndOfTrial end;
  player.begin_call(std::vector<Time>(problem.ranks()), {}, end);
  scheduler.run_until(limit < Time{Time::limit_ps}.seconds() ? Time::from_seconds(limit)
                                                             : Time::never());
  if (!end.is_reached || player.log.record.abort_reason) return INFINITY;
  player.check_finished();
  return std::ranges::max(player.log.record.exits).seconds();
}

}  // namespace collsim
