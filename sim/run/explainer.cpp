#include "sim/run/explainer.hpp"

#include <map>

namespace collsim {
namespace {

/// Some of the job's ranks, and the payload a second that the links around them carry each way.
struct Island {
  int ranks = 0;
  double rate = 0;
};

/// How long the links around the islands take for the bytes that any algorithm must send over
/// them, given that switches neither reduce nor multicast. The first island holds the root.
double crossing_seconds(const std::vector<Island>& islands, const Problem& problem) {
  if (islands.size() < 2) return 0;
  const double whole = problem.bytes();
  const double block = (problem.job.element_size * (problem.job.count / problem.ranks())).real();
  const auto bytes_of = [&](const Island& island) {
    const double of_others = block * (problem.ranks() - island.ranks);
    switch (problem.job.collective) {
      case Collective::reduce_scatter:
      case Collective::allgather:
        return of_others;
      case Collective::alltoall:
        return of_others * island.ranks;
      case Collective::gather:
        return &island == islands.data() ? of_others : 0;
      case Collective::permutation:
        return island.ranks == 1 ? whole : 0;
      case Collective::allreduce:
      case Collective::broadcast:
      case Collective::reduce:
        return whole;
      default:
        return 0.0;
    }
  };
  double seconds = 0;
  double all_rates = 0;
  for (const Island& island : islands) {
    seconds = std::max(seconds, bytes_of(island) / island.rate);
    all_rates += island.rate;
  }
  if (problem.job.collective != Collective::allreduce) return seconds;
  // Each element crosses between islands N - 1 times to be summed, and as often to be spread.
  return std::max(seconds, 2 * static_cast<double>(islands.size() - 1) * whole / all_rates);
}

std::vector<Island> hosts_as_islands(const Fabric& fabric, const Group& world,
                                     const std::vector<int>& hosts, double efficiency) {
  std::vector<Island> islands;
  for (int node = 0; node < world.node_count(); ++node) {
    Island& island = islands.emplace_back(static_cast<int>(world.ranks_on(node).size()));
    for (int index = 0; index < fabric.nics_per_host(); ++index) {
      const Link& link = fabric.link(fabric.uplink(fabric.nic(hosts[node], index)));
      island.rate += link.rate.bytes_per_second * efficiency;
    }
  }
  return islands;
}

/// None where a host has NICs on several leaves, because it can then pass data between them.
std::vector<Island> leaves_as_islands(const Fabric& fabric, const Group& world,
                                      const std::vector<int>& hosts, double efficiency) {
  std::vector<Island> islands;
  std::map<NodeId, std::size_t> island_of;
  for (int node = 0; node < world.node_count(); ++node) {
    const NodeId leaf = fabric.leaf_of(fabric.nic(hosts[node], 0));
    for (int index = 1; index < fabric.nics_per_host(); ++index) {
      if (fabric.leaf_of(fabric.nic(hosts[node], index)) != leaf) return {};
    }
    if (island_of.emplace(leaf, islands.size()).second) islands.emplace_back();
    islands[island_of[leaf]].ranks += static_cast<int>(world.ranks_on(node).size());
  }
  for (const Link& link : fabric.links()) {
    if (const auto found = island_of.find(link.from);
        found != island_of.end() && !fabric.is_nic(link.to)) {
      islands[found->second].rate += link.rate.bytes_per_second * efficiency;
    }
  }
  return islands;
}

}  // namespace

Explainer::Explainer(const NetworkContext& context, const Problem& problem,
                     const std::vector<int>& hosts)
    : takes_mean_(problem.job.takes_mean),
      transfers_per_call_(transfers_per_call(problem.job.collective)) {
  const Fabric& fabric = context.fabric->nominal();
  const Group& world = *problem.group;
  const Collective collective = problem.job.collective;
  if (world.node_count() < 2) return;
  const double efficiency = Framing(*context.settings).efficiency();
  Time shortest = Time::never();
  for (const int host : hosts) {
    shortest = std::min(shortest, fabric.link(fabric.uplink(fabric.nic(host, 0))).latency);
  }
  // The last byte still has to cross two host links.
  const double trip = 2 * shortest.seconds();
  const auto by_hosts = hosts_as_islands(fabric, world, hosts, efficiency);
  const auto by_leaves = leaves_as_islands(fabric, world, hosts, efficiency);
  for (const auto& [islands, cause] :
       {std::pair(&by_hosts, "host links"), std::pair(&by_leaves, "the leaves' uplinks")}) {
    const double seconds = crossing_seconds(*islands, problem);
    if (seconds > 0) raise(punctual_, trip + seconds, seconds > trip ? cause : "latency");
  }
  if (collective == Collective::barrier) raise(punctual_, trip, "latency");
  if (collective == Collective::allreduce && problem.job.count > 0) {
    seconds_after_last_ =
        trip + (problem.bytes() / std::ranges::max(by_hosts, {}, &Island::rate).rate);
  }
}

void Explainer::raise(Bound& bound, double seconds, const std::string& cause) {
  if (seconds > bound.seconds) bound = {seconds, cause};
}

void Explainer::add(const CallRecord& call, const CallTimes& times) {
  Bound bound = punctual_;
  if (const Time skew = times.total - times.after_last_arrival; skew > Time{}) {
    raise(bound, skew.seconds() + seconds_after_last_, "the last rank's arrival");
  }
  times_.push_back(times);
  calls_.push_back({call.path.parts(times.total), bound});
}

Explanation Explainer::explanation(std::vector<LinkUse> links) {
  const std::vector<std::size_t> averaged = averaged_calls(times_, takes_mean_);
  const auto count = static_cast<double>(averaged.size()) * transfers_per_call_;
  Explanation result{.bound_by = calls_[averaged.front()].bound.cause, .links = std::move(links)};
  for (const std::size_t index : averaged) {
    const Timed& call = calls_[index];
    result.lower_bound_us += call.bound.seconds * 1e6 / count;
    for (std::size_t part = 0; part < result.parts_us.size(); ++part) {
      result.parts_us[part] += call.parts_us[part] / count;
    }
  }
  return result;
}

}  // namespace collsim
