#pragma once

#include "common/protocol.hpp"
#include "models/hosts/host_channels.hpp"
#include "models/network.hpp"

namespace collsim {

/// A message from one rank to another. Those with the same ranks and lane go in order.
struct Shipment {
  int from = 0;
  int to = 0;
  std::uint32_t lane = 0;
  Bytes size;
  const Protocol* protocol = &plain_protocol;
  std::uint32_t id = 0;
};

/// Carries messages between ranks: inside a host, or through PCIe, NICs and the network.
class Interconnect final : private NetworkClient {
 public:
  /// `hosts` has the host of each of the job's nodes, which the ranks fill in order.
  Interconnect(const NetworkContext& context, Network& network, HostChannels& channels,
               const HostSpec& spec, const std::vector<int>& hosts, int ranks);

  void deliver_to(NetworkClient& client) { client_ = &client; }
  void ship(const Shipment& shipment);

  bool share_a_host(int a, int b) const {
    return seats_[a].first_nic_of_host == seats_[b].first_nic_of_host;
  }
  /// One way, when idle.
  Time latency(int from, int to);
  /// A message's time on the sender's NICs when nothing else uses them.
  Time serialisation(const Shipment& shipment) const {
    const double bytes = static_cast<double>(shipment.size.count) * seconds_per_byte_;
    return Time::from_seconds(bytes * shipment.protocol->weight / shipment.protocol->payload_share);
  }
  struct SlowCable {
    LinkId link;
    Time most_delay;
  };
  /// The slow cable that delayed a message between hosts, which left at `since`.
  std::optional<SlowCable> slow_cable_of(const Shipment& shipment, const Delivery& delivery,
                                         Time since) const {
    if (!fabric_->slow_cables().any()) return std::nullopt;
    return find_slow_cable(shipment, delivery, since);
  }
  /// For cost formulas.
  Machine machine();

 private:
  struct Seat {
    NicId first_nic_of_host;
    int local_index;
    NicId nic;  ///< the first of its own
  };
  /// A message that is more than one bare transfer. It arrives when all its legs have.
  struct Journey {
    Shipment shipment;
    Delivery delivery;
    Time added_latency;
    Time start;
    /// When the sender's kernel can have pushed out all that the receiver waits for.
    Time pushed{};
    /// When it has pushed out enough for the NIC to begin.
    Time ready{};
    int legs_left = 0;
  };

  std::optional<SlowCable> find_slow_cable(const Shipment& shipment, const Delivery& delivery,
                                           Time since) const;
  NicId nic_of(int rank, const Protocol& protocol) const;
  std::uint32_t connection_of(const Shipment& shipment, int path) const;
  void ship_in_host(std::uint32_t index);
  void leave_host(std::uint64_t index);
  void delivered(std::uint32_t index, const Delivery& delivery) override;
  void aborted(std::uint32_t index, const std::string& reason) override;
  void crossed_pcie(std::uint64_t index);
  void end_leg(std::uint32_t index);
  const HostCosts& costs_of(const Protocol& protocol) const {
    return protocol.in_tree ? tree_costs_ : spec_.costs;
  }
  void push_through_kernel(Journey& journey);
  void hold_for_kernel(std::uint64_t index);
  void arrive(std::uint64_t index);

  Scheduler* scheduler_;
  LiveFabric* fabric_;
  Network* network_;
  HostChannels* channels_;
  NetworkClient* client_ = nullptr;
  HostSpec spec_;
  HostCosts tree_costs_;
  Framing framing_;
  int nics_per_host_;
  int nics_per_rank_;
  Rate nic_rate_;
  double seconds_per_byte_;
  bool pcie_can_limit_;
  bool adds_nothing_;
  std::vector<Seat> seats_;
  std::vector<Time> nic_free_at_;
  FlatMap<Time> kernel_free_at_;
  Pool<Journey> journeys_;
  Route route_;
  MemberHandler<Interconnect, &Interconnect::leave_host> leave_host_{*this};
  MemberHandler<Interconnect, &Interconnect::crossed_pcie> crossed_pcie_{*this};
  MemberHandler<Interconnect, &Interconnect::hold_for_kernel> moved_{*this};
  MemberHandler<Interconnect, &Interconnect::arrive> arrive_{*this};
};

}  // namespace collsim
