// What flows do when links change. One that loses its way tries again when its transport would, and
// gives up when that would.

#include <fmt/format.h>

#include "models/flow/flow_network.hpp"

namespace collsim {

bool FlowNetwork::is_down(const Router& router, Route::Hop hop) const {
  return fabric_->rate(router.resources()[hop.resource].example) == Rate{};
}

bool FlowNetwork::is_broken(const CachedRoute& route) {
  return route.hops.empty() ||
         std::ranges::any_of(route.hops, [this](Route::Hop hop) { return is_down(router(), hop); });
}

double FlowNetwork::dead_share(const Router& router, std::span<const Route::Hop> hops) const {
  double lost = 0;
  for (const Route::Hop hop : hops) lost += is_down(router, hop) ? hop.share : 0;
  // Shares are rounded.
  return hops.empty() || lost >= 0.999 ? 1 : lost;
}

/// No queue builds up before a dead link, so adaptive routing gives it at least an even share.
double FlowNetwork::chance_of_loss(const Transfer& transfer) {
  const double share = dead_share(router(), route_of(transfer).hops);
  if (share == 0 || share == 1 || router().routing() != Routing::adaptive) return share;
  if (!even_router_) even_router_ = fabric_->router_at_present_rates(Routing::spray);
  even_router_->find_route(transfer.source, transfer.destination, transfer.connection, found_);
  return dead_share(*even_router_, found_.hops);
}

/// What is sent again is sprayed like the rest, so its last packet may take the dead link too. Each
/// connection has its own draws, which therefore do not depend on when the others retry.
bool FlowNetwork::is_lost_again(const Transfer& transfer) {
  const int earlier = retries_made_.insert(connection_of(transfer)).first->value++;
  const Seed draw = context_.seed.child("retries")
                        .child(transfer.source)
                        .child(transfer.destination)
                        .child(transfer.connection)
                        .child(earlier);
  return Random(draw).uniform() < chance_of_loss(transfer);
}

/// A sprayed message loses only its share on a dead link, and goes on once a retry gets through.
const FlowNetwork::CachedRoute& FlowNetwork::route_after_faults(std::uint32_t index) {
  const CachedRoute& route = route_of(transfers_[index].transfer);
  if (progress_[index].timeouts == 0 || dead_share(router(), route.hops) == 1) return route;
  live_part_.latency = route.latency;
  live_part_.hops.clear();
  for (const Route::Hop hop : route.hops) {
    if (!is_down(router(), hop)) live_part_.hops.push_back(hop);
  }
  return live_part_;
}

/// Its retries must run out, and other tenants need not be simulated for all that time.
bool FlowNetwork::is_hopeless(const Transfer& transfer, const CachedRoute& route) {
  return fabric_->is_cut_for_good(transfer.source, transfer.destination) ||
         (fabric_->is_final() &&
          (route.hops.empty() || !fabric_->is_attached(transfer.source, transfer.destination)));
}

bool FlowNetwork::is_stalled_since(Time then) const {
  bool is_any_cut_off = false;
  for (std::uint32_t index = 0; index < transfers_.size(); ++index) {
    const TransferState& state = transfers_[index];
    // A queued one waits for the first of its connection.
    if (state.stage == Stage::unused || state.stage == Stage::queued || state.transfer.tenant)
      continue;
    if (state.stage != Stage::cut_off || progress_[index].cut_off_at > then) return false;
    is_any_cut_off = true;
  }
  return is_any_cut_off;
}

void FlowNetwork::resume(std::uint32_t index) {
  end_stall(transfers_[index].transfer);
  progress_[index].recovery += scheduler_->now() - progress_[index].cut_off_at;
  ++transfers_[index].epoch;
  send(index);
}

void FlowNetwork::retry(std::uint32_t index) {
  const Transfer& transfer = transfers_[index].transfer;
  const packet::RetrySchedule& retries = outline().retries;
  const int timeouts = ++progress_[index].timeouts;
  if (timeouts > retries.most_timeouts) {
    send(leave_connection(index, Stage::lost));
  } else if (is_lost_again(transfer)) {
    progress_[index].tried_at = scheduler_->now();
    wake_at(scheduler_->now() + retries.wait_after(timeouts), index, Stage::cut_off);
  } else {
    resume(index);
  }
}

/// A sender that still has packets to send learns of the loss from the first that gets through.
void FlowNetwork::look_at_cut_off() {
  for (std::uint32_t index = 0; index < transfers_.size(); ++index) {
    if (transfers_[index].stage != Stage::cut_off) continue;
    const Transfer& transfer = transfers_[index].transfer;
    const Progress& progress = progress_[index];
    const CachedRoute& route = route_of(transfer);
    const Fabric& fabric = fabric_->nominal();
    const double sending = std::min(progress.bytes, outline().window.real()) /
                           fabric.link(fabric.uplink(transfer.source)).rate.bytes_per_second;
    if (is_broken(route) ? is_hopeless(transfer, route)
                         : (scheduler_->now() - progress.tried_at).seconds() < sending) {
      resume(index);
    }
  }
}

[[gnu::noinline]] void FlowNetwork::report_loss(const Transfer& transfer, int timeouts) const {
  const Fabric& fabric = fabric_->nominal();
  const std::string ends =
      fmt::format("from {} to {}", fabric.name(transfer.source), fabric.name(transfer.destination));
  const bool has_timed_out = outline_ && timeouts > outline_->retries.most_timeouts;
  transfer.client->aborted(
      transfer.id,
      has_timed_out
          ? fmt::format("the connection {} ran out of retries ({}): a link on its way is down",
                        ends, context_.settings->text_of("network.retries"))
          : "no path is left " + ends);
}

void FlowNetwork::link_changed(LinkId link) {
  forbid_lone_flows();
  const Rate rate = fabric_->rate(link);
  const bool is_only_a_rate = has_one_path(fabric_->router().routing()) && rate > Rate{};
  if (is_only_a_rate) sharing_->set_capacity(link, rate);
  // Both directions change, and this is the second.
  if (link < reverse(link)) return;
  if (is_only_a_rate) {
    look_at_cut_off();
  } else {
    routes_changed();
  }
}

void FlowNetwork::routes_changed() {
  forbid_lone_flows();
  non_bottleneck_.clear();
  std::vector<std::uint32_t> moved;
  for (std::uint32_t index = 0; index < transfers_.size(); ++index) {
    const TransferState& state = transfers_[index];
    if (state.stage != Stage::draining) continue;
    progress_[index].bytes = sharing_->bytes_left(state.flow);
    end_draining(index, sharing_->cancel(state.flow));
    moved.push_back(index);
  }
  if (!has_one_path(fabric_->router().routing()))
    spraying_router_ = fabric_->router_at_present_rates(fabric_->router().routing());
  even_router_.reset();
  for (std::uint32_t index = 0; index < routes_.size(); ++index) routes_[index].destination = -1;
  set_capacities();
  if (queues_) queues_->set_resources(router().resources());
  if (detours_) detours_->reset(router());
  look_at_cut_off();
  for (const std::uint32_t index : moved) {
    // One whose last byte has just left needs no way any more.
    send(progress_[index].bytes < 0.5 ? leave_connection(index, Stage::arriving) : index);
  }
}

}  // namespace collsim
