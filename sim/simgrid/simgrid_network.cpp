// The `simgrid` network model: SimGrid's own solver shares the links, as the reference for `flow`.

#include <fmt/format.h>
#include <simgrid/kernel/routing/NetZoneImpl.hpp>
#include <simgrid/s4u/Comm.hpp>
#include <simgrid/s4u/Engine.hpp>
#include <simgrid/s4u/Host.hpp>
#include <simgrid/s4u/Link.hpp>
#include <simgrid/version.h>

#include <unordered_map>

#include "models/flow/flow_network.hpp"
#include "models/simgrid_scope.hpp"
#include "sim/simgrid/engine.hpp"

namespace collsim {
namespace {

namespace s4u = simgrid::s4u;
namespace routing = simgrid::kernel::routing;

/// A platform with the fabric's links. SimGrid's zones keep one route for each pair of hosts, which
/// rules out ECMP, so this one is told each flow's path just before the flow starts.
class Platform final : public routing::NetZoneImpl {
 public:
  Platform() : NetZoneImpl("fabric") {
#if SIMGRID_VERSION_MAJOR < 4
    for (const char* name : {"source", "destination"}) ends_.push_back(create_host(name, {1}));
#else
    set_parent(s4u::Engine::get_instance()->get_netzone_root()->get_impl());
    for (const char* name : {"source", "destination"}) ends_.push_back(add_host(name, {1}));
#endif
  }

  /// It has no latency: CM02 would share it in inverse proportion to the paths' latencies.
  void append_link(Rate rate) {
    const std::string name = std::to_string(links_.size());
#if SIMGRID_VERSION_MAJOR < 4
    links_.push_back(create_link(name, {rate.bytes_per_second}));
#else
    links_.push_back(add_link(name, {rate.bytes_per_second}));
#endif
  }

  s4u::CommPtr send(std::span<const Route::Hop> path, double bytes) {
    path_ = path;
    return s4u::Comm::sendto_async(ends_[0], ends_[1], static_cast<std::uint64_t>(bytes));
  }

 private:
  void get_local_route(const routing::NetPoint* /*from*/, const routing::NetPoint* /*to*/,
                       routing::Route* route, double* /*latency*/) override {
    for (const Route::Hop& hop : path_)
      route->link_list_.push_back(links_[hop.resource]->get_impl());
  }

  std::vector<s4u::Host*> ends_;
  std::vector<s4u::Link*> links_;
  std::span<const Route::Hop> path_;
};

class SimgridSharing final : public Sharing, private Handler {
 public:
  SimgridSharing(Scheduler& scheduler, DrainListener& listener)
      : scheduler_(&scheduler), listener_(&listener), platform_(new Platform) {
    s4u::Engine::on_time_advance_cb([this](double /*delta*/) { start_waiting_flows(); });
    s4u::Comm::on_completion_cb([this](const auto& comm) {
      if (const auto ended = running_.extract(&comm)) scheduler_->after({}, *this, ended.mapped());
    });
  }

  void set_capacity(int /*resource*/, Rate capacity) override {
    platform_->append_link(capacity);
    resources_.push_back({capacity});
  }

  FlowId add(std::span<const Route::Hop> hops, double bytes, std::uint32_t token,
             bool tenant) override {
    const FlowId id = flows_.acquire();
    flows_[id] = {{hops.begin(), hops.end()}, bytes, token, tenant, nullptr};
    count(flows_[id], +1);
    // The engine's clock lags behind the scheduler's until the scheduler returns to it.
    waiting_.push_back(id);
    scheduler_->pause();
    return id;
  }

  double bytes_left(FlowId id) const override {
    const Flow& flow = flows_[id];
    return flow.comm ? flow.comm->get_remaining() : flow.bytes;
  }

  Contention cancel(FlowId /*id*/) override {
    throw RunError("the simgrid model cannot move a flow");
  }

 private:
  struct Flow {
    std::vector<Route::Hop> hops;
    double bytes = 0;
    std::uint32_t token = 0;
    bool tenant = false;
    s4u::CommPtr comm;
    Contention contention{};
  };
  struct Occupancy {
    Rate capacity;
    int flows = 0;
    int tenants = 0;
  };

  void count(const Flow& flow, int change) {
    for (const Route::Hop& hop : flow.hops) {
      resources_[hop.resource].flows += change;
      if (flow.tenant) resources_[hop.resource].tenants += change;
    }
  }

  void start_waiting_flows() {
    for (const FlowId id : std::exchange(waiting_, {})) {
      Flow& flow = flows_[id];
      flow.comm = platform_->send(flow.hops, flow.bytes);
      flow.contention = most_crowded(flow);
      running_.emplace(flow.comm.get(), id);
    }
  }

  /// SimGrid does not say which link limits a flow, so the bottleneck's name rests on this guess.
  Contention most_crowded(const Flow& flow) const {
    const Occupancy* worst = nullptr;
    for (const Route::Hop& hop : flow.hops) {
      const Occupancy& link = resources_[hop.resource];
      if (worst == nullptr || link.capacity * worst->flows < worst->capacity * link.flows)
        worst = &link;
    }
    if (worst == nullptr) return {};
    return {static_cast<int>(worst - resources_.data()), worst->tenants > 0};
  }

  void handle(std::uint64_t argument) override {
    const auto id = static_cast<FlowId>(argument);
    const Flow flow = std::move(flows_[id]);
    count(flow, -1);
    flows_.release(id);
    listener_->drained(flow.token, flow.contention);
  }

  Scheduler* scheduler_;
  DrainListener* listener_;
  Platform* platform_;  ///< the engine owns it
  std::vector<Occupancy> resources_;
  Pool<Flow> flows_;
  std::vector<FlowId> waiting_;
  std::unordered_map<const s4u::Activity*, FlowId> running_;
};

std::unique_ptr<Network> make(const NetworkContext& context) {
  open_engine();
  return std::make_unique<FlowNetwork>(context, [](Scheduler& scheduler, DrainListener& listener) {
    return std::make_unique<SimgridSharing>(scheduler, listener);
  });
}

const Registered<NetworkModel> simgrid_model{
    {.name = "simgrid",
     .help =
         "SimGrid's own max-min model on the same links and paths. Slow; the reference for flow.",
     .check = check_for_simgrid,
     .make = make}};

}  // namespace
}  // namespace collsim
