#include "models/flow/flow_network.hpp"

#include "common/machine/machine.hpp"

namespace collsim {

FlowNetwork::FlowNetwork(const NetworkContext& context, const MakeSharing& make_sharing)
    : context_(context),
      scheduler_(context.scheduler),
      fabric_(context.fabric),
      framing_(*context.settings),
      sharing_(make_sharing(*scheduler_, *this)),
      // There are no more bundles than links.
      first_limit_(2 * static_cast<int>(fabric_->nominal().links().size())),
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

/// Finding the fabric's longest path takes a while, and most runs need none of this.
const packet::Outline& FlowNetwork::outline() {
  if (!outline_) outline_.emplace(context_);
  return *outline_;
}

FlowNetwork::CachedRoute& FlowNetwork::route_of(const Transfer& transfer) {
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
  end_stall(transfer);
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
               (connections_.empty() || (sharing_->is_idle(route.hops) && !is_busy(transfer))) &&
               !(window_ && is_long(route))) {
      send_alone(index, bytes, route);
      return;
    }
  }
  state.stage = Stage::queued;
  state.contended = Delivery::no_link;
  begin_progress(index, bytes);
  if (queues_) {
    const Queues::Wait wait = queues_->wait_on(route_of(transfer).hops, party_of(transfer));
    progress_[index].first_in_line = scheduler_->now() + wait.time;
    note(index, {wait.resource, wait.for_tenants});
  }
  if (window_ && is_long(route_of(transfer))) wait_for_window(index, route_of(transfer));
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
  connections_.push(connection_of(state.transfer), index);
  begin_draining(index, *route);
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

void FlowNetwork::begin_draining(std::uint32_t index, const CachedRoute& route) {
  TransferState& state = transfers_[index];
  const Transfer& transfer = state.transfer;
  const double bytes = progress_[index].bytes;
  state.stage = Stage::draining;
  if (!queues_ && !detours_ && !window_) {
    state.flow = sharing_->add(route.hops, bytes, index, transfer.tenant);
    return;
  }
  found_.hops.assign(route.hops.begin(), route.hops.end());
  found_.latency = route.latency;
  if (detours_) {
    detours_->add(
        index, transfer.source, transfer.destination,
        context_.seed.child(transfer.source).child(transfer.destination).child(transfer.connection),
        found_);
    state.latency = found_.latency;
    if (detour_listener_ && !transfer.tenant) {
      for (const Route::Hop hop : route.hops) detour_listener_(hop.resource, -bytes * hop.share);
      for (const Route::Hop hop : found_.hops) detour_listener_(hop.resource, bytes * hop.share);
    }
  }
  const std::size_t links = found_.hops.size();
  const auto add_limit = [&](int resource, Rate rate) {
    sharing_->set_capacity(resource, rate);
    found_.hops.push_back({resource, 1});
  };
  const int limit = first_limit_ + (2 * static_cast<int>(index));
  if (queues_ && queues_->spreads())
    add_limit(limit, router().resources()[route.hops[0].resource].rate * 2);
  if (const std::optional<Rate> rate = window_rate(bytes, route)) add_limit(limit + 1, *rate);
  state.flow = sharing_->add(found_.hops, bytes, index, transfer.tenant);
  if (queues_) {
    queues_->add(index, state.flow, std::span(found_.hops).first(links), party_of(transfer), limit);
  }
}

void FlowNetwork::end_draining(std::uint32_t index, const Contention& contention) {
  if (detours_) detours_->remove(index);
  const Queues::Wait blocked = queues_ ? queues_->remove(index) : Queues::Wait{};
  progress_[index].recovery += contention.stalled;
  note(index, contention.resource < first_limit_
                  ? contention
                  : Contention{blocked.resource, blocked.for_tenants});
}

void FlowNetwork::send(std::uint32_t index) {
  while (index != KeyedQueues::none) {
    TransferState& state = transfers_[index];
    Progress& progress = progress_[index];
    const CachedRoute& route =
        fabric_->is_nominal() ? route_of(state.transfer) : route_after_faults(index);
    state.latency = route.latency;
    if (route.hops.empty() || (!fabric_->is_nominal() && is_broken(route))) [[unlikely]] {
      if (is_hopeless(state.transfer, route)) {
        index = leave_connection(index, Stage::lost);
        continue;
      }
      progress.cut_off_at = progress.tried_at = scheduler_->now();
      progress.timeouts = 0;
      wake_at(scheduler_->now() + outline().retries.first, index, Stage::cut_off);
    } else if (progress.first_in_line > scheduler_->now()) {
      wake_at(progress.first_in_line, index, Stage::waiting);
    } else if (progress.bytes > 0) {
      begin_draining(index, route);
    } else {
      index = leave_connection(index, Stage::arriving);
      continue;
    }
    return;
  }
}

void FlowNetwork::wake_at(Time when, std::uint32_t index, Stage stage) {
  TransferState& state = transfers_[index];
  state.stage = stage;
  scheduler_->at(when, waker_, (std::uint64_t{++state.epoch} << 32) | index);
}

void FlowNetwork::wake(std::uint64_t argument) {
  const auto index = static_cast<std::uint32_t>(argument);
  if (argument >> 32 != transfers_[index].epoch) return;
  if (transfers_[index].stage == Stage::cut_off) {
    retry(index);
  } else {
    send(index);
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
  if (contention.resource < 0) return;
  state.contended = router().resources()[contention.resource].example;
  state.with_tenants = contention.with_tenants;
}

void FlowNetwork::drained(std::uint32_t index, const Contention& contention) {
  end_draining(index, contention);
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
    report_loss(transfer, progress_[index].timeouts);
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
                    .held_back = stage == Stage::alone ? Time{} : progress_[index].held_back,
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

}  // namespace collsim
