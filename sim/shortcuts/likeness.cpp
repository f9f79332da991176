#include "sim/shortcuts/likeness.hpp"

#include <ranges>
#include <unordered_map>

namespace collsim {
namespace {

/// Pairs the things of one group with those of another, one to one.
class Pairing {
 public:
  /// Returns false if either is paired otherwise.
  bool pair(int own, int other) {
    return forward_.try_emplace(own, other).first->second == other &&
           backward_.try_emplace(other, own).first->second == own;
  }
  std::optional<int> find(int own) const {
    const auto found = forward_.find(own);
    return found == forward_.end() ? std::nullopt : std::optional(found->second);
  }

 private:
  std::unordered_map<int, int> forward_;
  std::unordered_map<int, int> backward_;
};

class Comparison {
 public:
  Comparison(const Stage& stage, const Footprint& footprint, bool every_link)
      : every_link_(every_link),
        seating_(&stage.seating()),
        footprint_(&footprint),
        shared_(&stage.fabric()),
        live_(stage.fabric().context().fabric),
        per_host_(seating_->host.ranks),
        nics_(live_->nominal().nics_per_host()) {}

  /// All ranks must lie the same number of places further along in their hosts.
  bool pair_ranks(const Group& own, const Group& other) {
    shift_ = (other.world_rank(0) % per_host_) - (own.world_rank(0) % per_host_);
    nic_shift_ = nic_shift_of(own.world_rank(0) % per_host_);
    for (int place = 0; place < own.size(); ++place) {
      const int a = own.world_rank(place);
      const int b = other.world_rank(place);
      const HostLayout& layout = seating_->graph->layout();
      const int host_a = seating_->hosts[a / per_host_];
      const int host_b = seating_->hosts[b / per_host_];
      if ((b % per_host_) - (a % per_host_) != shift_ ||
          nic_shift_of(a % per_host_) != nic_shift_ || !nodes_.pair(a / per_host_, b / per_host_) ||
          !hosts_.pair(host_a, host_b) ||
          !domains_.pair(layout.domain_of(host_a), layout.domain_of(host_b)) ||
          !resources_.pair(footprint_->processor_of(a), footprint_->processor_of(b)) ||
          (shift_ != 0 && !pair_devices(a % per_host_))) {
        return false;
      }
    }
    return true;
  }

  bool pair_routes() {
    return std::ranges::all_of(footprint_->connections(), [this](const PairKey& connection) {
      const std::optional<NicId> source = nic_for(connection.from);
      const std::optional<NicId> destination = nic_for(connection.to);
      if (!source || !destination) return false;
      live_->router().find_route(connection.from, connection.to, connection.label, own_route_);
      live_->router().find_route(*source, *destination, connection.label, other_route_);
      // Another group's connections have other labels, and so other hashes.
      if (live_->router().routing() == Routing::ecmp && own_route_.hops.size() > 2) return false;
      latencies_ += own_route_.latency;
      gain_ += other_route_.latency - own_route_.latency;
      differences_ += Time{std::abs((other_route_.latency - own_route_.latency).ps)};
      const auto counts = std::views::filter(
          [this](Route::Hop hop) { return every_link_ || !shared_->is_ample(hop.resource); });
      return std::ranges::equal(own_route_.hops | counts, other_route_.hops | counts,
                                [this](Route::Hop a, Route::Hop b) { return pair_hops(a, b); });
    });
  }

  /// Longer and shorter routes mostly make up for each other along a chain of waits.
  double latency_difference() const {
    return (std::abs(gain_.seconds()) + (differences_.seconds() / 4)) /
           std::max(latencies_, Time{1}).seconds();
  }

  std::optional<ResourceId> resource_for(ResourceId own) const {
    if (own < 0 && !every_link_ && shared_->is_ample(~own)) return own;
    if (own < 0 || own >= footprint_->processor_of(0)) return resources_.find(own);
    const auto in_host = static_cast<int>(seating_->graph->resources().size());
    const std::optional<int> node = nodes_.find(own / in_host);
    const std::optional<int> device = shift_ == 0 ? own % in_host : devices_.find(own % in_host);
    if (!node || !device) return std::nullopt;
    return (*node * in_host) + *device;
  }

 private:
  int nic_shift_of(int index) const {
    return ((index + shift_) * nics_ / per_host_) - (index * nics_ / per_host_);
  }
  std::optional<NicId> nic_for(NicId own) const {
    const std::optional<int> host = hosts_.find(own / nics_);
    const int index = (own % nics_) + nic_shift_;
    if (!host || index < 0 || index >= nics_) return std::nullopt;
    return live_->nominal().nic(*host, index);
  }

  bool pair_devices(int index) {
    const HostGraph& graph = *seating_->graph;
    const auto pair_paths = [this](const HostGraph::Path& a, const HostGraph::Path& b) {
      return std::ranges::equal(a, b, [this](Route::Hop own, Route::Hop other) {
        return devices_.pair(own.resource, other.resource);
      });
    };
    const auto pair_ways = [&](auto ways_of) {
      const HostGraph::Ways& a = (graph.*ways_of)(index);
      const HostGraph::Ways& b = (graph.*ways_of)(index + shift_);
      return pair_paths(a.there, b.there) && pair_paths(a.back, b.back);
    };
    return (graph.layout().peer_links == PeerLinks::pairwise || pair_ways(&HostGraph::hub_of)) &&
           pair_ways(&HostGraph::nic_of) && pair_ways(&HostGraph::memory_of) &&
           pair_ways(&HostGraph::memory_of_core);
  }

  bool pair_hops(Route::Hop own, Route::Hop other) {
    return own.share == other.share &&
           live_->capacity(own.resource) == live_->capacity(other.resource) &&
           shared_->is_ample(own.resource) == shared_->is_ample(other.resource) &&
           resources_.pair(~own.resource, ~other.resource);
  }

  bool every_link_;
  const Seating* seating_;
  const Footprint* footprint_;
  SharedFabric* shared_;
  LiveFabric* live_;
  int per_host_;
  int nics_;
  int shift_ = 0;
  int nic_shift_ = 0;
  Pairing nodes_, hosts_, domains_, devices_, resources_;
  Route own_route_, other_route_;
  Time latencies_, gain_, differences_;
};

}  // namespace

std::optional<Likeness> likeness_of(const Stage& stage, const Rehearsal& rehearsed,
                                    const Group& group, bool every_link) {
  const Footprint& footprint = rehearsed.footprint();
  // Resources do not show a fault inside a bundle of links, nor the state of a transport.
  if (!footprint.connections().empty() &&
      (!stage.fabric().context().fabric->is_nominal() || stage.fabric().has_packets())) {
    return std::nullopt;
  }
  Comparison comparison(stage, footprint, every_link);
  if (!comparison.pair_ranks(*rehearsed.cast().group, group) || !comparison.pair_routes()) {
    return std::nullopt;
  }
  std::vector<ResourceId> resources;
  for (const Footprint::Use& use : footprint.uses()) {
    const std::optional<ResourceId> other = comparison.resource_for(use.resource);
    if (!other) return std::nullopt;
    resources.push_back(*other);
  }
  return Likeness{std::move(resources), comparison.latency_difference()};
}

}  // namespace collsim
