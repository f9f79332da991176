#include "models/hosts/interconnect.hpp"

#include <algorithm>

#include "models/hosts/job_costs.hpp"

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

using Part = HostChannels::Part;

Interconnect::Interconnect(const NetworkContext& context, Network& network, HostChannels& channels,
                           const HostSpec& spec, const std::vector<int>& hosts, int ranks)
    : scheduler_(context.scheduler),
      fabric_(context.fabric),
      network_(&network),
      channels_(&channels),
      spec_(spec),
      tree_costs_(costs_in_a_tree(*context.settings, spec.costs)),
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
    const NicId first = fabric_->nominal().nic(hosts[rank / spec.ranks], 0);
    const int local_index = rank % spec.ranks;
    seats_.push_back({first, local_index, first + (local_index * nics_per_host_ / spec.ranks)});
  }
  // The ranks of a partly filled host also serve the rails of those that are missing.
  if (ranks % spec.ranks != 0 && spec.costs.pcie_rate < nic_rate_ * nics_per_host_) {
    pcie_can_limit_ = true;
    adds_nothing_ = false;
  }
}

Time Interconnect::latency(int from, int to) {
  if (share_a_host(from, to)) return spec_.costs.node_latency;
  fabric_->router().find_route(seats_[from].nic, seats_[to].nic, 0, route_);
  return route_.latency + spec_.costs.nic_latency;
}

Machine Interconnect::machine() {
  Machine machine{.rate = nic_rate_,
                  .nics = nics_per_host_,
                  .ranks_per_host = spec_.ranks,
                  .host = spec_.costs};
  const int last = static_cast<int>(seats_.size()) - 1;
  if (!share_a_host(0, last)) {
    machine.latency = latency(0, last - seats_[last].local_index) - spec_.costs.nic_latency;
  }
  return machine;
}

NicId Interconnect::nic_of(int rank, const Protocol& protocol) const {
  const Seat& seat = seats_[rank];
  if (protocol.rail < 0) return seat.nic;
  return seat.first_nic_of_host + (protocol.rail % spec_.ranks * nics_per_host_ / spec_.ranks);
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
  const bool in_host = share_a_host(shipment.from, shipment.to);
  if (adds_nothing_ && !in_host && &protocol == &plain_protocol) {
    network_->start({seats_[shipment.from].nic, seats_[shipment.to].nic, connection_of(shipment, 0),
                     shipment.size, client_, shipment.id});
    return;
  }
  const std::uint32_t index = journeys_.acquire();
  Journey& journey = journeys_[index] = {shipment, {}, {}, scheduler_->now()};
  if (protocol.resident) {
    push_through_kernel(journey);
    journey.shipment.size = {
        std::llround(shipment.size.real() * protocol.weight / protocol.payload_share)};
  }
  if (in_host) {
    ship_in_host(index);
    return;
  }
  journey.added_latency =
      protocol.resident ? costs_of(protocol).hop_between_nodes(protocol) : spec_.costs.nic_latency;
  Time& free_at = nic_free_at_[nic_of(shipment.from, protocol)];
  const Time turn = std::max(free_at, scheduler_->now());
  free_at = turn + spec_.costs.nic_gap;
  journey.delivery.overhead = turn - scheduler_->now();
  scheduler_->at(std::max(turn, journey.ready), leave_host_, index);
}

void Interconnect::ship_in_host(std::uint32_t index) {
  Journey& journey = journeys_[index];
  const auto [from, to, lane, size, protocol, id] = journey.shipment;
  journey.delivery.latency =
      protocol->resident ? costs_of(*protocol).hop_in_node(*protocol) : spec_.costs.node_latency;
  const HostChannels::Then then{journey.delivery.latency, &moved_, index};
  const bool has_gpus = spec_.costs.has_gpus();
  // A copy through host memory reads each byte and writes it.
  constexpr double copy = 2;
  if (has_gpus && protocol->on_cpu) {
    channels_->move({from, to, lane}, {{Part::core, to, copy}, {Part::memory, to, copy}},
                    size.real(), then);
    return;
  }
  channels_->move({from, to, lane},
                  {{Part::link_out, from, protocol->egress_share},
                   {Part::link_in, to, protocol->ingress_share},
                   {Part::memory, to, has_gpus ? 0 : copy}},
                  size.real(), then);
}

void Interconnect::leave_host(std::uint64_t index) {
  Journey& journey = journeys_[index];
  const Shipment& shipment = journey.shipment;
  const std::int64_t packets = framing_.packets(shipment.size);
  const auto paths = static_cast<int>(std::min<std::int64_t>(
      packets, std::int64_t{nics_per_rank_} * spec_.queue_pairs * shipment.protocol->channels));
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
  if (!pcie_can_limit_) return;
  // The bytes cross PCIe while they cross the network, so the slower of the two decides.
  ++journey.legs_left;
  channels_->move(
      {shipment.from, shipment.to, shipment.lane},
      {{Part::pcie_out, shipment.from}, {Part::pcie_in, shipment.to}}, shipment.size.real(),
      {latency(shipment.from, shipment.to) - spec_.costs.nic_latency, &crossed_pcie_, index});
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

void Interconnect::push_through_kernel(Journey& journey) {
  const Shipment& shipment = journey.shipment;
  const Protocol& protocol = *shipment.protocol;
  const Rate rate = spec_.costs.rate_of_channel(protocol) * protocol.channels;
  if (rate == unlimited) return;
  Time& free_at = kernel_free_at_.insert({shipment.from, shipment.to, shipment.lane}).first->value;
  const double bytes = shipment.size.real() * protocol.weight;
  const Time begin = std::max(free_at, scheduler_->now());
  const Time length = Time::from_seconds(bytes / rate.bytes_per_second);
  journey.pushed = free_at = begin + length;
  if (!share_a_host(shipment.from, shipment.to)) {
    // The proxy posts a piece only when it is complete. Pieces that go one by one each wait so.
    journey.ready = begin + (protocol.pieces_at_once > 1 ? length * (1 / protocol.pieces) : length);
    return;
  }
  // The tail of the last piece follows while the receiver is already passing its head on.
  const double tail = (bytes / protocol.pieces) - (protocol.cut_through.real() * protocol.channels);
  journey.pushed = free_at - Time::from_seconds(std::max(0.0, tail) / rate.bytes_per_second);
}

/// The links have done their part. A message is also no faster than the kernel that sends it, and
/// a train of pieces no faster than their round trips allow.
void Interconnect::hold_for_kernel(std::uint64_t index) {
  Journey& journey = journeys_[index];
  const Protocol& protocol = *journey.shipment.protocol;
  Delivery& delivery = journey.delivery;
  Time end = std::max(scheduler_->now(), journey.pushed + delivery.latency);
  const bool waited_longer_than_it_travelled =
      journey.ready - journey.start > end - delivery.latency - journey.ready;
  delivery.kernel_bound = end > scheduler_->now() || waited_longer_than_it_travelled;
  if (protocol.pieces > 1) {
    const Time one_by_one = end - journey.start + (delivery.latency * (protocol.pieces - 1));
    const Time in_turns = journey.start + (one_by_one * (1.0 / protocol.pieces_at_once));
    delivery.latency += std::max(end, in_turns) - end;
    end = std::max(end, in_turns);
  }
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
