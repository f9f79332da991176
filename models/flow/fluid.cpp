#include "models/flow/fluid.hpp"

#include <algorithm>

namespace collsim {

void Fluid::set_capacity(int resource, Rate capacity) {
  max_min_.set_capacity(resource, capacity.bytes_per_second);
  request_solve();
}

void Fluid::set_capacities(std::span<const Resource> resources) {
  max_min_.set_capacities(resources);
  request_solve();
}

Sharing::FlowId Fluid::add(std::span<const Route::Hop> hops, double bytes, std::uint32_t token,
                           bool tenant) {
  const FlowId id = max_min_.add(hops);
  if (id >= flows_.size()) {
    flows_.resize(id + 1);
    origins_.resize(id + 1);
  }
  Flow& flow = flows_[id];
  flow.bytes = bytes;
  flow.rate = flow.worst_loss = 0;
  flow.since = scheduler_->now();
  flow.stalled = {};
  flow.worst_bottleneck = -1;
  flow.first_resource = hops.front().resource;
  flow.token = token;
  origins_[id] = {scheduler_->now(), tenant};
  if (tenant) count_tenant(id, +1);
  if (max_min_.bottleneck(id) != MaxMin::loose) {
    apply_rate(id);
  } else if (is_in_crowd(flow)) {
    const int first = flow.first_resource;
    request_solve(Time::from_seconds(
        tolerance_ * (bytes * max_min_.flows_on(first) / max_min_.capacity(first))));
  } else {
    request_solve();
  }
  return id;
}

double Fluid::bytes_left(FlowId id) const {
  const Flow& flow = flows_[id];
  return std::max(0.0, flow.bytes - (flow.rate * (scheduler_->now() - flow.since).seconds()));
}

Contention Fluid::cancel(FlowId id) {
  Flow& flow = flows_[id];
  const Origin& origin = origins_[id];
  close_stretch(flow);
  Contention contention{flow.worst_bottleneck, false, flow.stalled};
  if (contention.resource >= 0 && contention.resource < std::ssize(tenants_)) {
    const TenantPresence& presence = tenants_[contention.resource];
    contention.with_tenants = presence.flows > 0 || presence.last_seen > origin.start;
  }
  if (origin.tenant) count_tenant(id, -1);
  flow.alarm = Time::never();
  const Time patience =
      is_in_crowd(flow) ? (scheduler_->now() - origin.start - flow.stalled) * tolerance_ : Time{};
  max_min_.remove(id);
  request_solve(patience);
  return contention;
}

void Fluid::count_tenant(FlowId id, int change) {
  max_min_.for_each_resource(id, [&](int resource) {
    if (resource >= std::ssize(tenants_)) tenants_.resize(resource + 1);
    tenants_[resource].flows += change;
    tenants_[resource].last_seen = scheduler_->now();
  });
}

inline bool Fluid::is_in_crowd(const Flow& flow) const {
  // So many flows outgrow the processor's caches, and each solve would fetch them all again.
  constexpr std::size_t multitude = 16'384;
  constexpr int at_one_nic = 16;
  return tolerance_ > 0 &&
         (flows_.size() > multitude || max_min_.flows_on(flow.first_resource) >= at_one_nic) &&
         max_min_.capacity(flow.first_resource) > 0;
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
  const std::span<const FlowId> changed = max_min_.solve();
  for (const FlowId id : changed) prefetch(flows_[id]);
  for (const FlowId id : changed) {
    if (max_min_.rate(id) == flows_[id].rate) continue;
    close_stretch(flows_[id]);
    apply_rate(id);
  }
}

/// Ends a stretch at one rate.
inline void Fluid::close_stretch(Flow& flow) {
  const Time length = scheduler_->now() - flow.since;
  flow.since = scheduler_->now();
  if (flow.rate == 0) {
    flow.stalled += length;
    return;
  }
  const double loss = (max_min_.capacity(flow.first_resource) - flow.rate) * length.seconds();
  flow.worst_bottleneck = loss > flow.worst_loss ? flow.bottleneck : flow.worst_bottleneck;
  flow.worst_loss = std::max(flow.worst_loss, loss);
  flow.bytes = std::max(0.0, flow.bytes - (flow.rate * length.seconds()));
}

inline void Fluid::apply_rate(FlowId id) {
  Flow& flow = flows_[id];
  flow.rate = max_min_.rate(id);
  flow.bottleneck = max_min_.bottleneck(id);
  const Time end = flow.end();
  if (end < flow.alarm) set_alarm(id, end);
}

inline void Fluid::set_alarm(FlowId id, Time when) {
  flows_[id].alarm = when;
  if (when != Time::never())
    scheduler_->at(when, alarm_, (static_cast<std::uint64_t>(when.ps) << 32) | id);
}

bool Fluid::prefetch_alarm(std::uint64_t argument, int depth) const {
  const auto id = static_cast<FlowId>(argument);
  const Flow& flow = flows_[id];
  if (depth == 0) {
    prefetch(flow);
    return true;
  }
  if (depth == 1) {
    if (static_cast<std::uint32_t>(flow.alarm.ps) != argument >> 32 || flow.end() != flow.alarm)
      return false;
    prefetch(origins_[id]);
    max_min_.prefetch_flow(id);
  } else if (depth == 2) {
    max_min_.prefetch_resources(id);
  }
  return listener_->prefetch_drained(flow.token, depth - 1) || depth == 1;
}

void Fluid::ring(std::uint64_t argument) {
  const auto id = static_cast<FlowId>(argument);
  Flow& flow = flows_[id];
  if (flow.alarm != scheduler_->now()) return;
  if (const Time end = flow.end(); end == flow.alarm) {
    const std::uint32_t token = flow.token;
    listener_->drained(token, cancel(id));
  } else {
    set_alarm(id, end);
  }
}

}  // namespace collsim
