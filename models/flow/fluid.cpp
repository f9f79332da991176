#include "models/flow/fluid.hpp"

#include <algorithm>

namespace collsim {

void Fluid::set_capacity(int resource, Rate capacity) {
  if (resource >= std::ssize(tenants_)) tenants_.resize(resource + 1);
  max_min_.set_capacity(resource, capacity.bytes_per_second);
  request_solve();
}

Sharing::FlowId Fluid::add(std::span<const Route::Hop> hops, double bytes, std::uint32_t token,
                           bool tenant) {
  const FlowId id = max_min_.add(hops);
  if (id >= flows_.size()) flows_.resize(id + 1);
  Flow& flow = flows_[id];
  flow.bytes = bytes;
  flow.rate = flow.worst_loss = 0;
  flow.since = flow.start = scheduler_->now();
  flow.end = Time::never();
  flow.contention = {};
  flow.token = token;
  flow.tenant = tenant;
  if (tenant) count_tenant(id, +1);
  if (max_min_.bottleneck(id) == MaxMin::loose) {
    const int first = hops.front().resource;
    request_solve(patience(id, bytes * max_min_.flows_on(first) / max_min_.capacity(first)));
  } else {
    apply_rate(id);
  }
  return id;
}

double Fluid::bytes_left(FlowId id) const {
  const Flow& flow = flows_[id];
  return std::max(0.0, flow.bytes - (flow.rate * (scheduler_->now() - flow.since).seconds()));
}

Contention Fluid::cancel(FlowId id) {
  Flow& flow = flows_[id];
  close_stretch(id);
  if (const int resource = flow.contention.resource; resource >= 0) {
    const TenantPresence& presence = tenants_[resource];
    flow.contention.with_tenants = presence.flows > 0 || presence.last_seen > flow.start;
  }
  if (flow.tenant) count_tenant(id, -1);
  flow.alarm = Time::never();
  const Time wait =
      patience(id, (scheduler_->now() - flow.start - flow.contention.stalled).seconds());
  max_min_.remove(id);
  request_solve(wait);
  return flow.contention;
}

void Fluid::count_tenant(FlowId id, int change) {
  for (const MaxMin::Use& use : max_min_.uses(id)) {
    tenants_[use.resource].flows += change;
    tenants_[use.resource].last_seen = scheduler_->now();
  }
}

Time Fluid::patience(FlowId id, double seconds) const {
  // So many flows outgrow the processor's caches, and each solve would fetch them all again.
  constexpr std::size_t multitude = 16'384;
  const int crowd = flows_.size() > multitude ? 1 : 16;
  const int first = max_min_.uses(id).front().resource;
  if (max_min_.flows_on(first) < crowd || max_min_.capacity(first) == 0) return {};
  return Time::from_seconds(tolerance_ * seconds);
}

void Fluid::request_solve(Time patience) {
  if (solve_requested_ || !max_min_.needs_solving()) return;
  if (patience == Time{}) {
    solve_requested_ = true;
    scheduler_->at_end_of_instant(solver_);
  } else if (scheduler_->now() + patience < solve_by_) {
    solve_by_ = scheduler_->now() + patience;
    scheduler_->at(solve_by_, reminder_);
  }
}

void Fluid::remind(std::uint64_t /*unused*/) {
  if (solve_by_ != scheduler_->now()) return;
  solve_by_ = Time::never();
  request_solve();
}

void Fluid::solve(std::uint64_t /*unused*/) {
  solve_requested_ = false;
  solve_by_ = Time::never();
  for (const FlowId id : max_min_.solve()) {
    if (max_min_.rate(id) == flows_[id].rate) continue;
    close_stretch(id);
    apply_rate(id);
  }
}

/// Ends a stretch at one rate.
void Fluid::close_stretch(FlowId id) {
  Flow& flow = flows_[id];
  const Time length = scheduler_->now() - flow.since;
  const double first_capacity = max_min_.capacity(max_min_.uses(id).front().resource);
  const double loss = (first_capacity - flow.rate) * length.seconds();
  if (flow.rate == 0) {
    flow.contention.stalled += length;
  } else if (loss > flow.worst_loss) {
    flow.worst_loss = loss;
    flow.contention.resource = flow.bottleneck;
  }
  flow.bytes = bytes_left(id);
  flow.since = scheduler_->now();
}

void Fluid::apply_rate(FlowId id) {
  Flow& flow = flows_[id];
  flow.rate = max_min_.rate(id);
  flow.bottleneck = max_min_.bottleneck(id);
  flow.end =
      flow.rate > 0 ? flow.since + Time::from_seconds(flow.bytes / flow.rate) : Time::never();
  if (flow.end >= flow.alarm) return;
  flow.alarm = flow.end;
  scheduler_->at(flow.alarm, alarm_, id);
}

void Fluid::ring(std::uint64_t argument) {
  const auto id = static_cast<FlowId>(argument);
  Flow& flow = flows_[id];
  if (flow.alarm != scheduler_->now()) return;
  if (flow.end == flow.alarm) {
    const std::uint32_t token = flow.token;
    listener_->drained(token, cancel(id));
    return;
  }
  flow.alarm = flow.end;
  if (flow.alarm != Time::never()) scheduler_->at(flow.alarm, alarm_, id);
}

}  // namespace collsim
