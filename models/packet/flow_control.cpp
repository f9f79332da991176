// What makes switches lossless, PFC or credits, and the deadlock that either can cause.

#include <algorithm>
#include <map>

#include "models/packet/switches.hpp"

namespace collsim::packet {
namespace {

constexpr std::int32_t pause_frame = 1;
constexpr std::int32_t resume_frame = -1;

}  // namespace

/// Headroom holds whatever arrives until the pause takes effect, which is the link's rate times its
/// round trip. So nothing is dropped.
[[gnu::noinline]] void Switches::spill(Port& port, PacketId id) {
  const Packet& packet = packets_[id];
  if (port.first_spilled == no_packet) port.first_spilled = id;
  if (gates_[packet.link].spilled++ > 0) return;
  ++counters_.pauses;
  send_signal(packet.link, pause_frame);
}

[[gnu::noinline]] void Switches::admit_spilled(Port& port) {
  while (port.first_spilled != no_packet) {
    const Packet& packet = packets_[port.first_spilled];
    if (port.bytes + packet.size > policy_.buffer.count) return;
    port.bytes += packet.size;
    port.first_spilled = packet.next;
    if (--gates_[packet.link].spilled == 0) send_signal(packet.link, resume_frame);
  }
}

std::int64_t Switches::pause_level(int gate) const {
  std::int64_t level = policy_.input_limit > Bytes{} ? policy_.input_limit.count : INT32_MAX;
  if (policy_.pool > Bytes{}) {
    level = std::min(level, threshold_at(far_ends_[gate / channels_]));
  } else if (pauses_by_input_) {
    level = std::min(level, policy_.buffer.count);
  }
  const Input& input = inputs_[gate];
  level = std::max<std::int64_t>(level, 0);
  return (input.over_limit ? level / 5 * 4 : level) + input.headroom;
}

void Switches::count_queued(LinkId link, const Packet& packet, std::int32_t bytes) {
  std::int64_t& pool = pools_[far_ends_[reverse(link)]];
  if (policy_.overflow != Overflow::pause) {
    pool += bytes;
    return;
  }
  const int gate = gate_of(packet);
  Input& input = inputs_[gate];
  // An input's headroom is its own, and no part of the pool.
  pool -= std::max(0, input.queued - input.headroom);
  input.queued += bytes;
  pool += std::max(0, input.queued - input.headroom);
  if (!input.over_limit && input.queued <= input.headroom) return;
  if (input.over_limit == (input.queued > pause_level(gate))) return;
  input.over_limit = !input.over_limit;
  if (input.over_limit) ++counters_.pauses;
  send_signal(gate, input.over_limit ? pause_frame : resume_frame);
}

/// The packet gives up its room in this switch and takes room in the next. NICs always have room.
void Switches::exchange_credits(LinkId link, const Packet& packet) {
  const Port& port = ports_[link];
  if (!port.from_nic) free_credits(packet);
  if (port.to_nic) return;
  Gate& gate = next_gate(link, packet);
  gate.credits -= packet.size;
  set_closed(static_cast<int>(&gate - gates_.data()), gate.credits < sizes_.full.count);
}

/// Credits go back in lumps, which saves events. A link that waits is always owed a whole lump.
void Switches::free_credits(const Packet& packet) {
  std::int32_t& owed = gates_[gate_of(packet)].owed;
  owed += packet.size;
  const std::int64_t lump = policy_.buffer.count / (policy_.follows_length ? 8 : 32);
  if (owed <= std::min(lump, (policy_.buffer - sizes_.full).count)) return;
  send_signal(gate_of(packet), std::exchange(owed, 0));
}

[[gnu::noinline]] void Switches::send_signal(int gate, std::int32_t value) {
  ++gates_[gate].signals;
  const Speed& speed = speeds_[ports_[gate / channels_].speed];
  schedule(speed, Kind::signal, scheduler_->now() + speed.latency, on_signal_,
           (static_cast<std::uint64_t>(gate) << 32) | static_cast<std::uint32_t>(value));
}

[[gnu::noinline]] void Switches::signal_arrives(std::uint64_t argument) {
  const auto index = static_cast<int>(argument >> 32);
  const auto value = static_cast<std::int32_t>(argument);
  Gate& gate = gates_[index];
  --gate.signals;
  gate.last_signal = scheduler_->now();
  if (policy_.overflow == Overflow::credits) {
    gate.credits += value;
    set_closed(index, gate.credits < sizes_.full.count);
  } else {
    gate.pauses += value;
    set_closed(index, gate.pauses > 0);
  }
  wake(index / channels_);
}

/// A closed gate blocks its whole port, unless packets in other channels can pass it.
void Switches::set_closed(int gate, bool is_closed) {
  if (std::exchange(gates_[gate].is_closed, is_closed) == is_closed) return;
  Port& port = ports_[gate / channels_];
  // It was not idle.
  if (!is_closed) port.busy_until = std::max(port.busy_until, scheduler_->now());
  if (channels_ > 1 && !port.from_nic) {
    if (!is_closed) port.queue.take_first(packets_, gates_[gate].parked);
    return;
  }
  port.blocked = is_closed;
  blocked_links_ += is_closed ? 1 : -1;
  decide_on_planning();
  if (is_closed) edge_->link_blocked();
}

[[gnu::noinline]] void Switches::park_closed(LinkId link, Port& port) {
  while (!port.queue.empty()) {
    Gate& gate = next_gate(link, packets_[port.queue.head]);
    if (!gate.is_closed) return;
    gate.parked.push(packets_, port.queue.pop(packets_));
  }
}

/// Maps each of the links that the others keep blocked to one of those that do.
std::map<LinkId, LinkId> Switches::held_among(const std::vector<LinkId>& links) const {
  struct Held {
    std::int64_t bytes = 0;
    LinkId by = no_link;
    bool in_headroom = false;
  };
  const bool by_credits = policy_.overflow == Overflow::credits;
  std::map<LinkId, Held> inputs;
  for (const LinkId link : links) {
    const Port& port = ports_[link];
    if (port.from_nic) continue;
    bool in_headroom = false;
    for (PacketId id = port.queue.head; id != no_packet; id = packets_[id].next) {
      in_headroom = in_headroom || id == port.first_spilled;
      Held& held = inputs[packets_[id].link];
      held.bytes += packets_[id].size;
      if (!held.in_headroom) held = {held.bytes, link, in_headroom};
    }
  }
  std::map<LinkId, LinkId> result;
  for (const LinkId link : links) {
    const auto found = inputs.find(link);
    if (found == inputs.end()) continue;
    // One packet in headroom keeps a pause on, but any packet that moves may bring credits.
    const Gate& gate = gates_[link];
    const Held& held = found->second;
    const Input& input = inputs_[link];
    const bool stays_paused =
        held.in_headroom ||
        (input.over_limit && (held.bytes == input.queued || held.bytes > pause_level(link)));
    const std::int64_t unfreed = policy_.buffer.count + input.headroom - gate.credits - gate.owed;
    if (by_credits ? held.bytes == unfreed : stays_paused) result[link] = held.by;
  }
  return result;
}

Deadlock Switches::find_deadlock(Time idle_since) const {
  Deadlock deadlock;
  if (channels_ > 1) return deadlock;
  std::vector<LinkId>& links = deadlock.links;
  for (LinkId link = 0; link < std::ssize(ports_); ++link) {
    const Gate& gate = gates_[link];
    if (ports_[link].blocked && gate.signals == 0 && gate.last_signal <= idle_since) {
      links.push_back(link);
    }
  }
  std::map<LinkId, LinkId> waits_for = held_among(links);
  while (std::erase_if(links, [&](LinkId link) { return !waits_for.contains(link); }) > 0) {
    waits_for = held_among(links);
  }
  if (links.empty()) return deadlock;

  // A walk as long as the list ends on a cycle.
  LinkId on_cycle = links.front();
  for (std::size_t step = 0; step < links.size(); ++step) on_cycle = waits_for[on_cycle];
  deadlock.cycle = {on_cycle};
  while (waits_for[deadlock.cycle.back()] != on_cycle) {
    deadlock.cycle.push_back(waits_for[deadlock.cycle.back()]);
  }
  for (const LinkId link : links) {
    for (PacketId id = ports_[link].queue.head; id != no_packet; id = packets_[id].next) {
      deadlock.connections.push_back(packets_[id].connection);
    }
  }
  return deadlock;
}

}  // namespace collsim::packet
