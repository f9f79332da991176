#include "sim/players/allocation.hpp"

namespace collsim {
namespace {

Group nodes_of(const HostLayout& layout, const std::vector<int>& hosts, int ranks) {
  std::vector<int> ranks_on_each;
  for (int index = 0; index * layout.ranks < ranks; ++index) {
    if (index == 0 || layout.domain_of(hosts[index]) != layout.domain_of(hosts[index - 1])) {
      ranks_on_each.push_back(0);
    }
    ranks_on_each.back() += std::min(layout.ranks, ranks - (index * layout.ranks));
  }
  return Group::world(ranks_on_each);
}

/// To a cost formula, a node of several hosts is one large host.
Machine with_nodes_of(const Group& world, Machine machine) {
  const int hosts = (world.most_on_a_node() + machine.ranks_per_host - 1) / machine.ranks_per_host;
  machine.ranks_per_host *= hosts;
  machine.nics *= hosts;
  return machine;
}

}  // namespace

Allocation::Allocation(const NetworkContext& shared, Network& carrier, HostSpec spec,
                       std::vector<int> job_hosts, int ranks, Timeline* timeline)
    : network_context(shared),
      network(&carrier),
      host(std::move(spec)),
      hosts(std::move(job_hosts)),
      links(*shared.scheduler, host.layout(shared.fabric->nominal().nics_per_host()),
            static_cast<int>(hosts.size())),
      world(nodes_of(links.graph().layout(), hosts, ranks)),
      processors(*shared.scheduler, links, host.costs, ranks),
      interconnect(shared, carrier, links, host, hosts, ranks),
      machine(with_nodes_of(world, interconnect.machine())),
      context{shared.scheduler, &shared.fabric->nominal(), &interconnect, &processors, timeline} {}

void Allocation::take_shortcuts(SharedShortcuts& shared, int job, bool has_company,
                                LinkWatch* watch) {
  context.merges_across_nodes = !shared.fabric.tells_connections_apart(hosts);
  if (!shared.fabric.allows_skipping()) return;
  shortcuts = std::make_unique<Shortcuts>(
      shared, job, Seating{host, hosts, world.size(), context, &links.graph()}, has_company, watch);
  // Calls that are banned share links, where merged lanes would get too small a share.
  if (shared.bans->attempts > 0) context.merges_in_nodes = context.merges_across_nodes = false;
  context.ledger = shortcuts->tap();
  links.set_tap(context.ledger);
}

}  // namespace collsim
