#include "sim/importers/training/fabric_load.hpp"

#include "algorithms/peer_counts.hpp"
#include "models/network.hpp"

namespace collsim::training {
namespace {

/// Of a rank, on average.
double bytes_of(const JobGraph::Call& call, const JobGraph::Operation& operation) {
  if (!call.peer_counts) return (operation.element_size * call.count).real();
  Count sum = 0;
  for (int rank = 0; rank < call.peer_counts->ranks(); ++rank)
    sum += call.peer_counts->sent_by(rank);
  return (operation.element_size * sum).real() / call.peer_counts->ranks();
}

}  // namespace

FabricLoad::FabricLoad(const Settings& settings, LiveFabric& fabric, const HostSpec& host,
                       std::vector<std::vector<int>> placements)
    : fabric_(&fabric),
      host_(&host),
      placements_(std::move(placements)),
      efficiency_(Framing(settings).efficiency()),
      bytes_(fabric.present_router().resources().size()) {}

FabricLoad::Pattern FabricLoad::pattern_of(const JobGraph::Operation& operation) {
  if (operation.is_one_way) return Pattern::one_way;
  if (operation.collective == Collective::alltoall) return Pattern::alltoall;
  return operation.collective == Collective::allreduce ? Pattern::allreduce : Pattern::gather;
}

std::vector<FabricLoad::Members> FabricLoad::nodes_of(Members group) const {
  const auto domain_of = [this](int rank) {
    return hosts_[rank / host_->ranks] / host_->hosts_per_domain;
  };
  std::vector<Members> nodes;
  while (!group.empty()) {
    std::size_t size = 1;
    while (size < group.size() && domain_of(group[size]) == domain_of(group[0])) ++size;
    nodes.push_back(group.first(size));
    group = group.subspan(size);
  }
  return nodes;
}

void FabricLoad::add_flow(int sender, int receiver, int senders, double bytes) {
  const Fabric& fabric = fabric_->nominal();
  Router& router = fabric_->present_router();
  const int seat = receiver % host_->ranks;
  const int first_nic = seat * fabric.nics_per_host() / host_->ranks;
  const int nics = std::max(1, fabric.nics_per_host() / host_->ranks);
  // The simulation draws other hashes. More connections than most calls have on a NIC keep this
  // draw from being the unluckier one.
  const int connections =
      router.routing() == Routing::ecmp ? std::max(2, 8 / senders) * host_->queue_pairs : 1;
  for (int path = 0; path < nics * connections; ++path) {
    const int nic = first_nic + (path % nics);
    router.find_route(fabric.nic(hosts_[sender / host_->ranks], nic),
                      fabric.nic(hosts_[receiver / host_->ranks], nic),
                      (path * host_->ranks) + seat, route_);
    for (const auto [resource, share] : route_.hops) {
      if (bytes_[resource] == 0) loaded_.push_back(resource);
      bytes_[resource] += bytes * share / (nics * connections);
    }
  }
}

void FabricLoad::add_group(Pattern pattern, Members group) {
  std::vector<Members> nodes = nodes_of(group);
  if (nodes.size() == 1) return;
  if (pattern == Pattern::one_way) {
    // Replicas drift apart until their handovers take turns, and each then waits for half of them.
    add_flow(group.front(), group.back(), 1, 0.5);
    return;
  }
  const auto ranks = static_cast<double>(group.size());
  double around = 1 - (1 / ranks);
  // An allreduce may reduce inside each node first.
  if (pattern == Pattern::allreduce) around = 2 - (2 / static_cast<double>(nodes.size()));
  // A switch that reduces passes on one vector for all the hosts below it, whatever their ranks.
  if (host_->costs.network_reduces) {
    around = std::min(around, 1.0);
    std::ranges::sort(nodes, {}, [this](Members node) { return hosts_[node[0] / host_->ranks]; });
  }
  const int senders = pattern == Pattern::alltoall ? static_cast<int>(nodes.size()) - 1 : 1;
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    for (int back = 1; back <= senders; ++back) {
      const Members from = nodes[(node + nodes.size() - back) % nodes.size()];
      const double bytes = pattern == Pattern::alltoall
                               ? static_cast<double>(from.size()) / ranks
                               : around / static_cast<double>(nodes[node].size());
      for (const int receiver : nodes[node]) add_flow(from.back(), receiver, senders, bytes);
    }
  }
}

double FabricLoad::take_busiest() {
  double most = 0;
  for (const int resource : std::exchange(loaded_, {})) {
    const double bytes = std::exchange(bytes_[resource], 0);
    const Link& link =
        fabric_->nominal().link(fabric_->present_router().resources()[resource].example);
    const Rate rate = fabric_->capacity(resource);
    // An algorithm's own formula knows better what it asks of a healthy NIC, and no route says
    // which links between switches a detour takes.
    const bool counts = link.tier > 0 ? !fabric_->router().takes_detours() : rate < link.rate;
    if (counts && rate > Rate{})
      most = std::max(most, bytes / (rate.bytes_per_second * efficiency_));
  }
  return most;
}

double FabricLoad::seconds(const JobGraph& graph, const JobGraph::Call& call, int first_rank) {
  const JobGraph::Operation& operation = graph.operations[call.operation];
  const std::vector<int>& own = operation.groups[operation.group_of[first_rank]];
  const Pattern pattern = pattern_of(operation);
  // Only the receiver waits.
  if (pattern == Pattern::one_way && own.back() != first_rank) return 0;
  const int ranks = graph.role_of(first_rank).ranks;
  const auto [known, is_new] = seconds_per_byte_.try_emplace(
      {pattern, own.size(), own.back() - own.front(), first_rank, ranks});
  if (!is_new) return known->second * bytes_of(call, operation);
  for (const std::vector<int>& hosts : placements_) {
    hosts_ = hosts;
    // A group counts at its last member, which in a pair is the receiver.
    for (int rank = first_rank; rank < first_rank + ranks; ++rank) {
      const std::vector<int>& group = operation.groups[operation.group_of[rank]];
      if (group.back() == rank) add_group(pattern, group);
    }
    known->second += take_busiest() / static_cast<double>(placements_.size());
  }
  return known->second * bytes_of(call, operation);
}

}  // namespace collsim::training
