#pragma once

#include <functional>

#include "common/base/keyed_queues.hpp"
#include "common/base/pool.hpp"
#include "models/flow/lone_flows.hpp"
#include "models/flow/sharing.hpp"
#include "models/network.hpp"

namespace collsim {

/// A network without packets: a transfer drains through its route at its fair share, and arrives
/// one path latency later. The `flow` and `simgrid` models differ in who works out the shares.
class FlowNetwork final : public Network, private DrainListener, private Handler {
 public:
  using MakeSharing = std::function<std::unique_ptr<Sharing>(Scheduler&, DrainListener&)>;

  /// With collsim's own solver.
  explicit FlowNetwork(const NetworkContext& context);
  FlowNetwork(const NetworkContext& context, const MakeSharing& make_sharing);

  void start(const Transfer& transfer) override;
  double tenant_bytes() const override;
  void link_changed(LinkId link) override;
  void routes_changed() override;
  void abandon_stalled() override;

  /// The undelivered transfers, each cut to the payload that it has yet to send.
  std::vector<Transfer> unfinished() const;

 private:
  enum class Stage : std::uint8_t { unused, alone, queued, cut_off, draining, arriving, lost };

  struct TransferState {
    Transfer transfer;
    Delivery delivery;
    double bytes = 0;               ///< on the wire, left when it last began to drain
    double bytes_when_watched = 0;  ///< left at the last `abandon_stalled`
    Time cut_off_at;
    Sharing::FlowId flow = 0;
    /// Counts the arrivals that were called off.
    std::uint32_t epoch = 0;
    Stage stage = Stage::unused;
  };
  struct CachedRoute {
    NicId destination = -1;
    std::uint32_t connection = 0;
    Route route;
    double lone_rate = 0;
    LinkId narrowest = Delivery::no_link;
  };

  static PairKey connection_of(const Transfer& transfer) {
    return {transfer.source, transfer.destination, transfer.connection};
  }
  Router& router() { return spraying_router_ ? *spraying_router_ : fabric_->router(); }
  const CachedRoute& route_of(const Transfer& transfer);
  bool send_alone(std::uint32_t index);
  /// Hands the lone flows on the transfer's route to the solver.
  void clear_way(const Transfer& transfer);
  void end_solitude(std::uint32_t index);
  void forbid_lone_flows();
  void schedule_end(std::uint32_t index, Time delay);
  double bytes_left(const TransferState& state) const;
  /// Sends the transfers of a connection from this one on, until one of them takes time.
  void send(std::uint32_t index);
  std::uint32_t leave_connection(std::uint32_t index, Stage stage);
  void note(TransferState& state, const Contention& contention);
  void drained(std::uint32_t index, const Contention& contention) override;
  void handle(std::uint64_t argument) override;
  void set_capacities();

  Scheduler* scheduler_;
  LiveFabric* fabric_;
  Framing framing_;
  std::unique_ptr<Sharing> sharing_;
  /// After a fault, sprayed traffic needs resources that set the faulty links apart.
  std::optional<Router> spraying_router_;
  /// Only with collsim's own solver, and only until the first fault.
  std::optional<LoneFlows> lone_;
  /// Likewise, and only for sprayed traffic: the resources that routes leave out.
  std::vector<bool> non_bottleneck_;
  std::vector<LinkId> link_of_resource_;
  /// The last route from each NIC. Most algorithms send to one peer many times over.
  std::vector<CachedRoute> routes_;
  Pool<TransferState> transfers_;
  KeyedQueues connections_;
  double finished_tenant_bytes_ = 0;
};

}  // namespace collsim
