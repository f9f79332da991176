#pragma once

#include "models/network.hpp"
#include "models/packet/retry_schedule.hpp"

namespace collsim::packet {

/// What the flow model takes from the transport and the switches.
struct Outline {
  explicit Outline(const NetworkContext& context);

  RetrySchedule retries;
  /// What a sender gets out before it has to hear from the other end.
  Bytes window;
  /// The queue that stands in front of a link while it is a bottleneck. Under back-pressure, what
  /// each input of a switch holds.
  Bytes queue;
  /// Whether that input also holds what its link carries in a round trip.
  bool follows_length = false;
};

/// Whether links are lossless and senders do not slow down, so that a full buffer stops the links
/// that feed it.
bool spreads_congestion(const Settings& settings);

}  // namespace collsim::packet
