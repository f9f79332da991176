#pragma once

#include "models/events/scheduler.hpp"
#include "models/links/live_fabric.hpp"

namespace collsim {

/// Links that are slow, down or flapping at given times.
class Faults final : private Handler {
 public:
  static bool any(const Settings& settings);

  /// Throws an InputError for a fault that names no cable or contradicts itself.
  /// `nic_share` is what the fabric's host links have been slowed to.
  Faults(const Settings& settings, const Fabric& fabric, double nic_share = 1);

  /// Applies the faults that hold from the very start, with routing already settled.
  void apply_standing(LiveFabric& fabric);
  /// Schedules the others. Their times count from now.
  void start(Scheduler& scheduler, LiveFabric& fabric);

 private:
  struct Fault {
    LinkId link = 0;
    Rate rate;
    std::optional<Time> at;
    std::optional<Time> duration;
    Time period;
    /// Empty for a link that never stops flapping.
    std::optional<std::int64_t> repeats_left = 1;
    bool active = false;
    bool is_over = false;  ///< it will not change again
  };
  /// An event is a fault's index, or with this bit a link whose change routing may now learn.
  static constexpr std::uint64_t reroute_event = std::uint64_t{1} << 32;

  static Fault read(const Settings& entry, const Fabric& fabric, LinkId link, double nic_share);
  void handle(std::uint64_t argument) override;
  void toggle(std::size_t index);
  void schedule(Time delay, std::uint64_t argument);
  /// The lowest rate among the cable's active faults.
  Rate rate_of(LinkId link, const Fabric& fabric) const;

  std::vector<Fault> faults_;
  Time reroute_delay_;
  std::map<LinkId, Time> changed_at_;  ///< when it last went down or came back
  int events_pending_ = 0;
  Scheduler* scheduler_ = nullptr;
  LiveFabric* fabric_ = nullptr;
  bool is_endless_ = false;  ///< some link never stops flapping, so the fabric is never final
};

}  // namespace collsim
