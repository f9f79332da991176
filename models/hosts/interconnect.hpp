#pragma once

#include "common/machine/protocol.hpp"
#include "models/gpu/kernel_queues.hpp"
#include "models/hosts/device_links.hpp"
#include "models/hosts/host_keys.hpp"
#include "models/network.hpp"

namespace collsim {

/// A message from one rank to another. Those with the same ranks and lane go in order.
struct Message {
  int from = 0;
  int to = 0;
  std::uint32_t lane = 0;
  Bytes size;
  const Protocol* protocol = &plain_protocol;
  std::uint32_t id = 0;
};

/// Carries each message along its route in the machine graph: over NVLink or shared memory, or
/// through PCIe, NICs and the network.
class Interconnect final : private NetworkClient {
 public:
  /// `hosts` has the host of each of the job's nodes, which the ranks fill in order.
  Interconnect(const NetworkContext& context, Network& network, DeviceLinks& links,
               const HostSpec& spec, const std::vector<int>& hosts, int ranks);

  void deliver_to(NetworkClient& client) { client_ = &client; }
  void ship(const Message& message);

  /// Whether their messages need no NIC: they share a host or, for GPUs, an NVLink domain.
  bool are_peers(int a, int b, const Protocol& protocol) const {
    return protocol.on_cpu ? seats_[a].node == seats_[b].node
                           : seats_[a].domain == seats_[b].domain;
  }
  /// One way, when idle.
  Time latency(const Message& message);
  /// Where a message between hosts leaves and enters them. It may use the next NICs too.
  std::pair<NicId, NicId> nics_of(const Message& message) const {
    return {nic_of(message.from, *message.protocol), nic_of(message.to, *message.protocol)};
  }
  /// By lane: what messages between hosts take longer than their route's latency. This lets two
  /// hosts stand for many.
  void lengthen(std::vector<Time> detours);

  /// How a message went that was more than one bare transfer.
  struct Passage {
    KernelQueues::Push push;
    /// When it entered the links, and when its last byte had left them.
    Time entered;
    Time drained;
  };
  /// Of the message that the client is being told of. Null for a bare transfer.
  const Passage* passage() const { return passage_; }

  /// A message's time on the sender's NICs when nothing else uses them.
  Time serialisation(const Message& message) const {
    return Time::from_seconds(message.protocol->bytes_moved(message.size) * seconds_per_byte_);
  }
  struct SlowCable {
    LinkId link;
    Time most_delay;
  };
  /// The slow cable that delayed a message between hosts, which left at `since`.
  std::optional<SlowCable> slow_cable_of(const Message& message, const Delivery& delivery,
                                         Time since) const {
    if (!fabric_->slow_cables().any()) return std::nullopt;
    return find_slow_cable(message, delivery, since);
  }
  /// For cost formulas.
  Machine machine();

 private:
  struct Seat {
    int node;
    int domain;
    int local_index;
    NicId first_nic_of_host;
    NicId nic;  ///< the first of its own
  };
  /// A message that is more than one bare transfer. It arrives when all its legs have.
  struct InFlight {
    Message message;
    Delivery delivery;
    Time added_latency;
    Passage passage;
    int legs_left = 0;
  };

  std::optional<SlowCable> find_slow_cable(const Message& message, const Delivery& delivery,
                                           Time since) const;
  NicId nic_of(int rank, const Protocol& protocol) const;
  /// The rank whose GPU passes the message on to a NIC. That is its sender unless it is relayed.
  int relay_of(int sender, const Protocol& protocol) const;
  Time detour_of(const Message& message) const {
    return detours_.empty() ? Time{} : detours_[message.lane];
  }
  void start(const Message& message, Transfer transfer, int stripes = 1) {
    if (LinkTap* tap = links_->tap()) {
      const double stretch =
          tap->sends({message.from, message.to, message.lane}, transfer, stripes);
      if (stretch > 1) transfer.size = {std::llround(transfer.size.real() * stretch)};
    }
    network_->start(transfer);
  }
  std::uint32_t connection_of(const Message& message, int path) const;
  Time fabric_latency(int from, int to);
  /// The two halves of the route between two peers.
  std::pair<DeviceLinks::Leg, DeviceLinks::Leg> peer_route(const Seat& from, const Seat& to) const;
  void hand_to_proxy(InFlight& flight, Bytes payload);
  void ship_to_peer(std::uint32_t index);
  void cross_pcie(std::uint32_t index);
  void leave_host(std::uint64_t index);
  void delivered(std::uint32_t index, const Delivery& delivery) override;
  void aborted(std::uint32_t index, const std::string& reason) override;
  bool prefetch(std::uint32_t index, int depth) const override;
  void crossed_pcie(std::uint64_t index);
  void end_leg(std::uint32_t index);
  void hold_for_kernel(std::uint64_t index);
  void arrive(std::uint64_t index);

  Scheduler* scheduler_;
  LiveFabric* fabric_;
  Network* network_;
  DeviceLinks* links_;
  NetworkClient* client_ = nullptr;
  HostSpec spec_;
  Framing framing_;
  int nics_per_host_;
  int nics_per_rank_;
  Rate nic_rate_;
  double seconds_per_byte_;
  bool pcie_can_limit_;
  bool adds_nothing_;
  std::vector<Seat> seats_;
  std::vector<Time> nic_free_at_;
  std::vector<Time> detours_;
  const Passage* passage_ = nullptr;
  KernelQueues kernels_;
  Pool<InFlight> in_flight_;
  Route route_;
  MemberHandler<Interconnect, &Interconnect::leave_host> leave_host_{*this};
  MemberHandler<Interconnect, &Interconnect::crossed_pcie> crossed_pcie_{*this};
  MemberHandler<Interconnect, &Interconnect::hold_for_kernel, &Interconnect::prefetch> moved_{
      *this};
  MemberHandler<Interconnect, &Interconnect::arrive, &Interconnect::prefetch> arrive_{*this};
};

}  // namespace collsim
