#pragma once

#include <algorithm>
#include <limits>
#include <span>
#include <vector>

#include "common/base/inline_vector.hpp"
#include "common/base/pool.hpp"
#include "common/base/prefetch.hpp"
#include "models/flow/level_agenda.hpp"
#include "topologies/routing/router.hpp"

namespace collsim {

/// Max-min fair rates, kept up to date at a cost that follows what changes.
///
/// Each flow is held by one full resource, its bottleneck, at that resource's level. A new flow is
/// loose until the first of its resources to fill catches it. `solve` visits touched resources from
/// the lowest level up, since a change never reaches a lower level. A resource whose level falls
/// takes hold of the flows above it. One whose level rises speeds its flows up at once, and the
/// resources that this overloads take hold of them in their turn.
class MaxMin {
 public:
  using FlowId = std::uint32_t;
  static constexpr int loose = -1;

  /// The flows of a crowded resource may stay below their fair rate by this share, which keeps
  /// small changes from rippling through the fabric. No resource ever carries more than its
  /// capacity.
  explicit MaxMin(double tolerance = 0) : tolerance_(tolerance) {}

  /// Resources come into being as they are set.
  void set_capacity(int resource, double capacity);
  void set_capacities(std::span<const collsim::Resource> all);
  int flows_on(int resource) const {
    const Slot slot = directory_[resource].slot;
    return slot == no_slot ? 0 : static_cast<int>(resources_[slot].members.size());
  }
  double capacity(int resource) const { return directory_[resource].capacity; }

  /// A flow that has its resources to itself gets its rate at once, and is not reported by `solve`.
  FlowId add(std::span<const Route::Hop> hops);
  void remove(FlowId id);

  bool is_idle(std::span<const Route::Hop> hops) const {
    return uses_.in_use() == 0 || std::ranges::all_of(hops, [this](const Route::Hop& hop) {
             return directory_[hop.resource].slot == no_slot;
           });
  }
  bool needs_solving() const { return !touched_.empty(); }
  /// Returns the flows whose rate may have changed, some more than once.
  std::span<const FlowId> solve();

  double rate(FlowId id) const { return flows_[id].rate; }
  /// `loose` until the flow has a rate.
  int bottleneck(FlowId id) const { return flows_[id].bottleneck; }
  /// For `remove`. The second reads what the first has fetched.
  void prefetch_flow(FlowId id) const {
    prefetch(flows_[id]);
    prefetch(uses_[id]);
  }
  void prefetch_resources(FlowId id) const {
    for (const Use& use : uses_[id]) prefetch(resources_[use.slot]);
  }
  template <class Visit>
  void for_each_resource(FlowId id, Visit visit) const {
    for (const Use& use : uses_[id]) visit(resources_[use.slot].index);
  }

 private:
  /// Only a resource with flows has one, so that a large and mostly idle fabric costs little.
  using Slot = std::uint32_t;
  static constexpr Slot no_slot = UINT32_MAX;
  static constexpr double infinity = std::numeric_limits<double>::infinity();
  /// The `due` of a resource in `touched_`.
  static constexpr double at_next_solve = -1;

  struct Listing {
    double capacity = 0;
    Slot slot = no_slot;
  };
  struct Flow {
    double rate = 0;  ///< 0 while loose
    Slot holder = no_slot;
    int bottleneck = loose;
  };
  struct Use {
    Slot slot;
    float share;
    /// Among the resource's members, unless it has moved to one of the first few places.
    std::uint32_t position;
  };
  struct Member {
    FlowId flow;
    float share;
  };
  /// Its members are loose, held by it, or others: held elsewhere. The first cache line has all
  /// that a change to one of them touches.
  struct alignas(64) Resource {
    double capacity = 0;
    double level = 0;  ///< the rate of the flows that it holds
    double others_load = 0;
    double fastest_other = 0;  ///< or more
    double loose_share = 0;
    double held_share = 0;
    double due = infinity;  ///< the level at which the agenda visits it
    int loose = 0;
    int held : 31 = 0;
    bool is_crowded : 1 = false;
    int index = 0;
    InlineVector<Member, 6> members;
  };
  static_assert(sizeof(Resource) == 128);

  Slot open_slot(int index);
  /// Takes a flow's share out of a resource's sums.
  static void discount(Resource& resource, const Flow& flow, const Use& use);
  /// Takes a flow out of a resource's members.
  void strike_off(Resource& resource, FlowId id, const Use& use);
  void recount_others(Slot slot);

  double band_of(const Resource& resource) const;
  /// Whether its flows all have rates, and those that it holds are its fastest and fill it.
  bool is_settled(const Resource& resource) const;
  static double lowest_possible_level(const Resource& resource);
  double exact_level(Slot slot);
  /// `room` is for the held and loose flows, and for the first `doubtful` of `others_`.
  double level_among_others(double room, double open_share, std::size_t doubtful);
  void touch(Slot slot);
  void schedule(Slot slot, double level);
  void visit(Slot slot);
  void hold_flows(Slot slot, double level);
  void raise_flows(Slot slot, double level);
  /// Changes the rate of the flows that the resource holds, and lists their other resources in
  /// `neighbours_`.
  void move_level(Slot slot, double level);
  void take_hold(FlowId id, Slot slot);
  /// The resource's load has fallen.
  void offer_room(Slot slot);

  double tolerance_;
  std::vector<Listing> directory_;
  Pool<Resource> resources_;
  std::vector<Flow> flows_;
  Pool<InlineVector<Use, 6>> uses_;
  std::vector<Slot> touched_;
  LevelAgenda agenda_;
  std::vector<Slot> neighbours_;
  std::vector<FlowId> changed_;
  std::vector<std::pair<double, double>> others_;
};

}  // namespace collsim
