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

}  // namespace

Interconnect::Interconnect(const NetworkContext& context, Network& network, DeviceLinks& links,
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
      pcie_can_limit_(spec.costs.pcie_rate < nic_rate_ * spec.nics_on_a_pcie_link(nics_per_host_)),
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

Time Interconnect::latency(const Message& message) {
  if (are_peers(message.from, message.to, *message.protocol)) return spec_.costs.node_latency;
  return fabric_latency(message.from, message.to) + spec_.costs.nic_latency + detour_of(message);
}

void Interconnect::lengthen(std::vector<Time> detours) {
  detours_ = std::move(detours);
  adds_nothing_ = false;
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

int Interconnect::relay_of(int sender, const Protocol& protocol) const {
  if (!protocol.kernel || !protocol.kernel->relays ||
      nic_of(sender, protocol) == seats_[sender].nic) {
    return sender;
  }
  return sender - seats_[sender].local_index + (protocol.kernel->rail % spec_.ranks);
}

auto Interconnect::find_slow_cable(const Message& message, const Delivery& delivery,
                                   Time since) const -> std::optional<SlowCable> {
  const SlowCables& cables = fabric_->slow_cables();
  const Time now = scheduler_->now();
  if (delivery.contended != Delivery::no_link) {
    if (const auto spell = cables.spell_of(delivery.contended, since, now)) {
      return SlowCable{delivery.contended, spell->longest};
    }
  }
  // A message that is alone on its NIC's cable waits in no queue, however slow that is.
  for (const int rank : {message.from, message.to}) {
    for (int nic = 0; nic < nics_per_rank_; ++nic) {
      const LinkId link = fabric_->nominal().uplink(nic_of(rank, *message.protocol) + nic);
      if (const auto spell = cables.spell_of(link, since, now)) {
        const double most = serialisation(message).seconds() * ((1 / spell->share) - 1);
        return SlowCable{link, Time::from_seconds(std::min(most, spell->longest.seconds()))};
      }
    }
  }
  return std::nullopt;
}

/// Ranks that share a NIC have connections of their own. The top bit is the other tenants'.
std::uint32_t Interconnect::connection_of(const Message& message, int path) const {
  const std::uint64_t ends =
      (seats_[message.from].local_index << 12) | seats_[message.to].local_index;
  const std::uint64_t label = (std::uint64_t{message.lane} << 13) + path;
  // The first path of the first lane needs no hash.
  if (label == 0) return static_cast<std::uint32_t>(ends);
  return static_cast<std::uint32_t>(scramble(scramble(label) ^ ends) >> 33);
}

void Interconnect::ship(const Message& message) {
  const Protocol& protocol = *message.protocol;
  const bool to_peer = are_peers(message.from, message.to, protocol);
  LinkTap* tap = links_->tap();
  if (tap != nullptr) tap->shipped(message.from, protocol.kernel ? protocol.kernel->lanes : 1);
  if (adds_nothing_ && !to_peer && &protocol == &plain_protocol) {
    start(message, {seats_[message.from].nic, seats_[message.to].nic, connection_of(message, 0),
                    message.size, client_, message.id});
    return;
  }
  const Time now = scheduler_->now();
  const std::uint32_t index = in_flight_.acquire();
  InFlight& flight = in_flight_[index];
  flight.message = message;
  flight.delivery = {};
  flight.added_latency = spec_.costs.nic_latency;
  flight.passage = {{now, now}, now, now};
  if (const auto& kernel = protocol.kernel) {
    if (kernel->is_switches_answer) {
      if (tap != nullptr) tap->drained(message.from);
      scheduler_->at(now, arrive_, index);
      return;
    }
    flight.passage.push = kernels_.push({message.from, message.to, message.lane}, message.size,
                                        *kernel, to_peer, now);
    flight.message.size = {std::llround(protocol.bytes_moved(message.size))};
    if (!to_peer) hand_to_proxy(flight, message.size);
  }
  if (to_peer) {
    ship_to_peer(index);
    return;
  }
  flight.added_latency += detour_of(message);
  Time& free_at = nic_free_at_[nic_of(message.from, protocol)];
  const Time turn = std::max(free_at, now);
  free_at = turn + Time{spec_.costs.nic_gap.ps * (protocol.kernel ? protocol.kernel->lanes : 1)};
  flight.delivery.overhead = turn - now;
  flight.passage.entered = std::max(turn, flight.passage.push.ready);
  scheduler_->at(flight.passage.entered, leave_host_, index);
}

void Interconnect::hand_to_proxy(InFlight& flight, Bytes payload) {
  Message& message = flight.message;
  const Protocol& protocol = *message.protocol;
  const KernelTransport kernel = protocol.kernel.value_or(KernelTransport{});
  const int relay = relay_of(message.from, protocol);
  const Time work = kernels_.pass_proxy(relay, payload, kernel, flight.passage.push);
  if (LinkTap* tap = links_->tap()) tap->occupies(relay, work);
  flight.added_latency = kernel.proxy_latency + kernel.unloading;
  if (relay != message.from) flight.added_latency += kernel.relay_latency;
  if (kernel.through_host) {
    // The receiver fetches the last piece over PCIe once the NIC has written it.
    const double last = std::min(payload.real(), kernel.piece.real() * kernel.channels);
    flight.added_latency += Time::from_seconds(last / spec_.costs.pcie_rate.bytes_per_second);
  }
  if (kernel.carried_to >= 0) message.to = kernel.carried_to;
}

std::pair<DeviceLinks::Leg, DeviceLinks::Leg> Interconnect::peer_route(const Seat& from,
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
  InFlight& flight = in_flight_[index];
  const auto [from, to, lane, size, protocol, id] = flight.message;
  const auto& kernel = protocol->kernel;
  flight.delivery.latency =
      kernel ? kernel->peer_latency + kernel->unloading : spec_.costs.node_latency;
  const DeviceLinks::Then then{flight.delivery.latency, &moved_, index};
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
  InFlight& flight = in_flight_[index];
  const Message& message = flight.message;
  const std::int64_t packets = framing_.packets(message.size);
  const auto& kernel = message.protocol->kernel;
  const auto paths = static_cast<int>(std::min<std::int64_t>(
      packets, std::int64_t{nics_per_rank_} * spec_.queue_pairs * (kernel ? kernel->channels : 1)));
  Bytes sent;
  for (int path = 0; path < paths; ++path) {
    const Bytes end = std::min(message.size, framing_.mtu * (packets * (path + 1) / paths));
    start(message,
          {nic_of(message.from, *message.protocol) + (path % nics_per_rank_),
           nic_of(message.to, *message.protocol) + (path % nics_per_rank_),
           connection_of(message, path / nics_per_rank_), end - sent, this,
           static_cast<std::uint32_t>(index)},
          paths);
    sent = end;
  }
  flight.legs_left = paths;
  if (pcie_can_limit_ || relay_of(message.from, *message.protocol) != message.from ||
      (kernel && kernel->through_host)) {
    cross_pcie(static_cast<std::uint32_t>(index));
  }
}

/// The bytes cross the hosts while they cross the network, so the slower of the two decides.
void Interconnect::cross_pcie(std::uint32_t index) {
  InFlight& flight = in_flight_[index];
  ++flight.legs_left;
  const auto [from, to, lane, size, protocol, id] = flight.message;
  // Between the NICs that it takes, which under PXN are not its ranks' own.
  const auto [source, destination] = nics_of(flight.message);
  fabric_->router().find_route(source, destination, 0, route_);
  const DeviceLinks::Then then{route_.latency, &crossed_pcie_, index};
  const HostGraph& graph = links_->graph();
  const Seat& sender = seats_[from];
  const Seat& receiver = seats_[to];
  if (protocol->kernel && protocol->kernel->through_host) {
    // Each host's memory is written and read.
    links_->move({from, to, lane},
                 {{&graph.memory_of(sender.local_index).there, sender.node},
                  {&graph.memory_of_nics().back, sender.node},
                  {&graph.memory_of_nics().there, receiver.node},
                  {&graph.memory_of(receiver.local_index).back, receiver.node}},
                 size.real(), then);
    return;
  }
  Seat relay = sender;
  relay.local_index += relay_of(from, *protocol) - from;
  const double on_pcie = pcie_can_limit_ ? 1 : 0;
  const DeviceLinks::Leg first{&graph.nic_of(relay.local_index).there, relay.node, on_pcie};
  const DeviceLinks::Leg last{&graph.nic_of(receiver.local_index).back, receiver.node, on_pcie};
  if (relay.local_index == sender.local_index) {
    links_->move({from, to, lane}, {first, last}, size.real(), then);
    return;
  }
  const auto [out, in] = peer_route(sender, relay);
  links_->move({from, to, lane}, {out, in, first, last}, size.real(), then);
}

void Interconnect::delivered(std::uint32_t index, const Delivery& delivery) {
  Delivery& whole = in_flight_[index].delivery;
  const Time overhead = whole.overhead;
  whole = delivery;
  whole.overhead = overhead;
  end_leg(index);
}

void Interconnect::aborted(std::uint32_t index, const std::string& reason) {
  client_->aborted(in_flight_[index].message.id, reason);
}

bool Interconnect::prefetch(std::uint32_t index, int depth) const {
  if (depth > 0) return client_->prefetch(in_flight_[index].message.id, depth - 1);
  collsim::prefetch(in_flight_[index]);
  return true;
}

void Interconnect::crossed_pcie(std::uint64_t index) {
  InFlight& flight = in_flight_[index];
  // Otherwise it was only relayed over NVLink.
  const auto& kernel = flight.message.protocol->kernel;
  flight.delivery.pcie_bound = pcie_can_limit_ || (kernel && kernel->through_host);
  end_leg(static_cast<std::uint32_t>(index));
}

void Interconnect::end_leg(std::uint32_t index) {
  InFlight& flight = in_flight_[index];
  if (--flight.legs_left > 0) return;
  flight.delivery.latency += flight.added_latency;
  scheduler_->after(flight.added_latency, moved_, index);
}

void Interconnect::hold_for_kernel(std::uint64_t index) {
  InFlight& flight = in_flight_[index];
  if (LinkTap* tap = links_->tap()) tap->drained(flight.message.from);
  flight.passage.drained = scheduler_->now() - flight.delivery.latency;
  const Time end = KernelQueues::arrival(flight.passage.push, scheduler_->now(), flight.delivery);
  if (end > scheduler_->now()) {
    scheduler_->at(end, arrive_, index);
  } else {
    arrive(index);
  }
}

void Interconnect::arrive(std::uint64_t index) {
  const InFlight flight = in_flight_[index];
  in_flight_.release(static_cast<std::uint32_t>(index));
  passage_ = &flight.passage;
  client_->delivered(flight.message.id, flight.delivery);
  passage_ = nullptr;
}

}  // namespace collsim
