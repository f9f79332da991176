#pragma once

#include "algorithms/nccl/plan.hpp"

namespace collsim::nccl {

/// How NCCL spreads a group's sends and receives over its channels. A rank takes its peers in
/// rounds. A batch of up to eight rounds shares the warps of a set of channels, and each set works
/// through its batches in turn.
struct SendPlan final : Decisions {
  explicit SendPlan(const Problem& problem);
  static const SendPlan& of(const Choice& choice);

  int channels_for(Bytes message) const;
  /// Through the sender's own NIC, if it leaves the node.
  KernelTransport transport(const Machine& machine, Bytes message, bool is_remote) const;
  KernelTransport transport(Bytes message, bool is_remote) const;

  int channels;  ///< that all peers share
  /// For one peer. It gets more than `fewest` only for a long message.
  int fewest;
  int most;
  Bytes chunk;
  bool spans_nodes;
  bool has_ll;
  /// The ranks are taken in groups of this size, and all of a group lie in one node.
  int group_size;
  int batch = 1;  ///< in rounds
  int sets = 1;
  /// Which NIC a send to another node leaves by.
  enum class Route : std::uint8_t { own_nic, receivers_rail, relayed };
  Route route = Route::own_nic;
  int ranks_per_host;

 private:
  enum Way : std::uint8_t { peer_ll, peer, network };
  static KernelTransport one_channel(const Machine& machine, Way way);
  Way way_of(Bytes message, bool is_remote) const;
  KernelTransport spread(KernelTransport transport, Bytes message, Way way) const;

  std::array<KernelTransport, 3> by_way_;
};

}  // namespace collsim::nccl
