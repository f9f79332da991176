#pragma once

#include <cmath>

#include "models/events/scheduler.hpp"
#include "models/flow/sharing.hpp"
#include "models/packet/outline.hpp"

namespace collsim {

/// The queues behind the flow model's rates. A sender puts out more than its bottleneck takes, and
/// the excess stands in front of that link. A newcomer has to wait for it. Under back-pressure the
/// excess also fills the buffers on the way back to the sender, and a link whose far buffer is full
/// lets nobody through faster than the flows that filled it.
class Queues final : private Handler {
 public:
  /// The party of all other tenants.
  static constexpr int tenants = -1;

  struct Wait {
    Time time;
    /// Where it is longest, and for whom.
    int resource = -1;
    bool for_tenants = false;
  };

  Queues(const NetworkContext& context, Sharing& sharing, const packet::Outline& outline);

  /// They hold until the next call. No flow may be there.
  void set_resources(std::span<const Resource> resources);
  bool spreads() const { return spreads_; }

  Wait wait_on(std::span<const Route::Hop> hops, int party) const;
  /// `limit` is a resource that only this flow has, if back-pressure spreads.
  void add(std::uint32_t token, Sharing::FlowId id, std::span<const Route::Hop> hops, int party,
           int limit);
  /// Returns the link that held it back through its limit, if one has.
  Wait remove(std::uint32_t token);

 private:
  struct Flow {
    Sharing::FlowId id = 0;
    int party = 0;
    int limit = -1;
    std::uint32_t place = 0;  ///< in `tokens_`
    std::vector<Route::Hop> hops;
    Time since;
    double backlog = 0;
    double rate = 0;
    double offered = 0;
    /// The hop that it waits for, and the first hop whose far buffer its backlog has filled.
    int held_at = 0;
    int filled_from = 0;
    /// While the backlog is laid out: what has no place yet.
    double unplaced = 0;
    /// Its limit, and the hop that has set it last.
    double most = 0;
    int limited_at = -1;
    bool limited_by_tenants = false;
  };
  /// One party's part in a link's queue.
  struct Part {
    int party;
    double bytes = 0;
    /// The least that a flow gets of what it offers, among those that have filled the buffer at the
    /// link's far end.
    double passing_share = INFINITY;
  };
  struct Queue {
    std::vector<Part> parts;
    double bytes = 0;
    /// In the buffer at the far end, and what more wants to be there.
    double beyond = 0;
    double pressing = 0;
    double carried = 0;
    bool is_blocked = false;
    bool is_listed = false;
  };

  void handle(std::uint64_t /*unused*/) override;
  void schedule(Time delay);
  bool update_backlog(Flow& flow);
  Queue& touch(int resource);
  Part& part_of(int resource, int party);
  double room_of(int resource) const;
  void stand(const Flow& flow, double bytes);
  void spread();
  void limit(Flow& flow);

  Scheduler* scheduler_;
  const Fabric* fabric_;
  Sharing* sharing_;
  bool spreads_;
  double room_;
  bool follows_length_;
  /// Between two looks at the flows, while they come and go.
  Time period_;
  std::span<const Resource> resources_;
  std::vector<Flow> flows_;  ///< by token
  std::vector<std::uint32_t> tokens_;
  std::vector<std::uint32_t> backlogged_;
  std::vector<Queue> queues_;  ///< by resource
  std::vector<int> listed_;
  Time next_look_ = Time::never();
  Time last_change_;
};

}  // namespace collsim
