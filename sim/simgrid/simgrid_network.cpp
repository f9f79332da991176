// The `simgrid` network model: SimGrid's own solver shares the links, as the reference for `flow`.

#include <fmt/format.h>
#include <simgrid/kernel/routing/NetZoneImpl.hpp>
#include <simgrid/s4u/Comm.hpp>
#include <simgrid/s4u/Engine.hpp>
#include <simgrid/s4u/Host.hpp>
#include <simgrid/s4u/Link.hpp>
#include <simgrid/version.h>

#include <set>
#include <unordered_map>

#include "models/flow/flow_network.hpp"
#include "models/hosts/host_keys.hpp"
#include "models/simgrid_scope.hpp"
#include "sim/simgrid/engine.hpp"
#include "sim/simgrid/platform_export.hpp"
#include "sim/simgrid/platform_file.hpp"

namespace collsim {
namespace {

namespace s4u = simgrid::s4u;
namespace routing = simgrid::kernel::routing;

/// Starts flows in SimGrid. Its links have no latency there: CM02 would share them in inverse
/// proportion to the paths' latencies.
class Platform {
 public:
  explicit Platform(const Fabric& fabric) : fabric_(&fabric) {}
  Platform(const Platform&) = delete;
  Platform& operator=(const Platform&) = delete;
  virtual ~Platform() = default;

  virtual s4u::CommPtr send(std::span<const Route::Hop> path, double bytes) {
    return s4u::Comm::sendto_async(hosts[fabric_->link(path.front().resource).from],
                                   hosts[fabric_->link(path.back().resource).to],
                                   static_cast<std::uint64_t>(bytes));
  }

 protected:
  /// By NIC.
  std::vector<s4u::Host*> hosts;

 private:
  const Fabric* fabric_;
};

/// SimGrid's own zones keep one route for each pair of hosts, which rules out ECMP. This one is
/// told each flow's path just before the flow starts.
class FabricZone final : public routing::NetZoneImpl {
 public:
  FabricZone() : NetZoneImpl("fabric") {
#if SIMGRID_VERSION_MAJOR >= 4
    set_parent(s4u::Engine::get_instance()->get_netzone_root()->get_impl());
#endif
  }

#if SIMGRID_VERSION_MAJOR < 4
  s4u::Host* new_host(const std::string& name) { return create_host(name, {1}); }
  void new_link(const std::string& name, double rate) {
    links_.push_back(create_link(name, {rate}));
  }
#else
  s4u::Host* new_host(const std::string& name) { return add_host(name, {1}); }
  void new_link(const std::string& name, double rate) { links_.push_back(add_link(name, {rate})); }
#endif

  std::span<const Route::Hop> next_path;

 private:
  void get_local_route(const routing::NetPoint* /*from*/, const routing::NetPoint* /*to*/,
                       routing::Route* route, double* /*latency*/) override {
    for (const Route::Hop& hop : next_path)
      route->link_list_.push_back(links_[hop.resource]->get_impl());
  }

  std::vector<s4u::Link*> links_;
};

/// The hosts and links that `collsim fabric --export` writes.
class BuiltPlatform final : public Platform {
 public:
  explicit BuiltPlatform(const Fabric& fabric) : Platform(fabric), zone_(new FabricZone) {
    for (NicId nic = 0; nic < fabric.nic_count(); ++nic) {
      hosts.push_back(zone_->new_host(platform_host_name(fabric, nic)));
    }
    for (LinkId link = 0; link < std::ssize(fabric.links()); ++link) {
      zone_->new_link(platform_link_name(fabric, link), fabric.link(link).rate.bytes_per_second);
    }
  }

  s4u::CommPtr send(std::span<const Route::Hop> path, double bytes) override {
    zone_->next_path = path;
    return Platform::send(path, bytes);
  }

 private:
  FabricZone* zone_;  ///< the engine owns it
};

/// The user's file, with its own routes.
class LoadedPlatform final : public Platform {
 public:
  LoadedPlatform(const std::string& file, const Fabric& fabric, double nic_share)
      : Platform(fabric) {
    load_platform(file);
    const s4u::Engine& engine = *s4u::Engine::get_instance();
    for (int host = 0; host < fabric.hosts(); ++host) {
      hosts.push_back(engine.host_by_name(fabric.host_name(host)));
    }
    for (s4u::Link* link : engine.get_all_links()) {
      latencies_[link] = link->get_latency();
      if (link->get_latency() > 0) link->set_latency(0);
    }
    if (nic_share == 1) return;
    std::set<s4u::Link*> of_hosts;
    for (NicId nic = 0; nic < fabric.hosts(); ++nic) {
      const NicId other = (nic + 1) % fabric.hosts();
      if (other == nic) break;
      of_hosts.insert({route(nic, other).front(), route(other, nic).back()});
    }
    for (s4u::Link* link : of_hosts) link->set_bandwidth(link->get_bandwidth() * nic_share);
  }

  Time latency(NicId from, NicId to) const {
    double seconds = 0;
    for (const s4u::Link* link : route(from, to)) {
      if (const auto known = latencies_.find(link); known != latencies_.end())
        seconds += known->second;
    }
    return Time::from_seconds(seconds);
  }

 private:
  std::vector<s4u::Link*> route(NicId from, NicId to) const {
    std::vector<s4u::Link*> links;
    hosts[from]->route_to(hosts[to], links, nullptr);
    return links;
  }

  std::unordered_map<const s4u::Link*, double> latencies_;
};

class SimgridSharing final : public Sharing, private Handler {
 public:
  SimgridSharing(Scheduler& scheduler, DrainListener& listener, std::shared_ptr<Platform> platform)
      : scheduler_(&scheduler), listener_(&listener), platform_(std::move(platform)) {
    s4u::Engine::on_time_advance_cb([this](double /*delta*/) { start_waiting_flows(); });
    s4u::Comm::on_completion_cb([this](const auto& comm) {
      if (const auto ended = running_.extract(&comm)) scheduler_->after({}, *this, ended.mapped());
    });
  }

  void set_capacity(int /*resource*/, Rate capacity) override { resources_.push_back({capacity}); }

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
  std::shared_ptr<Platform> platform_;
  std::vector<Occupancy> resources_;
  Pool<Flow> flows_;
  std::vector<FlowId> waiting_;
  std::unordered_map<const s4u::Activity*, FlowId> running_;
};

std::unique_ptr<Network> flows_on(const std::shared_ptr<Platform>& platform,
                                  const NetworkContext& context) {
  return std::make_unique<FlowNetwork>(context, [&](Scheduler& scheduler, DrainListener& listener) {
    return std::make_unique<SimgridSharing>(scheduler, listener, platform);
  });
}

/// Flows arrive after the latency of the fabric's route. This adds what the platform's own has
/// more.
class LoadedNetwork final : public Network, private NetworkClient, private Handler {
 public:
  LoadedNetwork(const std::string& file, const NetworkContext& context)
      : scheduler_(context.scheduler),
        platform_(std::make_shared<LoadedPlatform>(file, context.fabric->nominal(),
                                                   HostSpec(*context.settings).costs.nic_share)),
        flows_(flows_on(platform_, context)) {}

  void start(const Transfer& transfer) override {
    Transfer own = transfer;
    own.client = this;
    own.id = under_way_.acquire();
    under_way_[own.id] = {transfer, {}};
    flows_->start(own);
  }
  double tenant_bytes() const override { return flows_->tenant_bytes(); }
  void link_changed(LinkId link) override { flows_->link_changed(link); }
  void routes_changed() override { flows_->routes_changed(); }

 private:
  void delivered(std::uint32_t id, const Delivery& delivery) override {
    auto& [transfer, kept] = under_way_[id];
    kept = delivery;
    kept.latency =
        std::max(delivery.latency, platform_->latency(transfer.source, transfer.destination));
    scheduler_->after(kept.latency - delivery.latency, *this, id);
  }
  void aborted(std::uint32_t id, const std::string& reason) override {
    under_way_[id].first.client->aborted(under_way_[id].first.id, reason);
  }
  void handle(std::uint64_t id) override {
    const auto [transfer, delivery] = under_way_[id];
    under_way_.release(static_cast<std::uint32_t>(id));
    transfer.client->delivered(transfer.id, delivery);
  }

  Scheduler* scheduler_;
  std::shared_ptr<LoadedPlatform> platform_;
  std::unique_ptr<Network> flows_;
  Pool<std::pair<Transfer, Delivery>> under_way_;
};

std::unique_ptr<Network> make(const NetworkContext& context) {
  open_engine();
  if (const std::optional<std::string> file = platform_of(*context.settings)) {
    return std::make_unique<LoadedNetwork>(*file, context);
  }
  return flows_on(std::make_shared<BuiltPlatform>(context.fabric->nominal()), context);
}

const Registered<NetworkModel> simgrid_model{
    {.name = "simgrid",
     .help = "SimGrid's own max-min model on the same links and paths, or on a platform's own "
             "routes. Slow; the reference for flow.",
     .check = check_for_simgrid,
     .make = make,
     .implies = {{"fabric.routing", "ecmp"}}}};

}  // namespace
}  // namespace collsim
