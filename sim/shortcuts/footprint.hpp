#pragma once

#include <functional>

#include "sim/shortcuts/meter.hpp"

namespace collsim {

/// The resources that a rehearsed call uses, how much, and when.
class Footprint final : public Meter {
 public:
  static constexpr int several = -1;

  struct Use {
    ResourceId resource = 0;
    bool is_ample = false;
    /// The ranks that all its messages go between, or `several`.
    int from = 0;
    int to = 0;
    /// Whether more than one lane or pair of ranks is on it.
    bool is_shared = false;
    std::uint32_t lane = 0;
    double seconds = 0;
    /// Of all its messages, if they took turns. Over `seconds`, that is how many compete.
    double seconds_present = 0;
    Time begin = Time::never();
    Time end{};
    bool blocks_others = false;
    /// Of the latest messages that started together.
    Time burst_begin{};
    int in_burst = 0;
    ConnectionCount connections{};
  };

  using Meter::Meter;

  /// For the next rehearsal. The resources keep their order. Only a footprint that keeps a log can
  /// grow.
  void begin(const Scheduler& scheduler, bool keeps_log);
  /// Makes it that of a call whose connections carry so many times as much. Returns the most time
  /// that a resource has gained.
  double grow(const std::function<double(const PairKey&)>& growth);

  const std::vector<Use>& uses() const { return uses_; }
  bool has_shared_resources() const;
  /// Whether a link of the fabric has neither one sender nor one receiver.
  bool has_collisions(int lowest_tier = 0) const;
  bool has_collisions_between_switches() const { return has_collisions(1); }
  /// Source NIC, destination NIC and label.
  const std::vector<PairKey>& connections() const { return connections_; }

  /// How many messages compete on a resource.
  double rivals_on(const Use& use) const;

  void shipped(int /*rank*/, int lanes) override { lanes_ = std::max(lanes_, lanes); }
  double sends(const PairKey& ends, const Transfer& transfer, int stripes) override;

 private:
  struct Entry {
    PairKey ends;
    std::uint32_t use;
    double seconds;
  };

  void use(const PairKey& ends, ResourceId resource, double seconds) override;

  const Scheduler* scheduler_ = nullptr;
  bool keeps_log_ = false;
  /// The most that one message has stood for.
  int lanes_ = 1;
  std::vector<Use> uses_;
  FlatMap<std::uint32_t> use_of_resource_;
  std::vector<Entry> log_;
  std::vector<PairKey> connections_;
  FlatMap<bool> known_connections_;
};

}  // namespace collsim
