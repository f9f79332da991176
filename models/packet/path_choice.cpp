// How a switch chooses a packet's way where there are several.

#include <cmath>

#include "models/packet/switches.hpp"

namespace collsim::packet {

inline double Switches::backlog_at(LinkId link) const {
  const Port& port = ports_[link];
  const Time sending = std::max(port.busy_until - scheduler_->now(), Time{});
  const Bytes waiting = Bytes{port.bytes} + (port.blocked ? policy_.buffer : Bytes{});
  return waiting.real() + (static_cast<double>(sending.ps) / speeds_[port.speed].ps_per_byte);
}

[[gnu::noinline]] LinkId Switches::choose_link(PacketId id, Packet& packet) {
  const VertexId at = far_ends_[packet.link];
  const auto [leaf, last_link] = accesses_[packet.destination];
  if (at == leaf) return last_link;

  Router& router = fabric_->router();
  const std::span<const int> choices = router.next_ports(at, leaf);
  if (choices.empty()) return no_link;
  if (plans_paths_ && ports_[packet.link].from_nic) {
    if (const LinkId first = plan_path(id, packet); first != no_link) return first;
  }
  if (choices.size() == 1) return router.link_at(at, choices[0]);
  const std::size_t drawn = draw_choice(choices.size());
  if (!is_adaptive_) return router.link_at(at, choices[drawn]);

  // Starting at a random port spreads the packets that find several equally short queues.
  LinkId best = no_link;
  double least = INFINITY;
  for (std::size_t i = 0; i < choices.size() && least > 0; ++i) {
    const std::size_t index = drawn + i < choices.size() ? drawn + i : drawn + i - choices.size();
    const LinkId link = router.link_at(at, choices[index]);
    if (const double backlog = backlog_at(link); backlog < least) {
      std::tie(best, least) = std::pair{link, backlog};
    }
  }
  return best;
}

/// Returns false for a path that is too long to keep, or of no use.
bool Switches::draw_path(VertexId at, VertexId leaf, int side_steps, PlannedPath& path) {
  Router& router = fabric_->router();
  while (at != leaf) {
    if (path.length + 1 == std::ssize(path.links)) return false;
    const std::span<const int> ports = router.next_ports(at, leaf);
    if (ports.empty()) return false;
    const LinkId link =
        path.length < side_steps
            ? router.any_link_from(at, static_cast<std::uint32_t>(route_random_.bits() >> 32))
            : router.link_at(at, ports[draw_choice(ports.size())]);
    // Routing has yet to learn of it, but nothing forces a detour that way.
    if (side_steps > 0 && ports_[link].down) return false;
    const Speed& speed = speeds_[ports_[link].speed];
    path.links[path.length++] = link;
    path.latency += static_cast<double>((speed.latency + speed.for_full_packet).ps);
    path.backlog += backlog_at(link) * speed.ps_per_byte;
    at = far_ends_[link];
  }
  return true;
}

/// UGAL (Singh, 2005) with knowledge of all queues: the best of a few paths drawn at random.
/// A detour takes links from others, so its queues count double.
LinkId Switches::plan_path(PacketId id, Packet& packet) {
  const auto [leaf, last_link] = accesses_[packet.destination];
  const bool takes_detours = fabric_->router().takes_detours();
  if (id >= planned_.size()) planned_.resize(id + 1);
  if (!planned_[id]) planned_[id] = std::make_unique<PlannedPath>();
  PlannedPath& best = *planned_[id];
  double least = INFINITY;
  for (int turn = 0; turn < (takes_detours ? 6 : 4); ++turn) {
    const int side_steps = takes_detours ? turn / 2 : 0;
    PlannedPath path{};
    if (!draw_path(far_ends_[packet.link], leaf, side_steps, path)) continue;
    const double cost = path.latency + (path.backlog * (side_steps > 0 ? 2 : 1));
    if (cost < least) std::tie(best, least) = std::pair{path, cost};
    if (best.backlog == 0) break;
  }
  if (least == INFINITY) return no_link;
  best.links[best.length] = last_link;
  packet.path = best.links.data() + 1;
  return best.links[0];
}

}  // namespace collsim::packet
