#include "models/flow/flow_network.hpp"

#include <fmt/format.h>

#include "common/machine/machine.hpp"
#include "models/flow/fluid.hpp"
#include "models/flow/non_bottleneck_links.hpp"
#include "models/links/faults.hpp"
#include "topologies/files/fabric_file.hpp"
#include "topologies/survey/survey.hpp"

namespace collsim {
namespace {

const Key<double> tolerance{
    {.key = "network.tolerance",
     .kind = Kind::share,
     .help = "How far the flows of a link with 8 or more may stay below their fair rate. Where a "
             "NIC sends 16 or more, or over 16,384 share links, also how long new rates may wait, "
             "as a share of a flow's duration. Both save time. 0 is exact.",
     .fallback = "0.005",
     .min = "0",
     .max = "0.1",
     .only_with = {{"network.model", {"flow"}}}}};

/// Adaptive routing steers around a weak link further on by the queues that back up from it.
std::vector<std::string> warn_of_missing_backpressure(const Settings& settings) {
  if (routing_of(settings) != Routing::adaptive) return {};
  const bool has_faults = Faults::any(settings);
  if (!has_faults &&
      !(is_from_file(settings) && Survey(plan_fabric(settings).build()).has_uneven_paths)) {
    return {};
  }
  return {fmt::format(
      "the flow model's adaptive routing feels no backpressure, so with {} it can be several times "
      "too slow; check with network.model=packet",
      has_faults ? "faults" : "this fabric's uneven links")};
}

const Registered<NetworkModel> flow{
    {.name = "flow",
     .help = "Flows share links max-min fairly. Fast, and without queues or loss.",
     .check = refuse_loss,
     .make = [](const NetworkContext& context) -> std::unique_ptr<Network> {
       return std::make_unique<FlowNetwork>(context);
     },
     .warnings = warn_of_missing_backpressure}};

}  // namespace

FlowNetwork::FlowNetwork(const NetworkContext& context)
    : FlowNetwork(context, [&context](Scheduler& scheduler, DrainListener& listener) {
        return std::make_unique<Fluid>(scheduler, listener, (*context.settings)[tolerance]);
      }) {
  if (!fabric_->is_nominal()) return;
  lone_ = std::make_unique<LoneFlows>(router().resources().size());
  if (!has_one_path(router().routing()))
    non_bottleneck_ = non_bottleneck_links(fabric_->nominal(), router());
}

FlowNetwork::FlowNetwork(const NetworkContext& context, const MakeSharing& make_sharing)
    : scheduler_(context.scheduler),
      fabric_(context.fabric),
      framing_(*context.settings),
      sharing_(make_sharing(*scheduler_, *this)),
      hashes_connections_(router().routing() == Routing::ecmp),
      route_indices_(fabric_->nominal().nic_count(), no_route) {
  set_capacities();
}

void FlowNetwork::set_capacities() {
  if (fabric_->is_nominal()) {
    sharing_->set_capacities(router().resources());
    return;
  }
  for (int index = 0; const Resource& resource : router().resources()) {
    // The links of a bundle have one rate, so one of them tells whether all are down.
    const Rate of_link = fabric_->rate(resource.example);
    sharing_->set_capacity(
        index, index == resource.example || of_link == Rate{} ? of_link : resource.rate);
    ++index;
  }
}

inline FlowNetwork::CachedRoute& FlowNetwork::route_of(const Transfer& transfer) {
  std::uint32_t& index = route_indices_[transfer.source];
  if (index == no_route) [[unlikely]]
    index = routes_.acquire();
  CachedRoute& route = routes_[index];
  if (!is_route_of(route, transfer)) find_route(transfer, route);
  return route;
}

void FlowNetwork::find_route(const Transfer& transfer, CachedRoute& route) {
  router().find_route(transfer.source, transfer.destination, transfer.connection, found_);
  if (!transfer.tenant) fabric_->hashed_paths().note(connection_of(transfer), router());
  route.destination = transfer.destination;
  route.connection = transfer.connection;
  route.latency = found_.latency;
  route.lone_rate = 0;
  route.hops.clear();
  for (const Route::Hop hop : found_.hops) {
    if (!non_bottleneck_.empty() && non_bottleneck_[hop.resource]) continue;
    route.hops.push_back(hop);
    collsim::prefetch(&router().resources()[hop.resource], 1);
    if (lone_) lone_->prefetch(hop.resource);
  }
}

inline double FlowNetwork::lone_rate(CachedRoute& route) {
  if (route.lone_rate > 0) return route.lone_rate;
  route.lone_rate = unlimited.bytes_per_second;
  for (const auto [index, share] : route.hops) {
    const Resource& resource = router().resources()[index];
    const double rate = resource.rate.bytes_per_second / share;
    // Shares are rounded, and a link as fast as the sender's is no bottleneck.
    if (rate < 0.999 * route.lone_rate) route.narrowest = resource.example;
    route.lone_rate = std::min(route.lone_rate, rate);
  }
  return route.lone_rate;
}

void FlowNetwork::start(const Transfer& transfer) {
  const std::uint32_t index = transfers_.acquire();
  TransferState& state = transfers_[index];
  // Field by field: a copy of the whole would wait for the stores that have just made it.
  state.transfer.source = transfer.source;
  state.transfer.size = transfer.size;
  state.transfer.destination = transfer.destination;
  state.transfer.id = transfer.id;
  state.transfer.connection = transfer.connection;
  state.transfer.client = transfer.client;
  state.transfer.tenant = transfer.tenant;
  state.with_tenants = false;
  const double bytes = framing_.on_wire(transfer.size).real();
  if (lone_) {
    CachedRoute& route = route_of(transfer);
    if (lone_->in_the_way(route.hops, scheduler_->now())) {
      clear_way(route);
    } else if (!transfer.tenant && bytes > 0 && !route.hops.empty() &&
               (connections_.empty() || sharing_->is_idle(route.hops))) {
      send_alone(index, bytes, route);
      return;
    }
  }
  state.stage = Stage::queued;
  state.contended = Delivery::no_link;
  begin_progress(index, bytes);
  if (connections_.push(connection_of(transfer), index)) send(index);
}

inline void FlowNetwork::begin_progress(std::uint32_t index, double bytes) {
  if (index >= progress_.size()) progress_.resize(transfers_.size());
  progress_[index] = {bytes};
}

inline void FlowNetwork::send_alone(std::uint32_t index, double bytes, CachedRoute& route) {
  TransferState& state = transfers_[index];
  const Time draining = Time::from_seconds(bytes / lone_rate(route));
  lone_->claim(route.hops, scheduler_->now() + draining, index);
  state.stage = Stage::alone;
  state.latency = route.latency;
  state.contended = route.narrowest;
  schedule_end(index, draining + route.latency);
}

void FlowNetwork::clear_way(const CachedRoute& route) {
  while (const auto other = lone_->in_the_way(route.hops, scheduler_->now())) end_solitude(*other);
}

void FlowNetwork::end_solitude(std::uint32_t index) {
  TransferState& state = transfers_[index];
  CachedRoute* route = &routes_[route_indices_[state.transfer.source]];
  if (!is_route_of(*route, state.transfer)) {
    route = &earlier_route_;
    find_route(state.transfer, *route);
  }
  const double bytes =
      (lone_->release(route->hops) - scheduler_->now()).seconds() * lone_rate(*route);
  begin_progress(index, bytes);
  ++state.epoch;
  state.stage = Stage::draining;
  connections_.push(connection_of(state.transfer), index);
  state.flow = sharing_->add(route->hops, bytes, index, false);
}

void FlowNetwork::forbid_lone_flows() {
  for (std::uint32_t index = 0; lone_ && index < transfers_.size(); ++index) {
    if (transfers_[index].stage == Stage::alone) clear_way(route_of(transfers_[index].transfer));
  }
  lone_.reset();
}

inline void FlowNetwork::schedule_end(std::uint32_t index, Time delay) {
  scheduler_->after(delay, *this, (std::uint64_t{transfers_[index].epoch} << 32) | index);
}

void FlowNetwork::send(std::uint32_t index) {
  while (index != KeyedQueues::none) {
    TransferState& state = transfers_[index];
    const CachedRoute& route = route_of(state.transfer);
    state.latency = route.latency;
    if (fabric_->is_cut_for_good(state.transfer.source, state.transfer.destination)) {
      index = leave_connection(index, Stage::lost);
      continue;
    }
    if (route.hops.empty() ||
        !fabric_->is_attached(state.transfer.source, state.transfer.destination)) {
      if (fabric_->is_final()) {
        index = leave_connection(index, Stage::lost);
        continue;
      }
      state.stage = Stage::cut_off;
      progress_[index].cut_off_at = scheduler_->now();
      return;
    }
    if (const double bytes = progress_[index].bytes; bytes > 0) {
      state.stage = Stage::draining;
      state.flow = sharing_->add(route.hops, bytes, index, state.transfer.tenant);
      return;
    }
    index = leave_connection(index, Stage::arriving);
  }
}

std::uint32_t FlowNetwork::leave_connection(std::uint32_t index, Stage stage) {
  TransferState& state = transfers_[index];
  state.stage = stage;
  schedule_end(index, state.latency);
  return connections_.pop(connection_of(state.transfer));
}

void FlowNetwork::note(std::uint32_t index, const Contention& contention) {
  TransferState& state = transfers_[index];
  progress_[index].recovery += contention.stalled;
  if (contention.resource < 0) return;
  state.contended = router().resources()[contention.resource].example;
  state.with_tenants = contention.with_tenants;
}

void FlowNetwork::drained(std::uint32_t index, const Contention& contention) {
  note(index, contention);
  progress_[index].bytes = 0;
  send(leave_connection(index, Stage::arriving));
}

void FlowNetwork::handle(std::uint64_t argument) {
  const auto index = static_cast<std::uint32_t>(argument);
  TransferState& state = transfers_[index];
  if (argument >> 32 != state.epoch) return;
  const Transfer& transfer = state.transfer;
  const Stage stage = std::exchange(state.stage, Stage::unused);
  transfers_.release(index);
  if (transfer.tenant)
    finished_tenant_bytes_ += framing_.on_wire(transfer.size).real() - progress_[index].bytes;
  if (stage == Stage::lost) [[unlikely]] {
    report_loss(transfer);
    return;
  }
  // One of its ends is likely to send next.
  for (const NicId end : {transfer.source, transfer.destination}) {
    if (const std::uint32_t route = route_indices_[end]; route != no_route)
      collsim::prefetch(routes_[route]);
  }
  transfer.client->delivered(
      transfer.id, {.latency = state.latency,
                    .recovery = stage == Stage::alone ? Time{} : progress_[index].recovery,
                    .contended = state.contended,
                    .with_tenants = state.with_tenants});
}

bool FlowNetwork::prefetch_drained(std::uint32_t index, int depth) const {
  if (depth > 0) {
    connections_.prefetch(connection_of(transfers_[index].transfer));
    return false;
  }
  collsim::prefetch(transfers_[index]);
  collsim::prefetch(progress_[index]);
  return true;
}

bool FlowNetwork::prefetch(std::uint64_t argument, int depth) const {
  const auto index = static_cast<std::uint32_t>(argument);
  const TransferState& state = transfers_[index];
  if (depth == 0) {
    collsim::prefetch(state);
    return true;
  }
  if (argument >> 32 != state.epoch) return false;
  if (depth == 1) {
    if (state.stage != Stage::alone) collsim::prefetch(progress_[index]);
    collsim::prefetch(routes_[route_indices_[state.transfer.source]]);
  }
  return state.transfer.client->prefetch(state.transfer.id, depth - 1);
}

[[gnu::noinline]] void FlowNetwork::report_loss(const Transfer& transfer) const {
  const Fabric& fabric = fabric_->nominal();
  transfer.client->aborted(
      transfer.id, fmt::format("no path is left from {} to {}", fabric.name(transfer.source),
                               fabric.name(transfer.destination)));
}

double FlowNetwork::bytes_left(std::uint32_t index) const {
  const TransferState& state = transfers_[index];
  if (state.stage == Stage::alone) return framing_.on_wire(state.transfer.size).real();
  return state.stage == Stage::draining ? sharing_->bytes_left(state.flow) : progress_[index].bytes;
}

double FlowNetwork::tenant_bytes() const {
  double bytes = finished_tenant_bytes_;
  for (std::uint32_t index = 0; index < transfers_.size(); ++index) {
    const TransferState& state = transfers_[index];
    if (state.stage == Stage::unused || !state.transfer.tenant) continue;
    bytes += framing_.on_wire(state.transfer.size).real() - bytes_left(index);
  }
  return bytes;
}

std::vector<Transfer> FlowNetwork::unfinished() const {
  std::vector<Transfer> transfers;
  for (std::uint32_t index = 0; index < transfers_.size(); ++index) {
    const TransferState& state = transfers_[index];
    if (state.stage == Stage::unused) continue;
    transfers.push_back(state.transfer);
    transfers.back().size = {static_cast<std::int64_t>(bytes_left(index) * framing_.efficiency())};
  }
  return transfers;
}

void FlowNetwork::link_changed(LinkId link) {
  forbid_lone_flows();
  if (has_one_path(fabric_->router().routing())) {
    sharing_->set_capacity(link, fabric_->rate(link));
  } else if (link > reverse(link)) {
    routes_changed();
  }
}

void FlowNetwork::abandon_stalled() {
  for (std::uint32_t index = 0; index < transfers_.size(); ++index) {
    TransferState& state = transfers_[index];
    if (state.stage != Stage::draining && state.stage != Stage::cut_off) continue;
    const double left = bytes_left(index);
    if (std::exchange(progress_[index].bytes_when_watched, left) != left) continue;
    if (state.stage == Stage::draining) sharing_->cancel(state.flow);
    progress_[index].bytes = left;
    send(leave_connection(index, Stage::lost));
  }
}

void FlowNetwork::routes_changed() {
  forbid_lone_flows();
  non_bottleneck_.clear();
  std::vector<std::uint32_t> moved;
  for (std::uint32_t index = 0; index < transfers_.size(); ++index) {
    TransferState& state = transfers_[index];
    if (state.stage == Stage::draining) {
      progress_[index].bytes = sharing_->bytes_left(state.flow);
      note(index, sharing_->cancel(state.flow));
    } else if (state.stage == Stage::cut_off) {
      progress_[index].recovery += scheduler_->now() - progress_[index].cut_off_at;
    } else {
      continue;
    }
    moved.push_back(index);
  }
  if (!has_one_path(fabric_->router().routing()))
    spraying_router_ = fabric_->router_at_present_rates();
  for (std::uint32_t index = 0; index < routes_.size(); ++index) routes_[index].destination = -1;
  set_capacities();
  for (const std::uint32_t index : moved) send(index);
}

}  // namespace collsim
