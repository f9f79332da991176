#pragma once

#include <array>

#include "algorithms/algorithm.hpp"

namespace collsim::nccl {

/// One of NCCL's three ways to tell a receiver that data has come.
struct WireProtocol {
  std::string_view name;
  Bytes chunk;
  /// A channel is used only if it gets this much. Under a ring and LL, this much for each rank.
  Bytes least_per_channel;
  /// What a channel's thread block moves in a ring and in a tree, in host.channel_bandwidth.
  double ring_speed;
  double tree_speed;
  /// What a warp moves in one pass. Where the flags travel with the data, the receiver can pass
  /// that much on before the rest of the chunk has come.
  Bytes first_part;
  Protocol costs;
};

enum WireIndex : std::uint8_t { ll, ll128, simple };
extern const std::array<WireProtocol, 3> wire_protocols;

using ByWire = std::array<double, 3>;
/// A ring's hops in NCCL's tuning table, in microseconds.
inline constexpr ByWire ring_in_node{0.6, 1.9, 3.4};
inline constexpr ByWire ring_network{2.7, 4, 14};

/// A connection has 8 slots, which its receiver hands back. So half of them are on the way at most.
inline constexpr int slots_in_flight = 4;

/// Channels that take the same route. They run in step, so one message stands for all of theirs.
struct Lane {
  int index;
  int route;
  int first_channel;
  int channels;
};

/// How a call is spread over channels, read from resolved parameters.
struct Channels {
  explicit Channels(const Settings& parameters);

  /// The channels take the routes in turn.
  std::vector<Lane> lanes(int routes) const;
  Span part(Span whole, const Lane& lane) const {
    return Blocks(whole, number).range(lane.first_channel, lane.channels);
  }
  /// In elements.
  Count chunk_of(const Lane& lane, Bytes element_size) const {
    return std::max<Count>(1, chunk.count / element_size.count) * lane.channels;
  }
  /// The local index of the rank beside the rail's NIC.
  int head(const Group& group, int node, int rail) const {
    const auto here = static_cast<int>(group.ranks_on(node).size());
    // A rank's NIC is found by rounding down, so its first rank is found by rounding up.
    return ((rail * here) + (here >= rails ? rails - 1 : 0)) / rails;
  }
  Protocol protocol(const Group& group, const Lane& lane, int rail, double speed) const;

  WireIndex wire_index;
  const WireProtocol* wire;
  int number;
  int rails;
  Bytes chunk;
  bool exact;
};

constexpr Count divide_up(Count whole, Count part) {
  return (whole + part - 1) / part;
}

/// Launches the kernel, and runs its tasks side by side.
Task run_kernel(Comm comm, std::vector<Task> tasks);

extern const Parameter<std::string> protocol_parameter;
extern const Parameter<std::int64_t> channels_parameter;
extern const Parameter<std::int64_t> rails_parameter;
extern const Parameter<Bytes> chunk_parameter;
extern const Parameter<bool> exact_parameter;

}  // namespace collsim::nccl
