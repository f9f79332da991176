#pragma once

#include "common/base/pool.hpp"
#include "models/network.hpp"
#include "models/traffic/flow_sizes.hpp"

namespace collsim {

/// Other tenants' traffic. Flows arise at each host as a Poisson process. Those beyond the host's
/// limit wait their turn, so an overloaded fabric has a steady state too.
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

 private:
  struct Source {
    /// Hosts of one incast group have equal streams, so they send together to one victim.
    Random random;
    int partner;  ///< the fixed destination, or -1
    Time next_flow{};
    std::vector<int> open_to{};  ///< the destination of each open flow
    /// Numbers its connections, so that their ECMP hashes do not depend on other hosts' timing.
    std::uint32_t started = 0;
    bool alarm_set = false;
  };

  void make_sources(const Settings& settings, Seed seed);
  void warm_up(const NetworkContext& context, Network& network);
  void run_into_steady_state(Scheduler& scheduler);
  void advance(Source& source) const;
  /// Starts the host's flows that are due, as far as its limit allows.
  void serve(int host);
  void start_flow(int host);
  void handle(std::uint64_t host) override;
  void delivered(std::uint32_t flow, const Delivery& delivery) override;
  void aborted(std::uint32_t flow, const std::string& reason) override;

  const Fabric* fabric_;
  FlowSizes sizes_;
  int max_flows_;
  int most_to_one_host_;
  Rate link_rate_;
  double total_rate_ = 0;
  double mean_gap_ = 0;  ///< in seconds
  std::vector<Source> sources_;
  std::uint32_t flows_started_ = 0;
  /// The two hosts of each open flow.
  Pool<std::pair<int, int>> flows_;
  Scheduler* scheduler_ = nullptr;
  Network* network_ = nullptr;
};

}  // namespace collsim
