#pragma once

#include <limits>
#include <span>
#include <vector>

#include "common/base/pool.hpp"
#include "topologies/routing/router.hpp"

namespace collsim {

/// Max-min fair rates, kept up to date at a cost that follows what changes.
///
/// Each flow is held by one full resource, its bottleneck, at that resource's level. `solve` visits
/// touched resources from the lowest level up, since a change never reaches a lower level. A
/// resource whose level falls takes hold of the flows above it. One whose level rises lets its
/// flows loose, and each is caught by whichever of its resources fills first.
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
  int flows_on(int resource) const { return static_cast<int>(resources_[resource].members.size()); }
  double capacity(int resource) const { return resources_[resource].capacity; }

  /// A flow that has its resources to itself gets its rate at once, and is not reported by `solve`.
  FlowId add(std::span<const Route::Hop> hops);
  void remove(FlowId id);

  bool is_idle(std::span<const Route::Hop> hops) const;
  bool needs_solving() const { return !agenda_.empty(); }
  /// Returns the flows whose rate may have changed, some more than once.
  std::span<const FlowId> solve();

  double rate(FlowId id) const { return flows_[id].rate; }
  /// `loose` until the flow has a rate.
  int bottleneck(FlowId id) const { return flows_[id].bottleneck; }

  struct Use {
    int resource;
    float share;
    std::uint32_t position;  ///< among the resource's members
  };
  std::span<const Use> uses(FlowId id) const { return flows_[id].uses; }

 private:
  static constexpr double infinity = std::numeric_limits<double>::infinity();

  struct Flow {
    double rate = 0;  ///< 0 while loose
    int bottleneck = loose;
    std::vector<Use> uses;
  };
  struct Member {
    FlowId flow;
    float share;
    std::uint32_t use;
  };
  struct Resource {
    double capacity = 0;
    double load = 0;
    double level = 0;       ///< the rate of the flows that it holds
    double open_share = 0;  ///< of its held and loose flows, whose rates it may decide
    double held_share = 0;
    double due = infinity;  ///< the level at which the agenda visits it
    int open = 0;
    int held = 0;
    std::vector<Member> members;
  };
  struct Visit {
    double level;
    int resource;

    bool operator>(const Visit& other) const { return level > other.level; }
  };

  double band_of(const Resource& resource) const;
  /// Whether its flows all have rates, and those that it holds fill it.
  bool is_settled(const Resource& resource) const;
  static double lowest_possible_level(const Resource& resource);
  double exact_level(int index);
  void schedule(int index, double level);
  void visit(int index);
  void hold_flows(int index, double level);
  void slow_down(FlowId id, double rate);
  /// The resource's load has fallen.
  void offer_room(int index);
  void release_flows(int index);
  static void account(const Flow& flow, const Use& use, Resource& resource, int sign);
  /// Changes a flow's state on all its resources, and schedules those that this may affect.
  void assign(FlowId id, int bottleneck, double rate, int visiting);

  double tolerance_;
  std::vector<Resource> resources_;
  Pool<Flow> flows_;
  std::vector<Visit> agenda_;
  std::vector<FlowId> changed_;
  std::vector<std::pair<double, double>> others_;
};

}  // namespace collsim
