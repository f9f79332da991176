#pragma once

#include <limits>
#include <optional>

#include "common/base/units.hpp"

namespace collsim {

inline constexpr Rate unlimited{std::numeric_limits<double>::infinity()};

/// How a running GPU kernel moves messages. Nothing is posted, there is no rendezvous, and
/// reductions happen as the data passes.
struct KernelTransport {
  /// Until a peer on NVLink sees the data.
  Time peer_latency{};
  /// What the two hosts add to the fabric's latency.
  Time proxy_latency{};
  /// What the sender's proxy thread spends on each piece of each channel, one after another.
  Time proxy_step{};
  /// What the receiver then takes to finish with the message, where it passes nothing on.
  Time unloading{};
  /// A message is split over this many channels, each a thread block with its own connection.
  int channels = 1;
  Rate channel_rate = unlimited;
  /// The message stands for those of so many lanes, which run in step.
  int lanes = 1;
  /// What a channel can send ahead of its peer's receives: so many bytes, in so many messages.
  Bytes channel_buffer{INT64_MAX};
  int slots = INT32_MAX;
  /// The share of the bytes moved that is payload; flags make up the rest.
  double payload_share = 1;
  /// On NVLink, the receiver starts to pass a message on once it has this much of it.
  Bytes cut_through{INT64_MAX};
  /// A channel hands its part to the NIC in pieces of this size, with so many on the way at once.
  Bytes piece{INT64_MAX};
  int pieces_in_flight = 1;
  /// In a ring, the channels that share a NIC take turns at it. So it sends one's data while the
  /// others still write theirs.
  int channels_at_nic = 1;
  /// Without GPUDirect, the NICs read and write host memory.
  bool through_host = false;
  /// Both ends use the NIC that this world rank has in its host. Negative: their own.
  int rail = -1;
  /// The sender reaches that NIC over NVLink and the PCIe link of the GPU beside it.
  bool relays = false;
  Time relay_latency{};
  /// For switches that reduce. The network carries a contribution to this world rank in place of
  /// its receiver, which stands for the switches. Their answer then costs nothing more.
  int carried_to = -1;
  bool is_switches_answer = false;
  /// What a byte takes of the sender's and of the receiver's NVLink. Not 1 where the switch copies
  /// or merges messages.
  double egress_share = 1;
  double ingress_share = 1;
};

/// How a communicator's operations are carried out. The checker ignores it, and a native run heeds
/// only `on_cpu`.
struct Protocol {
  /// The data sits in host memory and the CPU reduces it, even where ranks are GPUs.
  bool on_cpu = false;
  std::optional<KernelTransport> kernel{};

  /// The bytes that links carry for a message of this size.
  double bytes_moved(Bytes size) const {
    return kernel ? size.real() / kernel->payload_share : size.real();
  }
};

inline constexpr Protocol plain_protocol{};
inline constexpr Protocol cpu_protocol{.on_cpu = true};

}  // namespace collsim
