#pragma once

#include "algorithms/algorithm.hpp"
#include "algorithms/nccl/wire.hpp"

namespace collsim::nccl {

/// Channels that follow the same ring or tree. They run in step, so one message stands for all of
/// theirs.
struct ChannelGroup {
  int lane;  ///< of the communicator
  int rail;  ///< whose NICs the ring or the tree crosses the network through
  int tree;  ///< which of the two binary trees, 0 or 1
  int first_channel;
  int channels;
};

/// What NCCL has decided for a call: its pattern, its wire protocol, and its channels with the ring
/// or tree of each.
struct Plan final : Decisions {
  /// Throws a RunError for a choice that has not been resolved.
  static const Plan& of(const Choice& choice);

  Span part(Span whole, const ChannelGroup& group) const {
    return Blocks(whole, channels).range(group.first_channel, group.channels);
  }
  /// In elements.
  Count chunk_of(const ChannelGroup& group, Bytes element_size) const {
    return std::max<Count>(1, chunk.count / element_size.count) * group.channels;
  }
  /// The local index of the rank beside the rail's NIC.
  int head(const Group& ranks, int node, int rail) const {
    const auto here = static_cast<int>(ranks.ranks_on(node).size());
    // A rank's NIC is found by rounding down, so its first rank is found by rounding up.
    return ((rail * here) + (here >= rails ? rails - 1 : 0)) / rails;
  }
  KernelTransport transport_of(const Group& ranks, const ChannelGroup& group, int rail) const;

  Pattern pattern = Pattern::ring;
  Wire wire = simple;
  int channels = 1;
  int rails = 1;
  Bytes chunk;  ///< what a channel moves in one step
  bool exact = false;
  /// The share of NVLink's rate that the switch's reductions and multicasts reach.
  double nvls_efficiency = 1;
  /// NCCL's own estimate. It ranks the candidates, and is no prediction.
  double estimate_us = 0;

  /// `choice_of` fills these in.
  std::vector<ChannelGroup> groups;
  KernelTransport transport;
};

/// The resolved choice that follows the plan. Its parameters are those asked for, and what the plan
/// has settled.
Choice choice_of(Plan plan, const Problem& problem, const Settings& asked);

constexpr Count divide_up(Count whole, Count part) {
  return (whole + part - 1) / part;
}

/// Launches the kernel, and runs its tasks side by side.
Task run_kernel(Comm comm, std::vector<Task> tasks);

/// ncclSend and ncclRecv.
PointToPoint send_receive(const Machine& machine);

extern const Parameter<std::string> protocol_parameter;
extern const Parameter<std::int64_t> channels_parameter;
extern const Parameter<std::int64_t> rails_parameter;
extern const Parameter<Bytes> chunk_parameter;
extern const Parameter<double> efficiency_parameter;
extern const Parameter<bool> exact_parameter;

}  // namespace collsim::nccl
