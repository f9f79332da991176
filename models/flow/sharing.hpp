#pragma once

#include <span>

#include "topologies/routing/router.hpp"

namespace collsim {

/// What held a flow back most.
struct Contention {
  int resource = -1;  ///< -1 if it never fell below the rate of its first resource
  bool with_tenants = false;
  Time stalled{};  ///< at a rate of 0
};

/// How a flow fares now, in bytes a second.
struct FlowPace {
  double rate = 0;
  /// Its share of its sender's link.
  double offered = 0;
  int bottleneck = -1;  ///< -1 until it has a rate
};

class DrainListener {
 public:
  DrainListener() = default;
  DrainListener(const DrainListener&) = delete;
  DrainListener& operator=(const DrainListener&) = delete;
  virtual ~DrainListener() = default;

  virtual void drained(std::uint32_t token, const Contention& contention) = 0;
  /// The flow is about to have drained. See Handler::prefetch.
  virtual bool prefetch_drained(std::uint32_t /*token*/, int /*depth*/) const { return false; }
};

/// Resources whose capacity is shared max-min fairly among flows of bytes, without latency.
class Sharing {
 public:
  using FlowId = std::uint32_t;

  Sharing() = default;
  Sharing(const Sharing&) = delete;
  Sharing& operator=(const Sharing&) = delete;
  virtual ~Sharing() = default;

  /// Resources come into being as they are set.
  virtual void set_capacity(int resource, Rate capacity) = 0;
  /// The same for all, from the first on.
  virtual void set_capacities(std::span<const Resource> resources) {
    for (int index = 0; const Resource& resource : resources) set_capacity(index++, resource.rate);
  }
  /// Needs a hop, and more than 0 bytes. The listener gets the token when all have passed.
  virtual FlowId add(std::span<const Route::Hop> hops, double bytes, std::uint32_t token,
                     bool tenant) = 0;
  /// Whether the resources are known to have no flow.
  virtual bool is_idle(std::span<const Route::Hop> /*hops*/) const { return false; }
  virtual FlowPace pace(FlowId /*id*/) const { return {}; }
  virtual double bytes_left(FlowId id) const = 0;
  virtual Contention cancel(FlowId id) = 0;
};

}  // namespace collsim
