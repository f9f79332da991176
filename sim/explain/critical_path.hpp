#pragma once

#include <array>
#include <span>
#include <string>

#include "common/results/explanation.hpp"
#include "topologies/fabric.hpp"

namespace collsim {

// NOLINTNEXTLINE(readability-enum-initial-value): only the last leaves a gap, for the tiers.
enum class Cause : std::uint8_t {
  late_arrival,
  latency,
  recovery,
  reduction,
  overhead,
  launch,
  compute,
  transport,
  kernel,
  in_host_links,
  pcie,
  slow_cable,
  /// On the sender's own link, which only the job uses.
  sending,
  /// These two stand once for each tier of links.
  own_traffic,
  tenants = own_traffic + Fabric::max_tiers,
};

/// The time since the first arrival, split by what the chain of waits that led here was spent on.
/// Each message carries its sender's, and a rank adopts that of whatever wakes it.
class CriticalPath {
 public:
  static constexpr int causes = static_cast<int>(Cause::tenants) + Fabric::max_tiers;

  /// In picoseconds. A cause goes by its number, its tier included.
  float& operator[](int cause) { return ps_[cause]; }
  float operator[](int cause) const { return ps_[cause]; }
  /// Adds this much time, split as the other path's is.
  void add_like(const CriticalPath& other, Time time);
  /// The same for a skipped call, which other traffic is estimated to have delayed by a part of it.
  void add_skipped_call(const CriticalPath& rehearsed, Time time, Time delay);
  CriticalPath without(Cause cause) const {
    CriticalPath rest = *this;
    rest.ps_[static_cast<int>(cause)] = 0;
    return rest;
  }

  void add(Cause cause, Time time, int tier = 0) {
    ps_[static_cast<int>(cause) + tier] += static_cast<float>(time.ps);
  }
  void stretch(double factor) {
    for (float& ps : ps_) ps *= static_cast<float>(factor);
  }
  /// Time that shortcuts may have missed on the way. It is no part of the causes.
  void add_doubt(Time time) { doubt_ps_ += static_cast<float>(time.ps); }
  Time doubt() const { return {static_cast<std::int64_t>(doubt_ps_)}; }
  /// Of several slow cables, the path remembers the last that delayed it.
  void name_slow_cable(LinkId link) { slow_cable_ = link & ~1; }
  /// The share of the time that was spent on the fabric's links, latency apart.
  double share_of_links() const;
  /// The share that was lost where the job's transfers met. What a skipped call's messages cost
  /// each other is left out, since no shift in time changes that.
  double share_of_contention() const;
  /// A part of the path's compute for which most ranks wait, such as a pipeline's bubble.
  struct Stall {
    std::string words;
    double ps = 0;
  };
  /// The main cause in words, with its share, and the next if it is large too. A stall is named
  /// from a smaller share on.
  std::string describe(const Fabric& fabric, std::span<const Stall> stalls = {}) const;
  /// In microseconds. `total` is the exact sum, which undoes the rounding of many small additions.
  Explanation::Parts parts(Time total) const;

 private:
  float own_congestion_ps() const;

  // Floats are exact enough for percentages, and every message copies them.
  std::array<float, causes> ps_{};
  float doubt_ps_ = 0;
  /// The congestion that skipped calls have added, less their delays.
  float rehearsed_congestion_ps_ = 0;
  LinkId slow_cable_ = -1;
};

}  // namespace collsim
