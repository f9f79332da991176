#pragma once

#include "algorithms/group.hpp"
#include "common/row.hpp"
#include "sim/communicator/call_log.hpp"
#include "sim/communicator/job_site.hpp"

namespace collsim {

/// A job's hosts, with the models of what is inside them.
struct Allocation {
  /// `hosts` has the host of each of the job's nodes. `timeline` may be null.
  Allocation(const NetworkContext& shared, Network& carrier, const HostSpec& spec,
             std::vector<int> job_hosts, int ranks, Timeline* timeline)
      : network_context(shared),
        network(&carrier),
        host(spec),
        hosts(std::move(job_hosts)),
        world(Group::world(ranks, host.ranks)),
        links(*shared.scheduler, host.layout(shared.fabric->nominal().nics_per_host()),
              world.node_count()),
        processors(*shared.scheduler, links, host.costs, ranks),
        interconnect(shared, carrier, links, host, hosts, ranks),
        machine(interconnect.machine()),
        context{shared.scheduler, &shared.fabric->nominal(), &interconnect, &processors, timeline} {
  }

  NetworkContext network_context;
  Network* network;
  HostSpec host;
  std::vector<int> hosts;
  Group world;
  HostLinks links;
  Processors processors;
  Interconnect interconnect;
  Machine machine;
  RankContext context;
  /// Asking it changes only what it remembers.
  mutable JobSite site{*this};
};

/// What a job's ranks do in each call: a collective, a workload's step, or a trace.
class Activity {
 public:
  explicit Activity(const RankContext& context) : log(context) {}
  Activity(const Activity&) = delete;
  Activity& operator=(const Activity&) = delete;
  virtual ~Activity() = default;

  /// Chooses its algorithms, or says why one does not apply. It comes before the rest.
  virtual std::optional<std::string> prepare() { return std::nullopt; }
  virtual std::string selected() const { return ""; }
  /// A guess at the length of one call, or 0.
  virtual double expected_seconds() const { return 0; }

  /// Each rank enters after its delay; see CallLog::begin. `draws` differs from call to call.
  virtual void begin_call(const std::vector<Time>& delays, Seed draws, Handler& ended) = 0;
  /// For `ended`. Throws a RunError that says who is blocked, if any rank is.
  virtual void check_finished() const = 0;
  /// Adds the fields that only this activity knows, for the call that has ended.
  virtual void annotate(Row& /*row*/) const {}

  CallLog log;
};

}  // namespace collsim
