// How links and full queues lose packets.

#include <algorithm>
#include <cmath>

#include "models/packet/switches.hpp"

namespace collsim::packet {

[[gnu::noinline]] bool Switches::survives_link(std::uint64_t arrival) {
  const auto id = static_cast<PacketId>(arrival);
  const Packet& packet = packets_[id];
  if (packet.on_dead_link || (dead_links_ > 0 && ports_[packet.link].down)) {
    discard(id, {Loss::Cause::link_down, packet.link});
    return false;
  }
  if (--until_corruption_ > 0) return true;
  draw_next_corruption();
  // A link that corrupts nearly everything counts as down, and is left to the transport.
  if (policy_.retries_on_links && loss_ < 0.5) {
    const Speed& speed = speeds_[ports_[packet.link].speed];
    scheduler_->after(speed.latency + speed.latency + speed.time_for(packet.size), on_arrival_,
                      arrival);
  } else {
    discard(id, {Loss::Cause::corrupted, packet.link});
  }
  return false;
}

/// The gaps between independent losses are geometric, so one draw serves a whole gap.
void Switches::draw_next_corruption() {
  const double gap = corruption_random_.exponential(1) / -std::log1p(-loss_);
  until_corruption_ = 1 + static_cast<std::int64_t>(std::min(gap, 1e18));
}

[[gnu::noinline]] void Switches::turn_away(LinkId link, PacketId id) {
  Packet& packet = packets_[id];
  contend_for_last_place(ports_[link], id);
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
/// chance of it, and `id` becomes the loser.
void Switches::contend_for_last_place(Port& port, PacketId id) {
  if (port.contenders == 0) return;
  Packet& packet = packets_[id];
  Packet& last = packets_[port.queue.tail];
  if (last.link == packet.link || last.size != packet.size) return;
  if (port.contenders < UINT16_MAX) ++port.contenders;
  if (queue_random_.below(port.contenders) != 0) return;
  port.tenant_packets += static_cast<int>(packet.tenant) - static_cast<int>(last.tenant);
  std::swap(last, packet);
  last.next = no_packet;
  // A planned path goes with its packet, or the next one to take the loser's id would overwrite it.
  if (const PacketId most = std::max(id, port.queue.tail); most >= planned_.size())
    planned_.resize(most + 1);
  std::swap(planned_[id], planned_[port.queue.tail]);
}

void Switches::count_drop(LinkId link) {
  ++counters_.drops;
  if (drop_listener_) drop_listener_(link);
}

[[gnu::noinline]] void Switches::discard(PacketId id, Loss loss) {
  const Packet packet = packets_[id];
  packets_.release(id);
  // A trimmed packet has been counted.
  if (packet.kind != PacketKind::trimmed) count_drop(loss.link);
  if (policy_.overflow == Overflow::credits && !ports_[packet.link].to_nic) free_credits(packet);
  edge_->lost(packet, loss);
}

}  // namespace collsim::packet
