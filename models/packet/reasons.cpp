#include "models/packet/reasons.hpp"

#include <fmt/format.h>

namespace collsim::packet {
namespace {

std::string ends(const Fabric& fabric, VertexId from, VertexId to) {
  return fmt::format("from {} to {}", fabric.name(from), fabric.name(to));
}

std::string describe(const Fabric& fabric, Loss loss) {
  if (loss.cause == Loss::Cause::none) {
    return "nothing was lost, so network.timeout is shorter than the round trip with its queues";
  }
  const Link& link = fabric.link(loss.link);
  const std::string where = ends(fabric, link.from, link.to);
  switch (loss.cause) {
    case Loss::Cause::full_queue:
      return fmt::format("its last loss was at the full queue {}", where);
    case Loss::Cause::corrupted:
      return fmt::format("its last loss was a random one (network.loss) on the link {}", where);
    case Loss::Cause::link_down:
      return fmt::format("the link {} is down", where);
    default:
      return fmt::format("links are down, and {} has no route", fabric.name(link.to));
  }
}

}  // namespace

std::string retries_reason(const Fabric& fabric, const Connection& connection, int retries) {
  return fmt::format("the connection {} ran out of retries ({}): {}",
                     ends(fabric, connection.key().from, connection.key().to), retries,
                     describe(fabric, connection.last_loss()));
}

std::string cut_reason(const Fabric& fabric, const Connection& connection) {
  return fmt::format("the connection {} is cut for good, so its retries must run out: {}",
                     ends(fabric, connection.key().from, connection.key().to),
                     describe(fabric, connection.last_loss()));
}

std::string deadlock_reason(const Fabric& fabric, const std::vector<LinkId>& cycle,
                            Overflow overflow) {
  std::vector<std::string> switches{fabric.name(fabric.link(cycle.front()).from)};
  for (const LinkId link : cycle) switches.push_back(fabric.name(fabric.link(link).to));
  return fmt::format(
      "{} deadlock: each link of the cycle {} waits for room that the next holds. "
      "All data shares one virtual lane; network.virtual_channels=true prevents this",
      overflow == Overflow::credits ? "credit" : "PFC pause", join(switches, " > "));
}

}  // namespace collsim::packet
