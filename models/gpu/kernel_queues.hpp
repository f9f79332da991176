#pragma once

#include "common/base/flat_map.hpp"
#include "common/machine/protocol.hpp"
#include "models/network.hpp"

namespace collsim {

/// What GPU kernels add to the links' time. The thread blocks of a lane push its messages out
/// one after another, at their own rate.
class KernelQueues {
 public:
  /// One message's way out of its sender's kernel.
  struct Push {
    Time start;
    /// Its turn in the lane.
    Time began{};
    Time length{};
    /// When the kernel has pushed out enough for the NIC to begin.
    Time ready{};
    /// When it has pushed out all that the receiver waits for.
    Time done{};
    /// When the proxy thread lets it end.
    Time proxied{};
    /// How often its pieces wait for the way across the network, one after another.
    double trips = 0;
  };

  /// `to_peer` is true on NVLink.
  Push push(const PairKey& ranks_and_lane, Bytes size, const KernelTransport& kernel, bool to_peer,
            Time now);

  /// A message for the network also takes its turn at the proxy thread of this rank. Returns how
  /// long that works on it.
  Time pass_proxy(int rank, Bytes size, const KernelTransport& kernel, Push& push);

  /// How long before the proxy's work on a message is over the message may end. A pair of lanes
  /// falls into turns at its first hop, and after that neither waits for the other.
  static Time proxy_overlap(const KernelTransport& kernel) {
    return kernel.proxy_step * (kernel.lanes == 2 ? 2 : 1);
  }

  /// When a message arrives whose links have done their part now. It is no faster than the kernel
  /// that sends it.
  static Time arrival(const Push& push, Time now, Delivery& delivery);

 private:
  FlatMap<Time> free_at_;
  std::vector<Time> proxy_free_at_;
};

}  // namespace collsim
