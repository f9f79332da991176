#include "models/packet/switches.hpp"

#include <algorithm>
#include <cmath>

namespace collsim::packet {
namespace {

/// More than the hops of a dragonfly's longest detour.
constexpr int virtual_channels = 8;

}  // namespace

Switches::Switches(const NetworkContext& context, const SwitchPolicy& policy, PacketSizes sizes,
                   Edge& edge)
    : scheduler_(context.scheduler),
      fabric_(context.fabric),
      edge_(&edge),
      policy_(policy),
      sizes_(sizes),
      ports_(fabric_->nominal().links().size()),
      channels_(policy.has_virtual_channels ? virtual_channels : 1),
      gates_(ports_.size() * channels_),
      inputs_(gates_.size()),
      pools_(fabric_->nominal().vertex_count()),
      pauses_by_input_(policy.overflow == Overflow::pause &&
                       (policy.pool > Bytes{} || policy.has_virtual_channels)),
      counts_queued_(pauses_by_input_ || policy.pool > Bytes{} || policy.input_limit > Bytes{}),
      is_adaptive_(fabric_->router().routing() == Routing::adaptive),
      is_lossy_((*context.settings)[keys::loss] > 0),
      has_extras_(policy.overflow == Overflow::credits || policy.has_virtual_channels),
      loss_((*context.settings)[keys::loss]),
      corruption_random_(context.seed.child("loss")),
      route_random_(context.seed.child("spray")),
      queue_random_(context.seed.child("queues")) {
  const Fabric& fabric = fabric_->nominal();
  for (LinkId id = 0; id < std::ssize(ports_); ++id) {
    const Link& link = fabric.link(id);
    Port& port = ports_[id];
    port.speed = speed_of(link, link.rate);
    port.from_nic = fabric.is_nic(link.from);
    port.to_nic = fabric.is_nic(link.to);
    far_ends_.push_back(link.to);
    const double round_trip = 2 * link.latency.seconds() * link.rate.bytes_per_second;
    const auto headroom =
        static_cast<std::int32_t>(policy.follows_length ? std::min(round_trip, 1e9) : 0);
    for (int gate = id * channels_; gate < (id + 1) * channels_; ++gate) {
      inputs_[gate].headroom = headroom;
      gates_[gate].credits = static_cast<std::int32_t>(policy.buffer.count) + headroom;
    }
    link_changed(id);
  }
  for (NicId nic = 0; nic < fabric.nic_count(); ++nic) {
    accesses_.push_back({fabric.leaf_of(nic), reverse(fabric.uplink(nic))});
  }
  scheduler_->attach(*this);
  if (loss_ > 0) draw_next_corruption();
}

/// A link that is down goes on sending, and loses all of it.
void Switches::link_changed(LinkId link) {
  Port& port = ports_[link];
  const Rate rate = fabric_->rate(link);
  const bool down = rate == Rate{};
  decide_on_planning();
  dead_links_ += static_cast<int>(down) - static_cast<int>(port.down);
  port.down = down;
  if (down) {
    is_lossy_ = has_extras_ = true;
    return;
  }
  port.speed = speed_of(fabric_->nominal().link(link), rate);
}

std::uint32_t Switches::speed_of(const Link& link, Rate rate) {
  const bool is_nominal = rate == link.rate;
  const auto [known, is_new] =
      indices_of_speeds_.try_emplace({link.latency, rate, is_nominal}, speeds_.size());
  if (!is_new) return known->second;
  if (sizes_.full / rate > Time{Time::limit_ps / 2}) Time::overflow();
  Speed& speed = speeds_.emplace_back(Speed{link.latency, 1e12 / rate.bytes_per_second});
  speed.for_full_packet = speed.time_for(sizes_.full.count);
  if (is_nominal && sorts_ < most_sorts) speed.fifos = &fifos_[sorts_++];
  return known->second;
}

Time Switches::next_time() const {
  Time next = Time::never();
  for (const EventFifos& fifos : fifos_) {
    if (!fifos.earliest().is_none()) next = std::min(next, fifos.earliest().when());
  }
  return next;
}

inline EventFifos& Switches::earliest_sort() {
  // Most fabrics have one sort of link.
  if (sorts_ <= 1) return fifos_[0];
  return *std::ranges::min_element(fifos_.begin(), fifos_.begin() + sorts_, {},
                                   [](const EventFifos& fifos) { return fifos.earliest().when(); });
}

[[gnu::flatten]] void Switches::run() {
  while (true) {
    EventFifos& fifos = earliest_sort();
    const EventFifos::Key next = fifos.earliest();
    if (next.is_none() || !scheduler_->step_to(next.when())) return;
    const Kind kind = next.kind();
    const std::uint64_t argument = fifos.pop(kind);
    if (kind >= Kind::full_arrival) {
      prefetch_arrivals(fifos, kind);
      arrive(argument);
    } else if (kind == Kind::signal) {
      signal_arrives(argument);
    } else {
      prefetch_departures(fifos, kind);
      serve(argument);
    }
  }
}

/// A large fabric's packets and ports do not fit the cache, and each leads to the next.
inline void Switches::prefetch_arrivals(const EventFifos& fifos, Kind kind) {
  fifos.prefetch(kind, 64);
  const std::uint64_t coming = fifos.peek(kind, 16);
  const auto ahead = static_cast<std::int32_t>(coming >> 32);
  __builtin_prefetch(&packets_[static_cast<PacketId>(coming)]);
  // Where the switch has a choice, this is no link, and the prefetch is wasted.
  __builtin_prefetch(&ports_[std::clamp(ahead, 0, static_cast<int>(ports_.size()) - 1)]);
  if (ahead < 0 && fifos.size(kind) > 256) edge_->expect_packet(~ahead);
}

inline void Switches::prefetch_departures(const EventFifos& fifos, Kind kind) {
  if (fifos.size(kind) <= 64) return;
  __builtin_prefetch(&ports_[fifos.peek(kind, 24)]);
  const auto link = static_cast<LinkId>(fifos.peek(kind, 16));
  const Port& port = ports_[link];
  // Without a branch, this is the head of the only queue that has one, or else some packet.
  const PacketId head = port.urgent.head & port.queue.head;
  __builtin_prefetch(&packets_[head == no_packet ? 0 : head]);
  if (port.has_data) edge_->expect_pull(far_ends_[reverse(link)]);
}

void Switches::reset_hotspot(ConnectionId connection) {
  if (connection >= hotspots_.size()) hotspots_.resize(connection + 1);
  hotspots_[connection] = {};
}

void Switches::offer(NicId nic) {
  const LinkId link = fabric_->nominal().uplink(nic);
  ports_[link].has_data = true;
  wake(link);
}

[[gnu::flatten]] void Switches::inject(NicId nic, PacketId id) {
  forward(fabric_->nominal().uplink(nic), id, packets_[id]);
}

void Switches::arrive(std::uint64_t argument) {
  const auto id = static_cast<PacketId>(argument);
  if (is_lossy_ && !survives_link(argument)) return;
  const auto ahead = static_cast<std::int32_t>(argument >> 32);
  if (ahead < 0) {
    const Packet packet = packets_[id];
    packets_.release(id);
    edge_->receive(packet);
    return;
  }
  Packet& packet = packets_[id];
  LinkId link = ahead;
  if (packet.choices > 1) {
    link = fabric_->router()
               .classes()
               .port(ahead + static_cast<int>(draw_choice(packet.choices)))
               .link;
  } else if (packet.choices == 0) {
    link = choose_link(id, packet);
    if (link == no_link) {
      discard(id, {Loss::Cause::no_route, packet.link});
      return;
    }
  }
  forward(link, id, packet);
}

/// The high half of the event of the packet's arrival. A switch that has a choice makes it only
/// then.
inline std::int32_t Switches::look_ahead(const Port& port, Packet& packet) {
  if (port.to_nic) return ~static_cast<std::int32_t>(packet.connection);
  packet.choices = 1;
  if (packet.path != nullptr) return *packet.path++;
  const VertexId at = far_ends_[packet.link];
  const auto [leaf, last_link] = accesses_[packet.destination];
  if (at == leaf) return last_link;
  if (plans_paths_) {
    packet.choices = 0;
    return 0;
  }
  Router& router = fabric_->router();
  const auto [first, count] = router.next_port_run(at, leaf);
  if (count == 1) return router.classes().port(first).link;
  packet.choices = is_adaptive_ || count > UINT8_MAX ? 0 : count;
  return first;
}

inline void Switches::forward(LinkId link, PacketId id, Packet& packet) {
  Port& port = ports_[link];
  if (!port.waking && !port.blocked && port.busy_until <= scheduler_->now() &&
      (channels_ == 1 || !next_gate(link, packet).is_closed)) {
    transmit(link, port, id, packet);
  } else if (packet.urgent) {
    enqueue_urgent(link, id);
  } else {
    enqueue(link, port, id, packet);
  }
}

inline bool Switches::has_room(LinkId link, const Port& port, const Packet& packet) const {
  if (pauses_by_input_ || port.from_nic || policy_.overflow == Overflow::credits) return true;
  const std::int64_t most =
      policy_.pool > Bytes{} ? threshold_at(far_ends_[reverse(link)]) : policy_.buffer.count;
  return port.first_spilled == no_packet && port.bytes + packet.size <= most;
}

inline void Switches::enqueue(LinkId link, Port& port, PacketId id, const Packet& packet) {
  if (!packet.tenant && packet.kind == PacketKind::data && port.bytes > 0) {
    note_queue(packet.connection, port.bytes, link, port.tenant_packets > 0);
  }
  if (has_room(link, port, packet)) {
    port.bytes += packet.size;
    port.contenders = 1;
  } else if (policy_.overflow == Overflow::pause) {
    spill(port, id);
  } else {
    turn_away(link, id);
    return;
  }
  if (counts_queued_ && !port.from_nic) count_queued(link, packet, packet.size);
  port.tenant_packets += static_cast<int>(packet.tenant);
  port.queue.push(packets_, id);
  if (!port.waking) wake(link);
}

void Switches::enqueue_urgent(LinkId link, PacketId id) {
  Port& port = ports_[link];
  std::int32_t& bytes = port.urgent_bytes;
  const bool is_lossless = port.from_nic || policy_.overflow == Overflow::pause;
  if (!is_lossless && bytes + packets_[id].size > policy_.buffer.count) {
    discard(id, {Loss::Cause::full_queue, link});
    return;
  }
  bytes += packets_[id].size;
  port.urgent.push(packets_, id);
  if (!port.waking) wake(link);
}

[[gnu::noinline]] void Switches::wake(LinkId link) {
  Port& port = ports_[link];
  if (port.waking || !port.has_work()) return;
  if (port.busy_until <= scheduler_->now()) {
    serve(link);
  } else {
    port.waking = true;
    scheduler_->at(port.busy_until, on_free_, link);
  }
}

void Switches::serve(std::uint64_t link) {
  Port& port = ports_[link];
  const PacketId id = next_packet(static_cast<LinkId>(link), port);
  port.waking = false;
  if (id != no_packet) transmit(static_cast<LinkId>(link), port, id, packets_[id]);
  if (port.waking || !port.has_work()) return;
  port.waking = true;
  schedule(speeds_[port.speed], Kind::other_sent, std::max(port.busy_until, scheduler_->now()),
           on_free_, link);
}

inline PacketId Switches::next_packet(LinkId link, Port& port) {
  if (channels_ > 1 && !port.from_nic) park_closed(link, port);
  const bool others_wait = !port.blocked && (port.has_data || !port.queue.empty());
  // Priority is good for a quarter of the link. With more, the headers trimmed from a large incast
  // would leave no room for its data.
  if (!port.urgent.empty() && (!others_wait || port.urgent_run < sizes_.full.count / 3)) {
    const PacketId id = port.urgent.pop(packets_);
    port.urgent_bytes -= packets_[id].size;
    port.urgent_run = others_wait ? port.urgent_run + packets_[id].size : 0;
    return id;
  }
  if (!others_wait) return no_packet;
  port.urgent_run = 0;
  if (!port.queue.empty() && !port.has_data) return dequeue(link, port);
  constexpr int longest_feedback_run = 64;
  // A NIC's feedback goes first. But on a paused link it could come faster than it leaves.
  if (!port.queue.empty() && port.feedback_run++ < longest_feedback_run) return dequeue(link, port);
  port.feedback_run = 0;
  const Edge::Turn turn = edge_->pull(far_ends_[reverse(link)]);
  port.has_data = turn.more;
  return turn.packet == no_packet && !port.queue.empty() ? dequeue(link, port) : turn.packet;
}

inline PacketId Switches::dequeue(LinkId link, Port& port) {
  const PacketId id = port.queue.pop(packets_);
  Packet& packet = packets_[id];
  port.bytes -= packet.size;
  port.tenant_packets -= static_cast<int>(packet.tenant);
  port.contenders = 0;
  if (counts_queued_ && !port.from_nic) count_queued(link, packet, -packet.size);
  if (port.first_spilled != no_packet) admit_spilled(port);
  if (policy_.marking && port.bytes > policy_.marking->min.count) {
    mark(packet, *policy_.marking, port.bytes);
  }
  return id;
}

[[gnu::noinline]] void Switches::mark(Packet& packet, const Marking& marking, std::int64_t queued) {
  if (packet.marked || packet.kind != PacketKind::data) return;
  if (queued < marking.max.count) {
    const double depth = (Bytes{queued} - marking.min).real() / (marking.max - marking.min).real();
    if (queue_random_.uniform() >= depth * marking.probability) return;
  }
  packet.marked = true;
  if (!packet.tenant) ++counters_.ecn_marks;
}

[[gnu::noinline]] void Switches::do_extras(LinkId link, Packet& packet) {
  if (policy_.overflow == Overflow::credits) exchange_credits(link, packet);
  packet.channel = next_channel(link, packet);
  packet.on_dead_link = ports_[link].down;
  if (!usages_.empty()) note_usage(link, packet);
}

inline void Switches::transmit(LinkId link, Port& port, PacketId id, Packet& packet) {
  if (has_extras_) do_extras(link, packet);
  packet.link = link;
  const std::uint64_t arrival = (static_cast<std::uint64_t>(look_ahead(port, packet)) << 32) | id;
  const Speed& speed = speeds_[port.speed];
  const Time now = scheduler_->now();
  port.idle += Time{std::max<std::int64_t>((now - port.busy_until).ps, 0)};
  if (packet.size != sizes_.full.count) {
    port.busy_until = now + speed.time_for(packet.size);
    schedule(speed,
             packet.size == sizes_.control.count ? Kind::control_arrival : Kind::other_arrival,
             port.busy_until + speed.latency, on_arrival_, arrival);
    return;
  }
  const Time sent = port.busy_until = now + speed.for_full_packet;
  const Time arrives = sent + speed.latency;
  port.waking = true;
  if (EventFifos* fifos = speed.fifos; fifos != nullptr && arrives <= EventFifos::last_time)
      [[likely]] {
    fifos->push(Kind::full_sent, sent, link);
    fifos->push(Kind::full_arrival, arrives, arrival);
  } else {
    scheduler_->at(sent, on_free_, link);
    scheduler_->at(arrives, on_arrival_, arrival);
  }
}

}  // namespace collsim::packet
