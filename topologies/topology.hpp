#pragma once

#include "common/config/registry.hpp"
#include "common/config/settings.hpp"
#include "topologies/fabric.hpp"

namespace collsim {

constexpr std::int64_t max_cables = 4'000'000;

/// A fabric that has been sized and checked, which is cheap, but not yet built.
struct FabricPlan {
  int hosts = 0;
  /// Such as "fat tree (k=8) of 128 hosts".
  std::string summary;
  std::vector<std::string> warnings;
  std::function<Fabric()> build;
};

/// Define a `Registered<Topology>` to add one.
struct Topology {
  std::string name;
  std::string help;
  /// Throws an InputError for keys that describe no such fabric.
  FabricPlan (*plan)(const Settings& settings);
  /// Which of the keys that only some topologies share it reads, such as fabric.oversubscription.
  std::vector<const Declaration*> reads{};
  /// Needed only if a key other than fabric.hosts can give its size. See `make_room`.
  void (*make_room)(Settings& settings, int hosts, const Origin& origin) = nullptr;
  /// Its defaults for other keys.
  std::vector<std::pair<std::string, std::string>> implies{};
};

FabricPlan plan_fabric(const Settings& settings);
/// Enlarges the fabric, where it can be and has to be, to hold this many hosts.
void make_room(Settings& settings, int hosts, const Origin& origin);
/// For Declaration::only_with.
Condition topology_reads(const Declaration* key);

/// The keys that every topology reads.
struct Cabling {
  explicit Cabling(const Settings& settings);

  /// A fabric of NICs in order, `nics_per_leaf` to each of as many switches as that takes. The
  /// first of those has the id `nic_count()`.
  Fabric with_leaves(const std::string& stem, int nics_per_leaf) const;
  int nic_count() const { return hosts * nics_per_host; }

  int hosts;
  int nics_per_host;
  Rate rate;
  Time latency;
};

/// A leaf's links to the tier above, under fabric.oversubscription.
struct Uplinks {
  /// Lets a ratio typed as 1.333 mean 4:3.
  static constexpr double slack = 1e-3;

  /// When the ratio gives no whole number of links, they are rounded up in number and slowed to
  /// keep the ratio, with a warning. `host_links` are those of one of the `leaves`.
  Uplinks(const Settings& settings, int leaves, int host_links, std::vector<std::string>& warnings);

  int count;
  Rate rate;
  /// ", 2:1 oversubscribed", or empty.
  std::string summary;
};

/// Throws an InputError for a fabric with more cables than the limit.
void check_cable_count(const Settings& settings, std::int64_t cables);

constexpr int divide_rounding_up(int value, int divisor) {
  return (value + divisor - 1) / divisor;
}

namespace keys {
extern const Key<std::int64_t> hosts;
extern const Key<Rate> bandwidth;
extern const Key<Time> latency;
extern const Key<std::int64_t> nics;
extern const Key<double> oversubscription;
}  // namespace keys

}  // namespace collsim
