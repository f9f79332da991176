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
/// them, given that switches reduce and multicast only an allreduce. The first island holds the
/// root.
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
  if (problem.job.collective != Collective::allreduce || problem.machine->host.network_reduces)
    return seconds;
  // Each element crosses between islands N - 1 times to be summed, and as often to be spread.
  return std::max(seconds, 2 * static_cast<double>(islands.size() - 1) * whole / all_rates);
}

int ranks_on_host(const Allocation& job, int index) {
  return std::min(job.host.ranks, job.world.size() - (index * job.host.ranks));
}

/// An NVLink domain is one host unless the scenario says otherwise.
std::vector<Island> domains_as_islands(const Fabric& fabric, const Allocation& job,
                                       double efficiency) {
  std::vector<Island> islands;
  std::map<int, std::size_t> island_of;
  for (int index = 0; index < std::ssize(job.hosts); ++index) {
    const int domain = job.links.graph().layout().domain_of(job.hosts[index]);
    if (island_of.emplace(domain, islands.size()).second) islands.emplace_back();
    Island& island = islands[island_of[domain]];
    island.ranks += ranks_on_host(job, index);
    for (int nic = 0; nic < fabric.nics_per_host(); ++nic) {
      const Link& link = fabric.link(fabric.uplink(fabric.nic(job.hosts[index], nic)));
      island.rate += link.rate.bytes_per_second * efficiency;
    }
  }
  return islands;
}

/// None where NVLink can pass data between leaves: in a host with NICs on several, or between
/// hosts.
std::vector<Island> leaves_as_islands(const Fabric& fabric, const Allocation& job,
                                      double efficiency) {
  if (job.host.hosts_per_domain > 1) return {};
  std::vector<Island> islands;
  std::map<VertexId, std::size_t> island_of;
  for (int index = 0; index < std::ssize(job.hosts); ++index) {
    const VertexId leaf = fabric.leaf_of(fabric.nic(job.hosts[index], 0));
    for (int nic = 1; nic < fabric.nics_per_host(); ++nic) {
      if (fabric.leaf_of(fabric.nic(job.hosts[index], nic)) != leaf) return {};
    }
    if (island_of.emplace(leaf, islands.size()).second) islands.emplace_back();
    islands[island_of[leaf]].ranks += ranks_on_host(job, index);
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

Explainer::Explainer(const Allocation& allocation, const Problem& problem)
    : takes_mean_(problem.job.takes_mean),
      transfers_per_call_(transfers_per_call(problem.job.collective)) {
  const NetworkContext& context = allocation.network_context;
  const Fabric& fabric = context.fabric->nominal();
  const Collective collective = problem.job.collective;
  const double efficiency = Framing(*context.settings).efficiency();
  const auto by_hosts = domains_as_islands(fabric, allocation, efficiency);
  if (by_hosts.size() < 2) return;
  Time shortest = Time::never();
  for (const int host : allocation.hosts) {
    shortest = std::min(shortest, fabric.link(fabric.uplink(fabric.nic(host, 0))).latency);
  }
  // The last byte still has to cross two host links.
  const double trip = 2 * shortest.seconds();
  const auto by_leaves = leaves_as_islands(fabric, allocation, efficiency);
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
