#pragma once

#include "models/network.hpp"

namespace collsim {

/// What the shortcuts of all jobs know of the fabric, as it is now.
class SharedFabric {
 public:
  /// `has_tenants`: traffic that no job books, a neighbour's too, may be on any link.
  SharedFabric(const NetworkContext& context, bool has_tenants, bool has_several_jobs);

  const NetworkContext& context() const { return context_; }
  bool has_several_jobs() const { return has_several_jobs_; }
  /// Whether rehearsals simulate packets. Equal calls may then differ.
  bool has_packets() const { return has_packets_; }
  /// Whether traffic that meets a skipped call is delayed by an estimate. Jobs that meet at all
  /// tend to go on meeting, and to push each other out of step. A packet waits behind a whole
  /// queue, which is more than its fair share would cost it.
  bool estimates_delays() const { return !has_several_jobs_ && !has_packets_; }
  /// Whether a call that no job disturbs would go as a rehearsal of it does.
  bool is_predictable() const { return is_predictable_ && context_.fabric->is_final(); }
  bool may_become_predictable() const { return is_predictable_; }
  /// Whether one job's flows have it to themselves, and no fault is yet to change.
  bool is_quiet() const { return estimates_delays() && is_predictable(); }
  /// Whether any call may be skipped. SimGrid's own network can be built only once in a process,
  /// and among packets that no rehearsal predicts, the least shift in time changes all later draws.
  bool allows_skipping() const;
  /// Whether hashes, packets or other traffic may tell apart connections between the same NICs of
  /// these hosts.
  bool tells_connections_apart(const std::vector<int>& hosts) const;
  /// Whether one of the router's resources can never be a bottleneck.
  bool is_ample(int resource) {
    if (ample_version_ != context_.fabric->version()) find_ample();
    return !ample_.empty() && ample_[resource];
  }

  std::int64_t rehearsed_messages() const { return rehearsed_messages_; }
  void count_rehearsed(std::int64_t messages) { rehearsed_messages_ += messages; }

  /// A second network on the same fabric, with a clock of its own.
  struct Twin {
    Scheduler scheduler;
    NetworkContext context;
    std::unique_ptr<Network> network;
    int version = 0;
    /// Transfers of an aborted rehearsal may be left in it.
    bool is_spoilt = false;
  };
  /// A new one whenever the last no longer fits.
  const std::shared_ptr<Twin>& twin();

 private:
  void find_ample();

  NetworkContext context_;
  bool has_several_jobs_;
  bool is_predictable_;
  bool has_packets_;
  std::vector<bool> ample_;
  std::int64_t rehearsed_messages_ = 0;
  int ample_version_ = -1;
  std::shared_ptr<Twin> twin_;
};

}  // namespace collsim
