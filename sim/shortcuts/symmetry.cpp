#include "sim/shortcuts/symmetry.hpp"

#include "sim/shortcuts/host_programs.hpp"

namespace collsim {
namespace {

/// The latencies of routes that only their two host links can limit.
class OpenRoutes {
 public:
  explicit OpenRoutes(SharedFabric& fabric) : shared_(&fabric), live_(fabric.context().fabric) {}

  /// Needs all host links to be equal.
  std::optional<Time> latency(NicId source, NicId destination) {
    const Fabric& fabric = live_->nominal();
    const auto [entry, is_new] =
        known_.insert({fabric.leaf_of(source), fabric.leaf_of(destination), 0});
    if (is_new) {
      live_->router().find_route(source, destination, 0, route_);
      const auto limits = [this](Route::Hop hop) { return !shared_->is_ample(hop.resource); };
      if (std::ranges::count_if(route_.hops, limits) == 2) entry->value = route_.latency;
    }
    return entry->value;
  }

 private:
  SharedFabric* shared_;
  LiveFabric* live_;
  FlatMap<std::optional<Time>> known_;
  Route route_;
};

bool has_equal_host_links(const Fabric& fabric, const std::vector<int>& hosts) {
  const Link& first = fabric.link(fabric.uplink(fabric.nic(hosts[0], 0)));
  return std::ranges::all_of(hosts, [&](int host) {
    for (int index = 0; index < fabric.nics_per_host(); ++index) {
      const Link& link = fabric.link(fabric.uplink(fabric.nic(host, index)));
      if (link.rate != first.rate || link.latency != first.latency) return false;
    }
    return true;
  });
}

/// For each end that sends, the one that receives from it, as the first host's messages find them.
std::optional<std::vector<std::size_t>> receiving_ends(const HostPrograms& hosts, int per_host) {
  const std::size_t count = hosts.ends.size();
  std::vector<std::vector<std::size_t>> receiving(per_host);
  for (std::size_t end = 0; end < count; ++end) {
    if (!hosts.ends[end].is_send) receiving[hosts.ends[end].local_index].push_back(end);
  }
  std::vector<std::size_t> partners(count);
  for (std::size_t end = 0; end < count; ++end) {
    const HostPrograms::End& out = hosts.ends[end];
    if (!out.is_send) continue;
    const std::vector<std::size_t>& candidates = receiving[out.peer % per_host];
    const auto found = std::ranges::find_if(candidates, [&](std::size_t in) {
      return hosts.ends[in].tag == out.tag && hosts.ends[in].messages == out.messages &&
             hosts.peers[(out.peer / per_host * count) + in] == out.local_index;
    });
    if (found == candidates.end()) return std::nullopt;
    partners[end] = *found;
  }
  return partners;
}

bool all_hosts_pair_up(const HostPrograms& hosts, const std::vector<std::size_t>& partners,
                       int per_host) {
  const std::size_t count = hosts.ends.size();
  for (std::size_t host = 0; host * count < hosts.peers.size(); ++host) {
    for (std::size_t end = 0; end < count; ++end) {
      if (!hosts.ends[end].is_send) continue;
      const int other = hosts.peers[(host * count) + end] / per_host;
      if (std::cmp_not_equal(hosts.peers[(other * count) + partners[end]],
                             (host * per_host) + hosts.ends[end].local_index)) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace

std::optional<Symmetry> Symmetry::of(SharedFabric& fabric, const Seating& seating,
                                     const Script& script, const Group& world) {
  const Fabric& nominal = fabric.context().fabric->nominal();
  const int per_host = seating.host.ranks;
  if (!has_equal_host_links(nominal, seating.hosts)) return std::nullopt;
  HostPrograms hosts(seating, script, world);
  OpenRoutes routes(fabric);
  const std::size_t count = hosts.ends.size();
  const auto latency_of = [&](int host, std::size_t end) {
    const int other = hosts.peers[(host * count) + end] / per_host;
    return routes.latency(nominal.nic(seating.hosts[host], hosts.ends[end].nics.first),
                          nominal.nic(seating.hosts[other], hosts.ends[end].nics.second));
  };
  // From the last host down, as one that differs is mostly at an end.
  std::vector<Connection> of_ends(count);
  for (int host = world.node_count() - 1; host >= 0; --host) {
    if (host > 0 && !hosts.is_like_first(host)) return std::nullopt;
    for (std::size_t end = 0; end < count; ++end) {
      if (!hosts.ends[end].is_send) continue;
      const std::optional<Time> latency = latency_of(host, end);
      if (!latency) return std::nullopt;
      of_ends[end].least_latency = std::min(of_ends[end].least_latency, *latency);
      of_ends[end].most_latency = std::max(of_ends[end].most_latency, *latency);
    }
  }
  const auto partners = receiving_ends(hosts, per_host);
  if (!partners || !all_hosts_pair_up(hosts, *partners, per_host)) return std::nullopt;

  Symmetry symmetry{.connections = {},
                    .peers = {},
                    .connection_of = {},
                    .messages = hosts.traffic.messages,
                    .bytes_sent = hosts.traffic.bytes,
                    .cost_of_cuts = hosts.cost_of_cuts()};
  for (std::size_t end = 0; end < count; ++end) {
    const HostPrograms::End& out = hosts.ends[end];
    if (!out.is_send) continue;
    const std::size_t partner = (*partners)[end];
    const HostPrograms::End& in = hosts.ends[partner];
    const auto tag = static_cast<std::uint32_t>(out.tag);
    const auto index = static_cast<std::uint32_t>(symmetry.connections.size());
    symmetry.connection_of.insert({out.local_index, out.peer, tag}).first->value = index;
    symmetry.connection_of.insert({in.peer, in.local_index, tag}).first->value = index;
    symmetry.connections.push_back({out.nics.first, out.nics.second, of_ends[end].least_latency,
                                    of_ends[end].most_latency, end});
  }
  if (2 * symmetry.connections.size() != count) return std::nullopt;
  symmetry.peers = std::move(hosts.peers);
  return symmetry;
}

}  // namespace collsim
