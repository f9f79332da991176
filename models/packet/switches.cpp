#include "models/packet/switches.hpp"

#include <algorithm>
#include <cmath>

namespace collsim::packet {

Switches::Switches(const NetworkContext& context, const SwitchPolicy& policy, PacketSizes sizes,
                   Edge& edge)
    : scheduler_(context.scheduler),
      fabric_(context.fabric),
      edge_(&edge),
      policy_(policy),
      sizes_(sizes),
      ports_(fabric_->nominal().links().size()),
      gates_(ports_.size(), {.credits = static_cast<std::int32_t>(policy.buffer.count)}),
      usages_(ports_.size()),
      loss_((*context.settings)[keys::loss]),
      corruption_random_(context.seed.child("loss")),
      route_random_(context.seed.child("spray")),
      queue_random_(context.seed.child("queues")) {
  const Fabric& fabric = fabric_->nominal();
  for (LinkId id = 0; id < std::ssize(ports_); ++id) {
    const Link& link = fabric.link(id);
    Port& port = ports_[id];
    port.latency = link.latency;
    port.ps_per_byte = 1e12 / link.rate.bytes_per_second;
    port.from_nic = fabric.is_nic(link.from);
    port.to_nic = fabric.is_nic(link.to);
    far_ends_.push_back(link.to);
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
  dead_links_ += static_cast<int>(down) - static_cast<int>(port.down);
  port.down = down;
  if (down) return;
  if (sizes_.full / rate > Time{Time::limit_ps / 2}) Time::overflow();
  port.ps_per_byte = 1e12 / rate.bytes_per_second;
  const Link& nominal = fabric_->nominal().link(link);
  port.fifos = rate == nominal.rate ? fifos_for(nominal) : no_fifos;
}

std::uint8_t Switches::fifos_for(const Link& link) {
  const std::pair sort{link.rate, link.latency};
  const auto index = std::ranges::find(sorts_, sort) - sorts_.begin();
  if (index == most_sorts) return no_fifos;
  if (index == std::ssize(sorts_)) sorts_.push_back(sort);
  return static_cast<std::uint8_t>(index * fifos_per_sort);
}

Time Switches::next_time() const {
  return fifos_.next_time(fifos_.earliest(most_sorts * fifos_per_sort));
}

[[gnu::flatten]] void Switches::run() {
  const int count = static_cast<int>(sorts_.size()) * fifos_per_sort;
  while (true) {
    // A constant count unrolls the search, and most fabrics have one sort of link.
    const int fifo =
        count == fifos_per_sort ? fifos_.earliest(fifos_per_sort) : fifos_.earliest(count);
    if (!scheduler_->step_to(fifos_.next_time(fifo))) return;
    const std::uint64_t argument = fifos_.pop(fifo);
    const int kind = fifo % fifos_per_sort;
    if (kind >= full_arrival) {
      prefetch_arrivals(fifo);
      arrive(argument);
    } else if (kind == signal) {
      signal_arrives(argument);
    } else {
      prefetch_departures(fifo);
      serve(argument);
    }
  }
}

/// A large fabric's packets and ports do not fit the cache, and each leads to the next.
inline void Switches::prefetch_arrivals(int fifo) {
  if (fifos_.size(fifo) <= 12) return;
  const auto ahead = [&](int events) -> const Packet& {
    return packets_[static_cast<PacketId>(fifos_.peek(fifo, events))];
  };
  __builtin_prefetch(&ahead(12));
  __builtin_prefetch(ahead(6).path);
  if (const LinkId* path = ahead(3).path; path != nullptr && (fifos_.peek(fifo, 3) >> 32) == 0) {
    __builtin_prefetch(&ports_[*path]);
  }
}

inline void Switches::prefetch_departures(int fifo) {
  if (fifos_.size(fifo) <= 8) return;
  __builtin_prefetch(&ports_[fifos_.peek(fifo, 8)]);
  const Port& port = ports_[fifos_.peek(fifo, 4)];
  __builtin_prefetch(&packets_[port.queue.empty() ? 0 : port.queue.head]);
  __builtin_prefetch(&packets_[port.urgent.empty() ? 0 : port.urgent.head]);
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

void Switches::inject(NicId nic, PacketId id) {
  forward(fabric_->nominal().uplink(nic), id);
}

void Switches::arrive(std::uint64_t argument) {
  const auto id = static_cast<PacketId>(argument);
  if (!survives_link(id)) return;
  if (argument != id) {
    const Packet packet = packets_[id];
    packets_.release(id);
    edge_->receive(packet);
    return;
  }
  Packet& packet = packets_[id];
  const LinkId link = packet.path != nullptr ? *packet.path++ : choose_link(packet);
  if (link == no_link) {
    discard(id, {Loss::Cause::no_route, packet.link});
  } else {
    forward(link, id);
  }
}

inline bool Switches::survives_link(PacketId id) {
  const Packet& packet = packets_[id];
  if (packet.on_dead_link || (dead_links_ > 0 && ports_[packet.link].down)) {
    discard(id, {Loss::Cause::link_down, packet.link});
    return false;
  }
  if (--until_corruption_ > 0) return true;
  draw_next_corruption();
  discard(id, {Loss::Cause::corrupted, packet.link});
  return false;
}

/// The gaps between independent losses are geometric, so one draw serves a whole gap.
void Switches::draw_next_corruption() {
  const double gap = corruption_random_.exponential(1) / -std::log1p(-loss_);
  until_corruption_ = 1 + static_cast<std::int64_t>(std::min(gap, 1e18));
}

LinkId Switches::choose_link(const Packet& packet) {
  const VertexId at = far_ends_[packet.link];
  const auto [leaf, last_link] = accesses_[packet.destination];
  if (at == leaf) return last_link;

  Router& router = fabric_->router();
  const std::span<const int> choices = router.next_ports(at, leaf);
  if (choices.size() <= 1) return choices.empty() ? no_link : router.link_at(at, choices[0]);
  const std::size_t drawn = ((route_random_.bits() >> 32) * choices.size()) >> 32;
  if (router.routing() != Routing::adaptive) return router.link_at(at, choices[drawn]);

  // Starting at a random port spreads the packets that find several equally short queues.
  LinkId best = no_link;
  double least = INFINITY;
  for (std::size_t i = 0; i < choices.size() && least > 0; ++i) {
    const std::size_t index = drawn + i < choices.size() ? drawn + i : drawn + i - choices.size();
    const LinkId link = router.link_at(at, choices[index]);
    const Port& port = ports_[link];
    const Time sending = std::max(port.busy_until - scheduler_->now(), Time{});
    const Bytes waiting = Bytes{port.bytes} + (port.blocked ? policy_.buffer : Bytes{});
    const double backlog = waiting.real() + (static_cast<double>(sending.ps) / port.ps_per_byte);
    if (backlog < least) std::tie(best, least) = std::pair{link, backlog};
  }
  return best;
}

inline void Switches::forward(LinkId link, PacketId id) {
  const Port& port = ports_[link];
  if (!port.waking && !port.blocked && port.busy_until <= scheduler_->now()) {
    transmit(link, id);
  } else if (packets_[id].urgent) {
    enqueue_urgent(link, id);
  } else {
    enqueue(link, id);
  }
}

void Switches::enqueue(LinkId link, PacketId id) {
  Port& port = ports_[link];
  const Packet& packet = packets_[id];
  if (!packet.tenant && packet.kind == PacketKind::data && port.bytes > 0) {
    note_queue(packet.connection, port.bytes, link, port.tenant_packets > 0);
  }
  const bool fits =
      port.first_spilled == no_packet && port.bytes + packet.size <= policy_.buffer.count;
  if (fits || port.from_nic || policy_.overflow == Overflow::credits) {
    port.bytes += packet.size;
    port.contenders = 1;
  } else if (policy_.overflow == Overflow::pause) {
    spill(port, id);
  } else {
    turn_away(link, id);
    return;
  }
  if (policy_.input_limit > Bytes{}) count_input(port, packet.link, packet.size);
  port.tenant_packets += static_cast<int>(packet.tenant);
  port.queue.push(packets_, id);
  wake(link);
}

void Switches::enqueue_urgent(LinkId link, PacketId id) {
  Port& port = ports_[link];
  std::int32_t& bytes = gates_[link].urgent_bytes;
  const bool is_lossless = port.from_nic || policy_.overflow == Overflow::pause;
  if (!is_lossless && bytes + packets_[id].size > policy_.buffer.count) {
    discard(id, {Loss::Cause::full_queue, link});
    return;
  }
  bytes += packets_[id].size;
  port.urgent.push(packets_, id);
  wake(link);
}

void Switches::turn_away(LinkId link, PacketId id) {
  Packet& packet = packets_[id];
  contend_for_last_place(ports_[link], packet);
  if (policy_.overflow == Overflow::drop || packet.kind != PacketKind::data) {
    discard(id, {Loss::Cause::full_queue, link});
    return;
  }
  count_drop(link);
  packet.kind = PacketKind::trimmed;
  packet.size = static_cast<std::int32_t>(sizes_.control.count);
  packet.urgent = true;
  enqueue_urgent(link, id);
}

/// Simulated senders keep exact step, so the same input would take every place that comes free.
/// Real clocks drift. So all inputs that want the place within one packet's time have an equal
/// chance of it, and `packet` becomes the loser.
void Switches::contend_for_last_place(Port& port, Packet& packet) {
  if (port.contenders == 0) return;
  Packet& last = packets_[port.queue.tail];
  if (last.link == packet.link || last.size != packet.size) return;
  if (port.contenders < UINT16_MAX) ++port.contenders;
  if (queue_random_.below(port.contenders) != 0) return;
  port.tenant_packets += static_cast<int>(packet.tenant) - static_cast<int>(last.tenant);
  std::swap(last, packet);
  last.next = no_packet;
}

void Switches::wake(LinkId link) {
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
  const PacketId id = next_packet(static_cast<LinkId>(link));
  port.waking = false;
  if (id != no_packet) transmit(static_cast<LinkId>(link), id);
  if (port.waking || !port.has_work()) return;
  port.waking = true;
  schedule(port, other_sent, std::max(port.busy_until, scheduler_->now()), on_free_, link);
}

inline PacketId Switches::next_packet(LinkId link) {
  Port& port = ports_[link];
  const bool others_wait = !port.blocked && (port.has_data || !port.queue.empty());
  // Priority is good for a quarter of the link. With more, the headers trimmed from a large incast
  // would leave no room for its data.
  if (!port.urgent.empty() && (!others_wait || port.urgent_run < sizes_.full.count / 3)) {
    const PacketId id = port.urgent.pop(packets_);
    gates_[link].urgent_bytes -= packets_[id].size;
    port.urgent_run = others_wait ? port.urgent_run + packets_[id].size : 0;
    return id;
  }
  if (!others_wait) return no_packet;
  port.urgent_run = 0;
  if (!port.queue.empty() && !port.has_data) return dequeue(port);
  constexpr int longest_feedback_run = 64;
  // A NIC's feedback goes first. But on a paused link it could come faster than it leaves.
  if (!port.queue.empty() && port.feedback_run++ < longest_feedback_run) return dequeue(port);
  port.feedback_run = 0;
  const Edge::Turn turn = edge_->pull(fabric_->nominal().link(link).from);
  port.has_data = turn.more;
  return turn.packet == no_packet && !port.queue.empty() ? dequeue(port) : turn.packet;
}

inline PacketId Switches::dequeue(Port& port) {
  const PacketId id = port.queue.pop(packets_);
  Packet& packet = packets_[id];
  port.bytes -= packet.size;
  port.tenant_packets -= static_cast<int>(packet.tenant);
  port.contenders = 0;
  if (policy_.input_limit > Bytes{}) count_input(port, packet.link, -packet.size);
  if (port.first_spilled != no_packet) admit_spilled(port);
  if (policy_.marking && port.bytes > policy_.marking->min.count) {
    mark(packet, *policy_.marking, port.bytes);
  }
  return id;
}

void Switches::mark(Packet& packet, const Marking& marking, std::int64_t queued) {
  if (packet.marked || packet.kind != PacketKind::data) return;
  if (queued < marking.max.count) {
    const double depth = (Bytes{queued} - marking.min).real() / (marking.max - marking.min).real();
    if (queue_random_.uniform() >= depth * marking.probability) return;
  }
  packet.marked = true;
  if (!packet.tenant) ++counters_.ecn_marks;
}

inline void Switches::transmit(LinkId link, PacketId id) {
  Port& port = ports_[link];
  Packet& packet = packets_[id];
  if (policy_.overflow == Overflow::credits) exchange_credits(link, packet);
  packet.link = link;
  packet.on_dead_link = port.down;
  // Never zero, so that a connection's packets have distinct times.
  const auto duration =
      static_cast<std::int64_t>(std::max(packet.size * port.ps_per_byte + 0.5, 1.0));
  if (port.watched) note_usage(link, packet, {duration});
  port.busy_until = scheduler_->now() + Time{duration};
  Fifo fifo = packet.size == sizes_.control.count ? control_arrival : other_arrival;
  if (packet.size == sizes_.full.count) {
    fifo = full_arrival;
    port.waking = true;
    schedule(port, full_sent, port.busy_until, on_free_, link);
  }
  schedule(port, fifo, port.busy_until + port.latency, on_arrival_,
           (static_cast<std::uint64_t>(port.to_nic) << 32) | id);
}

void Switches::count_drop(LinkId link) {
  ++counters_.drops;
  if (drop_listener_) drop_listener_(link);
}

void Switches::discard(PacketId id, Loss loss) {
  const Packet packet = packets_[id];
  packets_.release(id);
  // A trimmed packet has been counted.
  if (packet.kind != PacketKind::trimmed) count_drop(loss.link);
  if (policy_.overflow == Overflow::credits && !ports_[packet.link].to_nic) free_credits(packet);
  edge_->lost(packet, loss);
}

}  // namespace collsim::packet
