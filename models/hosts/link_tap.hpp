#pragma once

#include "common/base/flat_map.hpp"
#include "models/network.hpp"

namespace collsim {

/// Hears of all that a job's ranks put on links and processors, as it starts. `ends` are the two
/// ranks and the lane of a message. For a rank's own work, the second is no rank.
class LinkTap {
 public:
  static constexpr int no_rank = INT32_MAX;

  LinkTap() = default;
  LinkTap(const LinkTap&) = delete;
  LinkTap& operator=(const LinkTap&) = delete;
  virtual ~LinkTap() = default;

  /// Inside hosts. The resources are those of DeviceLinks. This and `sends` return how many times
  /// as long the bytes take, for traffic that the links do not carry.
  virtual double moves(const PairKey& ends, std::span<const Route::Hop> hops, double bytes) = 0;
  /// One of the transfers that a message is striped into.
  virtual double sends(const PairKey& ends, const Transfer& transfer, int stripes) = 0;
  /// The rank's processor or its proxy thread, each of which does one thing at a time.
  virtual void occupies(int rank, Time length) = 0;
  /// The same for the launch of a kernel that stays resident.
  virtual void launches(int rank, Time length) = 0;
  /// One of the rank's messages is shipped, and has left the links.
  virtual void shipped(int /*rank*/, int /*lanes*/) {}
  virtual void drained(int /*rank*/) {}
  /// The delay that the rank's messages may have missed since this was last asked.
  virtual Time take_doubt(int /*rank*/) { return {}; }
};

}  // namespace collsim
