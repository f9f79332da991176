#pragma once

#include <array>
#include <string_view>

#include "common/base/units.hpp"

namespace collsim::nccl {

enum class Pattern : std::uint8_t {
  tree,
  ring,
  nvls,
  pat,
  collnet_chain,
  collnet_direct,
  collnet_nvls,
  peer_send,
  network_send
};

/// Whether each channel divides its data among the heads of all the rails.
constexpr bool has_heads(Pattern pattern) {
  return pattern == Pattern::nvls || pattern == Pattern::collnet_direct ||
         pattern == Pattern::collnet_nvls;
}

/// NCCL's three ways to tell a receiver that data has come. It indexes the tables below.
enum Wire : std::uint8_t { ll, ll128, simple };
using ByWire = std::array<double, 3>;

struct WireFormat {
  std::string_view name;
  Bytes chunk;
  /// A channel is used only if it gets this much. Under a ring and LL, this much for each rank.
  Bytes least_per_channel;
  /// What a channel's thread block moves in a ring, in a tree and to a peer in the node, in
  /// host.channel_bandwidth.
  double ring_speed;
  double tree_speed;
  double send_speed;
  /// What a warp moves in one pass. Where the flags travel with the data, the receiver can pass
  /// that much on before the rest of the chunk has come.
  Bytes first_part;
  double payload_share;
};

// docs/nccl.md derives the speeds from NCCL's limits per channel.
inline constexpr std::array<WireFormat, 3> wire_formats{
    {{"ll", {32 << 10}, {4 << 10}, 0.43, 0.125, 1.0 / 3, {256}, 0.5},
     {"ll128", {576'000}, {5 << 10}, 1, 0.4, 0.5, {1920}, 120.0 / 128},
     {"simple", {512 << 10}, {32 << 10}, 2, 0.47, 1.07, {INT64_MAX}, 1}}};

/// What NCCL counts for a channel that sends to another node, on any GPU.
inline constexpr Rate network_send_rate{14e9};

/// A ring's hops in NCCL's tuning table, in microseconds.
inline constexpr ByWire ring_in_node{0.6, 1.9, 3.4};
inline constexpr ByWire ring_network{2.7, 4, 14};

/// A connection's receiver hands its slots back, so half of them are on the way at most.
inline constexpr int slots_of_connection = 8;
inline constexpr int slots_in_flight = slots_of_connection / 2;

}  // namespace collsim::nccl
