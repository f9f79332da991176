#pragma once

#include <functional>

#include "common/base/inline_vector.hpp"
#include "common/base/keyed_queues.hpp"
#include "common/base/pool.hpp"
#include "models/flow/detours.hpp"
#include "models/flow/lone_flows.hpp"
#include "models/flow/queues.hpp"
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
  bool is_stalled_since(Time then) const override;
  void on_end_of_stall(Handler& handler) override { after_stall_ = &handler; }
  void watch_detours(const DetourListener& listener) override { detour_listener_ = listener; }
  void link_changed(LinkId link) override;
  void routes_changed() override;

  /// The undelivered transfers, each cut to the payload that it has yet to send.
  std::vector<Transfer> unfinished() const;

 private:
  static constexpr std::uint32_t no_route = UINT32_MAX;

  enum class Stage : std::uint8_t {
    unused,
    alone,
    queued,
    waiting,
    cut_off,
    draining,
    arriving,
    lost
  };

  /// All that a lone flow needs. It fills one cache line.
  struct alignas(64) TransferState {
    Transfer transfer;
    Time latency;
    LinkId contended = Delivery::no_link;
    Sharing::FlowId flow = 0;
    /// Counts the arrivals that were called off.
    std::uint32_t epoch = 0;
    Stage stage = Stage::unused;
    bool with_tenants = false;
  };
  /// Of a transfer that is not alone.
  struct Progress {
    double bytes = 0;  ///< on the wire, left when it last began to drain
    /// When the queues that it found on its way are through.
    Time first_in_line{};
    Time cut_off_at{};
    /// When its sender last began to send into the dead link.
    Time tried_at{};
    int timeouts = 0;
    Time recovery{};
    /// By the window.
    Time held_back{};
  };
  struct alignas(64) CachedRoute {
    NicId destination = -1;
    std::uint32_t connection = 0;
    Time latency;
    /// 0 until a lone flow has asked for it and for `narrowest`.
    double lone_rate = 0;
    LinkId narrowest = Delivery::no_link;
    InlineVector<Route::Hop, 10> hops;
  };

  static PairKey connection_of(const Transfer& transfer) {
    return {transfer.source, transfer.destination, transfer.connection};
  }
  Router& router() { return spraying_router_ ? *spraying_router_ : fabric_->router(); }
  bool is_route_of(const CachedRoute& route, const Transfer& transfer) const {
    return route.destination == transfer.destination &&
           (route.connection == transfer.connection || !hashes_connections_);
  }
  /// Whether an earlier transfer of its connection may be waiting in a queue.
  bool is_busy(const Transfer& transfer) {
    return queues_ && connections_.first(connection_of(transfer)) != KeyedQueues::none;
  }
  CachedRoute& route_of(const Transfer& transfer);
  void find_route(const Transfer& transfer, CachedRoute& route);
  double lone_rate(CachedRoute& route);
  void send_alone(std::uint32_t index, double bytes, CachedRoute& route);
  void begin_progress(std::uint32_t index, double bytes);
  /// Hands the lone flows on the route to the solver.
  void clear_way(const CachedRoute& route);
  void end_solitude(std::uint32_t index);
  void forbid_lone_flows();
  void schedule_end(std::uint32_t index, Time delay);
  double bytes_left(std::uint32_t index) const;
  /// Sends the transfers of a connection from this one on, until one of them takes time.
  void send(std::uint32_t index);
  std::uint32_t leave_connection(std::uint32_t index, Stage stage);
  void note(std::uint32_t index, const Contention& contention);
  void drained(std::uint32_t index, const Contention& contention) override;
  void handle(std::uint64_t argument) override;
  bool prefetch_drained(std::uint32_t index, int depth) const override;
  bool prefetch(std::uint64_t argument, int depth) const override;
  void report_loss(const Transfer& transfer, int timeouts) const;
  void set_capacities();

  const packet::Outline& outline();
  int party_of(const Transfer& transfer) const {
    return transfer.tenant ? Queues::tenants
                           : (*context_.parties)[fabric_->nominal().host_of(transfer.source)];
  }
  /// Whether the route could carry more than a window in a round trip.
  bool is_long(const CachedRoute& route);
  void wait_for_window(std::uint32_t index, const CachedRoute& route);
  /// The rate that the window allows so many bytes, if that is less than the link's.
  std::optional<Rate> window_rate(double bytes, const CachedRoute& route);
  void begin_draining(std::uint32_t index, const CachedRoute& route);
  void end_draining(std::uint32_t index, const Contention& contention);
  void wake_at(Time when, std::uint32_t index, Stage stage);
  void wake(std::uint64_t argument);

  // Links that are down.
  bool is_broken(const CachedRoute& route);
  double dead_share(const Router& router, std::span<const Route::Hop> hops) const;
  double chance_of_loss(const Transfer& transfer);
  bool is_lost_again(const Transfer& transfer);
  bool is_down(const Router& router, Route::Hop hop) const;
  const CachedRoute& route_after_faults(std::uint32_t index);
  bool is_hopeless(const Transfer& transfer, const CachedRoute& route);
  void retry(std::uint32_t index);
  void resume(std::uint32_t index);
  void look_at_cut_off();
  void end_stall(const Transfer& moving) {
    if (after_stall_ != nullptr && !moving.tenant) [[unlikely]]
      scheduler_->after({}, *std::exchange(after_stall_, nullptr));
  }

  NetworkContext context_;
  Scheduler* scheduler_;
  LiveFabric* fabric_;
  Framing framing_;
  std::unique_ptr<Sharing> sharing_;
  /// After a fault, sprayed traffic needs resources that set the faulty links apart.
  std::optional<Router> spraying_router_;
  /// The same without adaptive routing's weights, once a retry has needed it.
  std::optional<Router> even_router_;
  /// Only with collsim's own solver, and only until the first fault.
  std::unique_ptr<LoneFlows> lone_;
  /// Likewise, and only for sprayed traffic: the resources that routes leave out.
  std::vector<bool> non_bottleneck_;
  std::optional<packet::Outline> outline_;
  /// These are null or empty unless they can matter.
  std::unique_ptr<Queues> queues_;
  std::unique_ptr<Detours> detours_;
  DetourListener detour_listener_;
  std::optional<Bytes> window_;
  /// By connection: when all that it has been given will be acknowledged, if the window is its
  /// limit.
  FlatMap<Time> windows_free_at_;
  /// By connection.
  FlatMap<int> retries_made_;
  /// From here on, each transfer has a resource of its own, which limits its rate.
  int first_limit_;
  bool hashes_connections_;
  /// The last route from each NIC. Most algorithms send to one peer many times over.
  Pool<CachedRoute> routes_;
  /// By NIC: an index into `routes_`, once it has sent.
  std::vector<std::uint32_t> route_indices_;
  /// For a lone flow whose NIC has since sent elsewhere.
  CachedRoute earlier_route_;
  CachedRoute live_part_;
  Route found_;
  Pool<TransferState> transfers_;
  std::vector<Progress> progress_;
  KeyedQueues connections_;
  double finished_tenant_bytes_ = 0;
  Handler* after_stall_ = nullptr;
  MemberHandler<FlowNetwork, &FlowNetwork::wake> waker_{*this};
};

}  // namespace collsim
