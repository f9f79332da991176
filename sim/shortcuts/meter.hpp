#pragma once

#include "models/hosts/link_tap.hpp"
#include "sim/shortcuts/connection_count.hpp"
#include "sim/shortcuts/shared_fabric.hpp"
#include "topologies/devices/host_graph.hpp"

namespace collsim {

/// What calls can compete for. From 0 up, those of DeviceLinks and then a processor for each rank.
/// Below 0, the complements of the router's.
using ResourceId = int;

/// Turns a job's traffic into the time for which it keeps each resource busy.
class Meter : public LinkTap {
 public:
  static constexpr std::uint32_t launch_lane = UINT32_MAX;

  Meter(SharedFabric& fabric, const HostGraph& graph, int hosts)
      : fabric_(&fabric),
        graph_(&graph),
        framing_(*fabric.context().settings),
        first_processor_(hosts * static_cast<int>(graph.resources().size())) {}

  ResourceId processor_of(int rank) const { return first_processor_ + rank; }

  double moves(const PairKey& ends, std::span<const Route::Hop> hops, double bytes) override {
    connection_ = ConnectionCount::bit_of(ends);
    const std::vector<Rate>& rates = graph_->resources();
    for (const auto [resource, share] : hops) {
      use(ends, resource, bytes * share / rates[resource % rates.size()].bytes_per_second);
    }
    return 1;
  }
  double sends(const PairKey& ends, const Transfer& transfer, int /*stripes*/) override {
    connection_ =
        ConnectionCount::bit_of({transfer.source, transfer.destination, transfer.connection});
    LiveFabric& fabric = *fabric_->context().fabric;
    fabric.present_router().find_route(transfer.source, transfer.destination, transfer.connection,
                                       route_);
    const double bytes = framing_.on_wire(transfer.size).real();
    for (const auto [resource, share] : route_.hops) {
      const double rate = fabric.capacity(resource).bytes_per_second;
      if (rate > 0) use(ends, ~resource, bytes * share / rate);
    }
    return 1;
  }
  void occupies(int rank, Time length) final {
    use({rank, no_rank, 0}, processor_of(rank), length.seconds());
  }
  void launches(int rank, Time length) final {
    use({rank, no_rank, launch_lane}, processor_of(rank), length.seconds());
  }

 protected:
  virtual void use(const PairKey& ends, ResourceId resource, double seconds) = 0;

  SharedFabric& fabric() const { return *fabric_; }
  /// Of the bytes that are being metered on a link, for a ConnectionCount.
  std::uint64_t connection() const { return connection_; }
  /// A core's pass over memory does not share the core: copies wait until it is over.
  bool blocks_others(const PairKey& ends, ResourceId resource) const {
    return ends.to == no_rank && resource >= 0 && resource < first_processor_;
  }
  bool is_ample(ResourceId resource) const { return resource < 0 && fabric_->is_ample(~resource); }

 private:
  SharedFabric* fabric_;
  const HostGraph* graph_;
  Framing framing_;
  int first_processor_;
  Route route_;
  std::uint64_t connection_ = 0;
};

}  // namespace collsim
