#pragma once

#include "algorithms/nccl/plan.hpp"

namespace collsim::nccl {

/// In bytes a second, out of a node through the NICs of so many ranks. See Problem::crowding.
double network_rate(const Problem& problem, int rails, double crowding);

/// What the cost formulas of NCCL's algorithms share. Times are in seconds.
class Hops {
 public:
  /// Hops of a chain of waits; or, as a load, how often the vector crosses the busiest GPU's link
  /// and the busiest node's NICs.
  struct Pair {
    double in_node;
    double between_nodes;
  };

  /// The costs are those of the problem's machine, which a fit varies under one plan.
  Hops(const Problem& problem, const Plan& plan, int rails);

  double launch() const { return launch_; }
  /// What a proxy spends on one message of each of its channels.
  double proxy() const { return proxy_; }
  /// What the thread blocks spend on bytes that all channels share.
  double in_kernel(double bytes) const { return bytes * kernel_seconds_per_byte_; }
  double latency(Pair path) const;
  /// Of bytes that all channels share, along a path.
  double transfer(Pair path, Pair load, double bytes) const;
  /// The same on the slowest hop.
  double slowest(Pair load, double bytes) const;
  double longest_latency(Pair path) const;
  /// A whole pipeline, launch included.
  double pipeline(Pair path, Pair load, double bytes, double chunks) const;

 private:
  double launch_;
  double proxy_ = 0;
  double behind_others_ = 0;  ///< what the last channel waits at the proxy
  Pair latency_{};
  Pair seconds_per_byte_{};
  double kernel_seconds_per_byte_ = 0;
  double before_nic_per_byte_ = 0;
  double cut_through_bytes_ = 0;
};

}  // namespace collsim::nccl
