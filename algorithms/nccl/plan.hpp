#pragma once

#include "algorithms/algorithm.hpp"
#include "algorithms/nccl/wire.hpp"

namespace collsim::nccl {

/// Channels that follow the same ring or tree. They run in step, so one message can stand for
/// all of theirs.
struct ChannelGroup {
  int lane;  ///< of the communicator
  int rail;  ///< whose NICs the ring or the tree crosses the network through
  int tree;  ///< which of the two binary trees, 0 or 1
  int first_channel;
  int channels;
  int order = 0;  ///< of the GPUs, in a job on one node with pairwise links
};

/// How a ring leaves a node from its last GPU.
enum class Exit : std::uint8_t {
  entry_nic,        ///< straight to the NIC that it came in by
  relayed,          ///< to that NIC over NVLink, through the first GPU's buffer (PXN)
  own_nic,          ///< by that GPU's own NIC, so that it changes rail in the network
  own_nic_swapped,  ///< the same, but it passes odd nodes backwards and keeps to the rails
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
  /// A ring or a chain passes a node's ranks place by place, from 0.
  int rank_at(const Group& ranks, const ChannelGroup& group, int node, int place) const;
  int place_of(const Group& ranks, const ChannelGroup& group, int rank) const;
  const std::vector<ChannelGroup>& groups_for(const Comm& comm) const {
    return !exact && comm.may_merge_lanes() ? groups : single_channels;
  }
  KernelTransport transport_of(const Group& ranks, const ChannelGroup& group, int rail) const;

  Pattern pattern = Pattern::ring;
  Wire wire = simple;
  int channels = 1;
  int rails = 1;
  Bytes chunk;                   ///< what a channel moves in one step
  Bytes simple_buffer{4 << 20};  ///< of a connection
  /// GPUs are joined in pairs, so the channels pass them in different orders.
  bool is_pairwise = false;
  int orders = 1;
  /// A node's parent and both its children hang on its first GPU.
  bool has_plain_tree = false;
  /// These three are a ring's. It is cut open at the root of a broadcast or a reduce.
  bool is_chain = false;
  Exit exit = Exit::entry_nic;
  /// A short allreduce goes round in a few chunks of this length, not in one for each rank.
  Bytes least_chunk{};
  /// Of a thread block, what a short broadcast or reduce under LL is given.
  double thread_share = 1;
  /// The share of NVLink's rate that the switch's reductions and multicasts reach.
  double nvls_efficiency = 1;
  /// NCCL's own estimate. It ranks the candidates, and is no prediction.
  double estimate_us = 0;

  /// `choice_of` fills these in.
  bool exact = false;
  std::vector<ChannelGroup> groups;
  std::vector<ChannelGroup> single_channels;
  /// What a rank contributes, for each channel.
  Bytes block{};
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
PointToPoint send_receive(const Problem& problem);

/// The value of `inside_parameter` for one of CollNet's patterns.
std::string_view inside_name(Pattern pattern);

extern const Parameter<std::string> protocol_parameter;
extern const Parameter<std::int64_t> channels_parameter;
extern const Parameter<std::int64_t> rails_parameter;
extern const Parameter<Bytes> chunk_parameter;
extern const Parameter<std::string> inside_parameter;
extern const Parameter<double> efficiency_parameter;
extern const Parameter<bool> exact_parameter;

}  // namespace collsim::nccl
