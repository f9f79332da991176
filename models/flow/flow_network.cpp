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
  lone_.emplace(router().resources().size());
  if (!has_one_path(router().routing()))
    non_bottleneck_ = non_bottleneck_links(fabric_->nominal(), router());
}

FlowNetwork::FlowNetwork(const NetworkContext& context, const MakeSharing& make_sharing)
    : scheduler_(context.scheduler),
      fabric_(context.fabric),
      framing_(*context.settings),
      sharing_(make_sharing(*scheduler_, *this)),
      routes_(fabric_->nominal().nic_count()) {
  set_capacities();
}

void FlowNetwork::set_capacities() {
  link_of_resource_.clear();
  for (const Resource& resource : router().resources()) {
    const auto index = static_cast<int>(link_of_resource_.size());
    // The links of a bundle have one rate, so one of them tells whether all are down.
    const Rate of_link = fabric_->rate(resource.example);
    sharing_->set_capacity(
        index, index == resource.example || of_link == Rate{} ? of_link : resource.rate);
    link_of_resource_.push_back(resource.example);
  }
}

const FlowNetwork::CachedRoute& FlowNetwork::route_of(const Transfer& transfer) {
  CachedRoute& cached = routes_[transfer.source];
  if (cached.destination != transfer.destination || cached.connection != transfer.connection) {
    cached.destination = transfer.destination;
    cached.connection = transfer.connection;
    router().find_route(transfer.source, transfer.destination, transfer.connection, cached.route);
    if (!transfer.tenant) fabric_->hashed_paths().note(connection_of(transfer), router());
    if (!non_bottleneck_.empty()) {
      std::erase_if(cached.route.hops,
                    [this](Route::Hop hop) { return non_bottleneck_[hop.resource]; });
    }
    cached.lone_rate = unlimited.bytes_per_second;
    for (const auto [resource, share] : cached.route.hops) {
      const double rate = router().resources()[resource].rate.bytes_per_second / share;
      // Shares are rounded, and a link as fast as the sender's is no bottleneck.
      if (rate < 0.999 * cached.lone_rate)
        cached.narrowest = router().resources()[resource].example;
      cached.lone_rate = std::min(cached.lone_rate, rate);
    }
  }
  return cached;
}

void FlowNetwork::start(const Transfer& transfer) {
  const std::uint32_t index = transfers_.acquire();
  TransferState& state = transfers_[index];
  state.transfer = transfer;
  state.delivery = {};
  state.bytes = framing_.on_wire(transfer.size).real();
  state.bytes_when_watched = -1;
  if (send_alone(index)) return;
  clear_way(transfer);
  state.stage = Stage::queued;
  if (connections_.push(connection_of(transfer), index)) send(index);
}

bool FlowNetwork::send_alone(std::uint32_t index) {
  TransferState& state = transfers_[index];
  if (!lone_ || state.transfer.tenant || state.bytes == 0) return false;
  const CachedRoute& way = route_of(state.transfer);
  const std::span<const Route::Hop> hops = way.route.hops;
  if (hops.empty() || lone_->in_the_way(hops, scheduler_->now()) || !sharing_->is_idle(hops))
    return false;
  const Time draining = Time::from_seconds(state.bytes / way.lone_rate);
  lone_->claim(hops, scheduler_->now() + draining, index);
  state.stage = Stage::alone;
  state.delivery.latency = way.route.latency;
  state.delivery.contended = way.narrowest;
  schedule_end(index, draining + way.route.latency);
  return true;
}

void FlowNetwork::clear_way(const Transfer& transfer) {
  if (!lone_) return;
  while (const auto other = lone_->in_the_way(route_of(transfer).route.hops, scheduler_->now())) {
    end_solitude(*other);
  }
}

void FlowNetwork::end_solitude(std::uint32_t index) {
  if (!lone_) return;
  TransferState& state = transfers_[index];
  const CachedRoute& way = route_of(state.transfer);
  state.bytes = (lone_->release(way.route.hops) - scheduler_->now()).seconds() * way.lone_rate;
  ++state.epoch;
  state.stage = Stage::draining;
  connections_.push(connection_of(state.transfer), index);
  state.flow = sharing_->add(way.route.hops, state.bytes, index, false);
}

void FlowNetwork::forbid_lone_flows() {
  for (std::uint32_t index = 0; lone_ && index < transfers_.size(); ++index) {
    if (transfers_[index].stage == Stage::alone) clear_way(transfers_[index].transfer);
  }
  lone_.reset();
}

void FlowNetwork::schedule_end(std::uint32_t index, Time delay) {
  scheduler_->after(delay, *this, (std::uint64_t{transfers_[index].epoch} << 32) | index);
}

void FlowNetwork::send(std::uint32_t index) {
  while (index != KeyedQueues::none) {
    TransferState& state = transfers_[index];
    const Route& route = route_of(state.transfer).route;
    state.delivery.latency = route.latency;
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
      state.cut_off_at = scheduler_->now();
      return;
    }
    if (state.bytes > 0) {
      state.stage = Stage::draining;
      state.flow = sharing_->add(route.hops, state.bytes, index, state.transfer.tenant);
      return;
    }
    index = leave_connection(index, Stage::arriving);
  }
}

std::uint32_t FlowNetwork::leave_connection(std::uint32_t index, Stage stage) {
  TransferState& state = transfers_[index];
  state.stage = stage;
  schedule_end(index, state.delivery.latency);
  return connections_.pop(connection_of(state.transfer));
}

void FlowNetwork::note(TransferState& state, const Contention& contention) {
  state.delivery.recovery += contention.stalled;
  if (contention.resource < 0) return;
  state.delivery.contended = link_of_resource_[contention.resource];
  state.delivery.with_tenants = contention.with_tenants;
}

void FlowNetwork::drained(std::uint32_t index, const Contention& contention) {
  note(transfers_[index], contention);
  transfers_[index].bytes = 0;
  send(leave_connection(index, Stage::arriving));
}

void FlowNetwork::handle(std::uint64_t argument) {
  const auto index = static_cast<std::uint32_t>(argument);
  if (argument >> 32 != transfers_[index].epoch) return;
  const TransferState state = transfers_[index];
  const Transfer& transfer = state.transfer;
  transfers_[index].stage = Stage::unused;
  transfers_.release(index);
  if (transfer.tenant)
    finished_tenant_bytes_ += framing_.on_wire(transfer.size).real() - state.bytes;
  if (state.stage != Stage::lost) {
    transfer.client->delivered(transfer.id, state.delivery);
    return;
  }
  const Fabric& fabric = fabric_->nominal();
  transfer.client->aborted(
      transfer.id, fmt::format("no path is left from {} to {}", fabric.name(transfer.source),
                               fabric.name(transfer.destination)));
}

double FlowNetwork::bytes_left(const TransferState& state) const {
  return state.stage == Stage::draining ? sharing_->bytes_left(state.flow) : state.bytes;
}

double FlowNetwork::tenant_bytes() const {
  double bytes = finished_tenant_bytes_;
  for (std::uint32_t index = 0; index < transfers_.size(); ++index) {
    const TransferState& state = transfers_[index];
    if (state.stage == Stage::unused || !state.transfer.tenant) continue;
    bytes += framing_.on_wire(state.transfer.size).real() - bytes_left(state);
  }
  return bytes;
}

std::vector<Transfer> FlowNetwork::unfinished() const {
  std::vector<Transfer> transfers;
  for (std::uint32_t index = 0; index < transfers_.size(); ++index) {
    const TransferState& state = transfers_[index];
    if (state.stage == Stage::unused) continue;
    transfers.push_back(state.transfer);
    transfers.back().size = {static_cast<std::int64_t>(bytes_left(state) * framing_.efficiency())};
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
    const double left = bytes_left(state);
    if (std::exchange(state.bytes_when_watched, left) != left) continue;
    if (state.stage == Stage::draining) sharing_->cancel(state.flow);
    state.bytes = left;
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
      state.bytes = sharing_->bytes_left(state.flow);
      note(state, sharing_->cancel(state.flow));
    } else if (state.stage == Stage::cut_off) {
      state.delivery.recovery += scheduler_->now() - state.cut_off_at;
    } else {
      continue;
    }
    moved.push_back(index);
  }
  if (!has_one_path(fabric_->router().routing()))
    spraying_router_ = fabric_->router_at_present_rates();
  for (CachedRoute& cached : routes_) cached.destination = -1;
  set_capacities();
  for (const std::uint32_t index : moved) send(index);
}

}  // namespace collsim
