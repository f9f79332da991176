#pragma once

#include "common/base/pool.hpp"
#include "models/network.hpp"
#include "models/traffic/flow_sizes.hpp"

namespace collsim {

/// Other tenants' traffic. Flows arise at each host as a Poisson process. Those beyond the host's
/// limit wait their turn, so an overloaded fabric has a steady state too.
///
/// While the jobs only wait for timeouts, which can take seconds, no flows arise. The tenants are
/// back in their steady state as soon as a job's transfer moves.
class Tenants final : private NetworkClient, private Handler {
 public:
  static bool any(const Settings& settings);
  /// Throws an InputError if the fabric cannot carry the pattern.
  static void check(const Settings& settings, int hosts);

  /// Runs the traffic into its steady state on a flow model of its own, which is far cheaper than
  /// the other models, and hands the open flows over to `network`.
  Tenants(const NetworkContext& context, Network& network);

  /// The share of the host links' rate that so many wire bytes in so long a time are.
  double load_of(double bytes, Time time) const { return bytes / time.seconds() / total_rate_; }
  /// The simulated time, less their rests.
  Time time_at_work() const { return resting_since_.value_or(scheduler_->now()) - rested_; }

 private:
  struct Source {
    /// Hosts of one incast group have equal streams, so they send together to one victim.
    Random random;
    int partner;  ///< the fixed destination, or -1
    Time next_flow{};
    std::vector<int> open_to{};  ///< the destination of each open flow
    /// Numbers its connections, so that their ECMP hashes do not depend on other hosts' timing.
    std::uint32_t started = 0;
    Time alarm = Time::never();
  };

  void make_sources(const Settings& settings, Seed seed);
  void warm_up();
  void run_into_steady_state(Scheduler& scheduler);
  void advance(Source& source) const;
  /// Starts the host's flows that are due, as far as its limit allows.
  void serve(int host);
  void start_flow(int host);
  void look_for_stall();
  void end_rest(std::uint64_t /*unused*/);
  void handle(std::uint64_t host) override;
  void delivered(std::uint32_t flow, const Delivery& delivery) override;
  void aborted(std::uint32_t flow, const std::string& reason) override;

  NetworkContext context_;
  const Fabric* fabric_;
  FlowSizes sizes_;
  int max_flows_;
  int most_to_one_host_;
  Rate link_rate_;
  double total_rate_ = 0;
  double mean_gap_ = 0;  ///< in seconds
  std::vector<Source> sources_;
  std::int64_t flows_started_ = 0;
  /// They look for a stall after so many flows, and next at this count.
  std::int64_t flows_between_looks_ = 0;
  std::int64_t next_look_ = 0;
  Time last_look_;
  std::optional<Time> resting_since_;
  Time rested_;
  /// The two hosts of each open flow.
  Pool<std::pair<int, int>> flows_;
  Scheduler* scheduler_;
  Network* network_;
  MemberHandler<Tenants, &Tenants::end_rest> on_end_of_stall_{*this};
};

}  // namespace collsim
