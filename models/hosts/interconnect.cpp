#include "models/hosts/interconnect.hpp"

#include <algorithm>

namespace collsim {
namespace {

Rate fastest_nic(const Fabric& fabric) {
  Rate fastest;
  for (NicId nic = 0; nic < fabric.nic_count(); ++nic) {
    fastest = std::max(fastest, fabric.link(fabric.uplink(nic)).rate);
  }
  return fastest;
}

/// The index in its host of the GPU that passes the message on to a NIC, or -1.
int relay_of(const Protocol& protocol, int sender, int ranks_per_host) {
  if (!protocol.kernel || !protocol.kernel->changes_rail || protocol.kernel->rail < 0) return -1;
  const int beside_nic = protocol.kernel->rail % ranks_per_host;
  return beside_nic == sender ? -1 : beside_nic;
}

}  // namespace

Interconnect::Interconnect(const NetworkContext& context, Network& network, HostLinks& links,
                           const HostSpec& spec, const std::vector<int>& hosts, int ranks)
    : scheduler_(context.scheduler),
      fabric_(context.fabric),
      network_(&network),
      links_(&links),
      spec_(spec),
      framing_(*context.settings),
      nics_per_host_(fabric_->nominal().nics_per_host()),
      nics_per_rank_(std::max(1, nics_per_host_ / spec.ranks)),
      nic_rate_(fastest_nic(fabric_->nominal()) * framing_.efficiency()),
      seconds_per_byte_(1 / (nic_rate_.bytes_per_second * nics_per_rank_)),
      pcie_can_limit_(spec.costs.pcie_rate < nic_rate_ * std::ceil(1.0 * spec.ranks_per_pcie_link *
                                                                   nics_per_host_ / spec.ranks)),
      adds_nothing_(!pcie_can_limit_ && nics_per_rank_ * spec.queue_pairs == 1 &&
                    spec.costs.nic_gap + spec.costs.nic_latency == Time{}),
      nic_free_at_(fabric_->nominal().nic_count()) {
  seats_.reserve(ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    const int node = rank / spec.ranks;
    const int local_index = rank % spec.ranks;
    const NicId first = fabric_->nominal().nic(hosts[node], 0);
    seats_.push_back({node, links.graph().layout().domain_of(hosts[node]), local_index, first,
                      first + (local_index * nics_per_host_ / spec.ranks)});
  }
  // The ranks of a partly filled host also serve the rails of those that are missing.
  if (ranks % spec.ranks != 0 && spec.costs.pcie_rate < nic_rate_ * nics_per_host_) {
    pcie_can_limit_ = true;
    adds_nothing_ = false;
  }
}

Time Interconnect::fabric_latency(int from, int to) {
  fabric_->router().find_route(seats_[from].nic, seats_[to].nic, 0, route_);
  return route_.latency;
}

Time Interconnect::latency(int from, int to, const Protocol& protocol) {
  if (are_peers(from, to, protocol)) return spec_.costs.node_latency;
  return fabric_latency(from, to) + spec_.costs.nic_latency;
}

Machine Interconnect::machine() {
  Machine machine{.rate = nic_rate_,
                  .nics = nics_per_host_,
                  .ranks_per_host = spec_.ranks,
                  .host = spec_.costs};
  const int last = static_cast<int>(seats_.size()) - 1;
  if (seats_[last].node > 0) machine.latency = fabric_latency(0, last - seats_[last].local_index);
  return machine;
}

NicId Interconnect::nic_of(int rank, const Protocol& protocol) const {
  const Seat& seat = seats_[rank];
  if (!protocol.kernel || protocol.kernel->rail < 0) return seat.nic;
  return seat.first_nic_of_host +
         (protocol.kernel->rail % spec_.ranks * nics_per_host_ / spec_.ranks);
}

auto Interconnect::find_slow_cable(const Shipment& shipment, const Delivery& delivery,
                                   Time since) const -> std::optional<SlowCable> {
  const SlowCables& cables = fabric_->slow_cables();
  if (delivery.contended != Delivery::no_link && cables.share_of(delivery.contended, since)) {
    return SlowCable{delivery.contended, Time::never()};
  }
  // A message that is alone on its NIC's cable waits in no queue, however slow that is.
  for (const int rank : {shipment.from, shipment.to}) {
    for (int nic = 0; nic < nics_per_rank_; ++nic) {
      const LinkId link = fabric_->nominal().uplink(nic_of(rank, *shipment.protocol) + nic);
      if (const std::optional<double> share = cables.share_of(link, since)) {
        const double most = serialisation(shipment).seconds() * ((1 / *share) - 1);
        return SlowCable{link, Time::from_seconds(std::min(most, scheduler_->now().seconds()))};
      }
    }
  }
  return std::nullopt;
}

/// Ranks that share a NIC have connections of their own. The top bit is the other tenants'.
std::uint32_t Interconnect::connection_of(const Shipment& shipment, int path) const {
  const std::uint64_t ends =
      (seats_[shipment.from].local_index << 12) | seats_[shipment.to].local_index;
  const std::uint64_t lane = (std::uint64_t{shipment.lane} << 13) + path;
  // The first lane needs no hash.
  if (lane == 0) return static_cast<std::uint32_t>(ends);
  return static_cast<std::uint32_t>(scramble(scramble(lane) ^ ends) >> 33);
}

void Interconnect::ship(const Shipment& shipment) {
  const Protocol& protocol = *shipment.protocol;
  const bool to_peer = are_peers(shipment.from, shipment.to, protocol);
  if (adds_nothing_ && !to_peer && &protocol == &plain_protocol) {
    network_->start({seats_[shipment.from].nic, seats_[shipment.to].nic, connection_of(shipment, 0),
                     shipment.size, client_, shipment.id});
    return;
  }
  const Time now = scheduler_->now();
  const std::uint32_t index = journeys_.acquire();
  Journey& journey = journeys_[index] = {shipment, {}, spec_.costs.nic_latency, {now}};
  if (const auto& kernel = protocol.kernel) {
    journey.push = kernels_.push({shipment.from, shipment.to, shipment.lane}, shipment.size,
                                 *kernel, protocol.stands_for, to_peer, now);
    journey.shipment.size = {std::llround(protocol.bytes_moved(shipment.size))};
    journey.added_latency = kernel->proxy_latency;
    if (relay_of(protocol, seats_[shipment.from].local_index, spec_.ranks) >= 0) {
      journey.added_latency += kernel->peer_latency;
    }
  }
  if (to_peer) {
    ship_to_peer(index);
    return;
  }
  Time& free_at = nic_free_at_[nic_of(shipment.from, protocol)];
  const Time turn = std::max(free_at, now);
  free_at = turn + spec_.costs.nic_gap;
  journey.delivery.overhead = turn - now;
  scheduler_->at(std::max(turn, journey.push.ready), leave_host_, index);
}

std::pair<HostLinks::Leg, HostLinks::Leg> Interconnect::peer_route(const Seat& from,
                                                                   const Seat& to) const {
  const HostGraph& graph = links_->graph();
  if (spec_.peer_links == PeerLinks::pairwise) {
    static const HostGraph::Path arrived;
    return {{&graph.pairwise(from.local_index, to.local_index), from.node}, {&arrived, to.node}};
  }
  return {{&graph.hub_of(from.local_index).there, from.node},
          {&graph.hub_of(to.local_index).back, to.node}};
}

void Interconnect::ship_to_peer(std::uint32_t index) {
  Journey& journey = journeys_[index];
  const auto [from, to, lane, size, protocol, id] = journey.shipment;
  const auto& kernel = protocol->kernel;
  journey.delivery.latency = kernel ? kernel->peer_latency : spec_.costs.node_latency;
  const HostLinks::Then then{journey.delivery.latency, &moved_, index};
  if (protocol->on_cpu && spec_.costs.has_gpus()) {
    // The receiver's core reads each byte and writes it.
    const Seat& seat = seats_[to];
    links_->move({from, to, lane},
                 {{&links_->graph().memory_of_core(seat.local_index).there, seat.node, 2}},
                 size.real(), then);
    return;
  }
  auto [out, in] = peer_route(seats_[from], seats_[to]);
  if (kernel)
    std::tie(out.share, in.share) = std::pair(kernel->egress_share, kernel->ingress_share);
  links_->move({from, to, lane}, {out, in}, size.real(), then);
}

void Interconnect::leave_host(std::uint64_t index) {
  Journey& journey = journeys_[index];
  const Shipment& shipment = journey.shipment;
  const std::int64_t packets = framing_.packets(shipment.size);
  const auto& kernel = shipment.protocol->kernel;
  const auto paths = static_cast<int>(std::min<std::int64_t>(
      packets, std::int64_t{nics_per_rank_} * spec_.queue_pairs * (kernel ? kernel->channels : 1)));
  Bytes sent;
  for (int path = 0; path < paths; ++path) {
    const Bytes end = std::min(shipment.size, framing_.mtu * (packets * (path + 1) / paths));
    network_->start({nic_of(shipment.from, *shipment.protocol) + (path % nics_per_rank_),
                     nic_of(shipment.to, *shipment.protocol) + (path % nics_per_rank_),
                     connection_of(shipment, path / nics_per_rank_), end - sent, this,
                     static_cast<std::uint32_t>(index)});
    sent = end;
  }
  journey.legs_left = paths;
  if (pcie_can_limit_ || (kernel && kernel->changes_rail))
    cross_pcie(static_cast<std::uint32_t>(index));
}

/// The bytes cross the hosts while they cross the network, so the slower of the two decides.
void Interconnect::cross_pcie(std::uint32_t index) {
  Journey& journey = journeys_[index];
  ++journey.legs_left;
  const auto [from, to, lane, size, protocol, id] = journey.shipment;
  const HostLinks::Then then{fabric_latency(from, to), &crossed_pcie_, index};
  const HostGraph& graph = links_->graph();
  const HostLinks::Leg last{&graph.nic_of(seats_[to].local_index).back, seats_[to].node};
  const Seat& sender = seats_[from];
  Seat relay = sender;
  relay.local_index = relay_of(*protocol, sender.local_index, spec_.ranks);
  if (relay.local_index < 0) {
    links_->move({from, to, lane}, {{&graph.nic_of(sender.local_index).there, sender.node}, last},
                 size.real(), then);
    return;
  }
  const auto [out, in] = peer_route(sender, relay);
  links_->move({from, to, lane},
               {out, in, {&graph.nic_of(relay.local_index).there, relay.node}, last}, size.real(),
               then);
}

void Interconnect::delivered(std::uint32_t index, const Delivery& delivery) {
  Delivery& whole = journeys_[index].delivery;
  const Time overhead = whole.overhead;
  whole = delivery;
  whole.overhead = overhead;
  end_leg(index);
}

void Interconnect::aborted(std::uint32_t index, const std::string& reason) {
  client_->aborted(journeys_[index].shipment.id, reason);
}

void Interconnect::crossed_pcie(std::uint64_t index) {
  journeys_[index].delivery.pcie_bound = true;
  end_leg(static_cast<std::uint32_t>(index));
}

void Interconnect::end_leg(std::uint32_t index) {
  Journey& journey = journeys_[index];
  if (--journey.legs_left > 0) return;
  journey.delivery.latency += journey.added_latency;
  scheduler_->after(journey.added_latency, moved_, index);
}

void Interconnect::hold_for_kernel(std::uint64_t index) {
  Journey& journey = journeys_[index];
  const Time end = KernelQueues::arrival(journey.push, journey.shipment.protocol->stands_for,
                                         scheduler_->now(), journey.delivery);
  if (end > scheduler_->now()) {
    scheduler_->at(end, arrive_, index);
  } else {
    arrive(index);
  }
}

void Interconnect::arrive(std::uint64_t index) {
  const Journey journey = journeys_[index];
  journeys_.release(static_cast<std::uint32_t>(index));
  client_->delivered(journey.shipment.id, journey.delivery);
}

}  // namespace collsim
