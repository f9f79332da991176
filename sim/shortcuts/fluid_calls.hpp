#pragma once

#include "common/base/pool.hpp"
#include "sim/shortcuts/known_call.hpp"

namespace collsim {

/// Slows down skipped calls that share resources. Each is a fluid that goes at one speed on all its
/// resources. From time to time it works out its max-min fair speed from what the others have used,
/// as a transport would from a switch's feedback.
class FluidCalls final : private Handler {
 public:
  /// A group's calls in a row, with the computations between them.
  struct Series {
    std::span<const ResourceId> resources{};
    std::span<const KnownCall::Load> loads{};
    std::int64_t calls = 0;
    /// If nothing disturbs it.
    Time begin{};
    Time end{};
    /// For how long it streams data, and does not wait for a single message.
    Time streaming{};
  };

  explicit FluidCalls(Scheduler& scheduler) : scheduler_(&scheduler) {}

  /// Whether a series that has been added still uses one of its resources.
  bool is_in_the_way_of(const Series& series);
  /// For one that has gone undisturbed until now. What it loses is added to `delay` before it
  /// would end without that.
  void add(const Series& series, Time& delay);

 private:
  /// What some series ask of a resource.
  struct Demand {
    void add(const Demand& other, double times);

    /// The share of it that they use, and the part of that whose speed is set elsewhere.
    double load = 0;
    double fixed_load = 0;
    /// How many messages they have on it, and how many of those it holds back.
    double messages = 0;
    double held_back = 0;
  };
  struct Total {
    Demand now;
    /// Over time, in picoseconds, up to `since`.
    Demand sum;
    Time since;
    int users = 0;
  };
  struct Use {
    ResourceId resource;
    /// At full speed.
    double load;
    /// On it at a time. Sharing is fair among messages, not among calls.
    double messages;
    /// How many times as long this resource alone makes the series take.
    double stretch = 1;
    /// Its part of the total in the present slice, and the total's sum when that began.
    Demand own{};
    Demand sum_before{};
  };
  struct Running {
    std::vector<Use> uses;
    Time* delay = nullptr;
    Time left;
    Time slice;
    /// When the present slice began.
    Time since;
    /// How much of the time for which a message shares a resource is lost, even if that has room.
    double exposure = 0;
  };

  /// With its sum brought up to now.
  Total& total_of(ResourceId resource);
  /// In the slice that ends now.
  double stretch_of(Running& series);
  void begin_slice(std::uint32_t index, double stretch);
  void end(std::uint32_t index);
  void handle(std::uint64_t argument) override;

  Scheduler* scheduler_;
  Pool<Running> running_;
  int active_ = 0;
  std::vector<Total> in_hosts_;
  std::vector<Total> in_fabric_;
};

}  // namespace collsim
