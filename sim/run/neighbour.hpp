#pragma once

#include "common/config/settings.hpp"
#include "topologies/placement.hpp"

namespace collsim {

/// A job on other hosts that loops a collective for as long as the scenario's job runs.
struct Neighbour {
  static bool any(const Settings& settings);
  /// Gives the job its part of the fabric, unless it names its ranks or hosts.
  static void leave_room(Settings& job, int fabric_hosts, int ranks_per_host);

  /// Throws an InputError if it does not fit beside the job's hosts.
  Neighbour(const Settings& scenario, int job_hosts, int fabric_hosts, int ranks_per_host);

  /// The job's hosts, and the neighbour's.
  std::vector<std::vector<int>> share_hosts(const Fabric& fabric, Seed seed) const;
  /// Such as "incast on 16 hosts, interleaved".
  std::string summary() const;
  std::vector<std::string> warnings() const;

  /// As if it were the scenario's job.
  Settings settings;
  int hosts;
  /// It starts calls for `burst`, and then rests for `pause`.
  Time burst;
  Time pause;

 private:
  Settings scenario_;
  int job_hosts_;
};

}  // namespace collsim
