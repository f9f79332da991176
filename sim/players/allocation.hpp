#pragma once

#include "algorithms/group.hpp"
#include "sim/communicator/envelope.hpp"
#include "sim/players/job_site.hpp"
#include "sim/shortcuts/shortcuts.hpp"

namespace collsim {

/// A job's hosts, with the models of what is inside them.
struct Allocation {
  /// The ranks fill `job_hosts` in order. `timeline` may be null.
  Allocation(const NetworkContext& shared, Network& carrier, HostSpec spec,
             std::vector<int> job_hosts, int ranks, Timeline* timeline);

  /// These come before the job's player is made. See Shortcuts for the arguments.
  void take_shortcuts(SharedShortcuts& shared, int job, bool has_company, LinkWatch* watch);
  void take_no_shortcut() {
    context.merges_in_nodes = context.merges_across_nodes = false;
    if (shortcuts) shortcuts->only_book();
  }

  int host_of(int rank) const { return hosts[rank / host.ranks]; }

  NetworkContext network_context;
  Network* network;
  HostSpec host;
  std::vector<int> hosts;
  DeviceLinks links;
  /// As algorithms see the job. A node is a host, or consecutive hosts of one NVLink domain.
  Group world;
  Processors processors;
  Interconnect interconnect;
  Machine machine;
  RankContext context;
  /// Null if every call is simulated.
  std::unique_ptr<Shortcuts> shortcuts;
  /// Asking it changes only what it remembers.
  mutable JobSite site{*this};
};

}  // namespace collsim
