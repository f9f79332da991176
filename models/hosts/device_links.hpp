#pragma once

#include <initializer_list>

#include "common/base/keyed_queues.hpp"
#include "models/flow/fluid.hpp"
#include "models/hosts/link_tap.hpp"
#include "topologies/devices/host_graph.hpp"

namespace collsim {

/// Moves bytes along routes inside a job's hosts. Their links are shared max-min fairly, whichever
/// model the fabric has.
class DeviceLinks final : private DrainListener {
 public:
  /// The part of a route that lies in one of the job's nodes.
  struct Leg {
    const HostGraph::Path* path;
    int node;
    double share = 1;  ///< multiplies what a byte takes of each link
  };
  /// What to call, and how long after the last byte.
  struct Then {
    Time delay;
    Handler* handler;
    std::uint64_t argument;
  };

  DeviceLinks(Scheduler& scheduler, const HostLayout& layout, int nodes);

  const HostGraph& graph() const { return graph_; }
  /// For these links, and for the models that use them. May be null.
  LinkTap* tap() const { return tap_; }
  void set_tap(LinkTap* tap) { tap_ = tap; }
  /// Moves with the same `order` run one after another.
  void move(const PairKey& order, std::initializer_list<Leg> route, double bytes, const Then& then);

 private:
  struct Move {
    PairKey order;
    InlineVector<Route::Hop, 4> hops;
    double bytes = 0;
    Then then{};
  };

  void begin(std::uint32_t index);
  std::uint32_t finish(std::uint32_t index);
  void drained(std::uint32_t index, const Contention& contention) override;
  bool prefetch_drained(std::uint32_t index, int depth) const override;

  Scheduler* scheduler_;
  LinkTap* tap_ = nullptr;
  HostGraph graph_;
  int resources_per_node_;
  Fluid fluid_;
  Pool<Move> moves_;
  KeyedQueues queues_;
};

}  // namespace collsim
