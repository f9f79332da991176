#pragma once

#include "models/events/scheduler.hpp"
#include "models/flow/max_min.hpp"
#include "models/flow/sharing.hpp"

namespace collsim {

/// Drains flows at their max-min rates. It solves once for all the changes of an instant, and
/// touches a flow only when its rate changes.
class Fluid final : public Sharing {
 public:
  Fluid(Scheduler& scheduler, DrainListener& listener, double tolerance = 0)
      : scheduler_(&scheduler), listener_(&listener), tolerance_(tolerance), max_min_(tolerance) {}

  void set_capacity(int resource, Rate capacity) override;
  void set_capacities(std::span<const Resource> resources) override;
  FlowId add(std::span<const Route::Hop> hops, double bytes, std::uint32_t token,
             bool tenant) override;
  bool is_idle(std::span<const Route::Hop> hops) const override { return max_min_.is_idle(hops); }
  FlowPace pace(FlowId id) const override {
    const Flow& flow = flows_[id];
    const int first = flow.first_resource;
    return {flow.rate, max_min_.capacity(first) / max_min_.flows_on(first),
            max_min_.bottleneck(id)};
  }
  double bytes_left(FlowId id) const override;
  Contention cancel(FlowId id) override;

 private:
  /// What a change of rate touches. It fills one cache line.
  struct alignas(64) Flow {
    Time end() const { return rate > 0 ? since + Time::from_seconds(bytes / rate) : Time::never(); }

    double bytes = 0;  ///< left at `since`
    double rate = 0;
    Time since;
    /// When its pending event fires. A flow that slows keeps the event, and sets another then.
    Time alarm = Time::never();
    Time stalled;
    double worst_loss = 0;
    int worst_bottleneck = -1;
    int bottleneck = MaxMin::loose;
    int first_resource = 0;
    std::uint32_t token = 0;
  };
  struct Origin {
    Time start;
    bool tenant = false;
  };
  struct TenantPresence {
    int flows = 0;
    Time last_seen{-1};
  };

  /// In a crowd, the solver may leave a flow's start or end unanswered for the tolerance's share
  /// of the flow's duration. An all-to-all would otherwise solve once for each message.
  bool is_in_crowd(const Flow& flow) const;
  void request_solve(Time patience = {});
  void remind(std::uint64_t /*unused*/);
  void solve(std::uint64_t /*unused*/);
  /// The low half of the argument is the flow, and the high half the low half of the time.
  void ring(std::uint64_t argument);
  bool prefetch_alarm(std::uint64_t argument, int depth) const;
  void set_alarm(FlowId id, Time when);
  void close_stretch(Flow& flow);
  void apply_rate(FlowId id);
  void count_tenant(FlowId id, int change);

  Scheduler* scheduler_;
  DrainListener* listener_;
  double tolerance_;
  MaxMin max_min_;
  std::vector<Flow> flows_;
  std::vector<Origin> origins_;
  /// By resource, as far as tenants have come.
  std::vector<TenantPresence> tenants_;
  bool solve_requested_ = false;
  Time solve_by_ = Time::never();
  MemberHandler<Fluid, &Fluid::remind> reminder_{*this};
  MemberHandler<Fluid, &Fluid::solve> solver_{*this};
  MemberHandler<Fluid, &Fluid::ring, &Fluid::prefetch_alarm> alarm_{*this};
};

}  // namespace collsim
