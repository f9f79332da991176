#pragma once

#include <compare>
#include <optional>

namespace collsim {

struct Choice;
struct Problem;

/// Every NIC of a job sends to one other node.
struct Exchange {
  /// A power of two: how far the partner's node lies in the job's order.
  int nodes_apart = 1;
  /// Nodes pair up within blocks of twice that distance. Otherwise all send ahead, around the ring.
  bool in_pairs = false;
  /// The partner's NIC has another index in its host.
  bool changes_rail = false;
  /// It divides its bytes among partners at all distances up to twice `nodes_apart` instead.
  bool spreads = false;

  auto operator<=>(const Exchange&) const = default;
};

/// What an exchange meets on its routes. A load is what the busiest link between switches is asked
/// to carry, over its rate, while the NICs send at theirs.
struct Crossing {
  double mean_latency = 0;     ///< seconds
  double longest_latency = 0;  ///< seconds
  double lone_load = 0;        ///< by one NIC, on any link
  double even_load = 0;        ///< by all, if they spread evenly over their paths
  double routed_load = 0;      ///< by all, with one path each, as the routing gives it
  /// ECMP gives connections between the same two NICs different paths.
  bool hashes_connections = false;
};

/// The place where a job runs, for `auto`. A simulation knows it, and the native libraries do not.
class Site {
 public:
  Site() = default;
  Site(const Site&) = delete;
  Site& operator=(const Site&) = delete;
  virtual ~Site() = default;

  virtual const Crossing& crossing(const Exchange& exchange) = 0;
  /// The seconds that a resolved choice takes on the idle fabric, or infinity once they pass the
  /// limit. Nothing if the site cannot afford a trial of this effort; see `simulation_effort`.
  virtual std::optional<double> trial(const Choice& choice, const Problem& problem, double effort,
                                      double limit) = 0;
};

}  // namespace collsim
