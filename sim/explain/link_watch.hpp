#pragma once

#include <unordered_map>

#include "common/results/explanation.hpp"
#include "sim/explain/timeline.hpp"

namespace collsim {

/// Stands between the job and the network to find the hottest links. Queues are sampled, so that
/// the packet model does no work for it.
class LinkWatch final : public Network, private Handler {
 public:
  /// `timeline` may be null.
  LinkWatch(const NetworkContext& context, Network& network, Timeline* timeline);

  /// Puts another watcher between this one and the network, for the fabric's changes.
  void pass_changes_to(FabricObserver& observer) { next_observer_ = &observer; }
  /// The timed calls begin.
  void begin();
  /// Since then: the links with the most load, and those with the most drops or deepest queues.
  std::vector<LinkUse> hottest();

  /// For a call that is not simulated: how long it keeps one of the router's resources busy.
  void count_skipped(int resource, double seconds);

  void start(const Transfer& transfer) override;
  double tenant_bytes() const override { return network_->tenant_bytes(); }
  void link_changed(LinkId link) override;
  void routes_changed() override { next_observer_->routes_changed(); }

 private:
  /// What a NIC has sent on one connection in a row, which needs one search for a route.
  struct Run {
    NicId destination = -1;
    std::uint32_t connection = 0;
    double bytes = 0;
  };
  struct Tally {
    double bytes = 0;
    /// What it could have carried until `since`, and its rate from then on.
    double capacity = 0;
    Time since;
    Rate rate;
    /// Sprayed traffic spreads evenly over like links, and the first stands for all.
    int like_links = 1;
    Bytes peak_queue;
    std::int64_t drops = 0;
  };

  /// Only without packets: the packet model knows itself how long each link has been sending.
  void add_capacity(LinkId link, Tally& tally) const;
  Tally& tally_of(LinkId link);
  void count(NicId source, Run& run);
  void tally(int resource, double bytes);
  void handle(std::uint64_t /*unused*/) override;
  void sample(std::uint64_t /*unused*/);

  NetworkContext context_;
  Network* network_;
  FabricObserver* next_observer_;
  Timeline* timeline_;
  Framing framing_;
  bool has_packets_;
  std::optional<Time> began_;
  /// By NIC and by link, as far as the job has come: each of many jobs may have a watch.
  std::unordered_map<NicId, Run> runs_;
  std::unordered_map<LinkId, Tally> tallies_;
  /// With packets: at the last sample.
  std::vector<Bytes> queues_;
  Route route_;
  MemberHandler<LinkWatch, &LinkWatch::sample> sampler_{*this};
};

}  // namespace collsim
