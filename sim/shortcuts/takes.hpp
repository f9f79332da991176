#pragma once

#include "sim/shortcuts/rehearsal.hpp"

namespace collsim {

/// Two places of a group that take each other's exits. By default none do.
struct ExitSwap {
  int operator()(int place) const {
    if (place == one) return other;
    return place == other ? one : place;
  }

  int one = 0;
  int other = 0;
};

/// One rehearsal of a call.
struct Take {
  Take() = default;
  Take(Outcome outcome, std::vector<std::pair<Time, Time>> spans);

  /// Whether it was rehearsed with these arrivals, of which `last` is the latest.
  bool has_arrivals(std::span<const Time> arrivals, Time last, Time tolerance = {}) const;
  bool fits(std::span<const Time> arrivals) const {
    return has_arrivals(arrivals, std::ranges::max(arrivals));
  }
  /// For other arrivals, of which that of `place` is the last: gives that rank the exit of the one
  /// that was last here. A slow rank is often slow again, so its own exit decides the next call.
  ExitSwap swap_for(std::span<const Time> arrivals, int place) const;
  /// What it may cost a step that other arrivals get its exits.
  Time doubt_of_exits(std::span<const Time> arrivals, Time last) const;
  /// After its outcome has changed.
  void sort_places();

  Outcome outcome;
  Time length;
  int last_to_arrive = 0;
  /// The places in the order in which they leave.
  std::vector<int> order;
  /// See Rehearsal::spans.
  std::vector<std::pair<Time, Time>> spans;
};

/// A call's latest takes, in bins of arrivals that are about equally far apart.
class Takes {
 public:
  /// No exit moves by more than the arrivals do. So arrivals count as equal within this part of the
  /// call's length.
  static constexpr std::int64_t resolution = 512;

  struct Bin {
    /// Returns the one that it has stored.
    const Take& add(Take take);
    /// How wrong one of its takes may be for other arrivals of this lead.
    Time doubt(Time lead) const;

    /// Oldest first.
    std::vector<Take> takes;
    Time shortest = Time::never();
    Time longest;
    int rehearsals = 0;
    std::size_t turn = 0;
    /// Once it is split: the bins of the leads below `middle`, and of the others.
    std::vector<Bin> halves;
    Time middle;
    int depth = 0;
  };

  /// How early the ranks are on average. Beyond the call's length, it no longer matters.
  Time lead_of(std::span<const Time> arrivals, Time last) const;
  Bin& bin_of(Time lead);
  Bin& bin_of(const Take& take) { return bin_of(lead_of(take)); }
  /// Splits a bin of many rehearsals by the lead. Each half needs rehearsals of its own before it
  /// is trusted.
  void refine(Bin& bin) const;
  /// 0 until it is set.
  Time usual_length() const { return usual_length_; }
  /// Sorts all takes into new bins.
  void set_usual_length(Time length);

 private:
  Time lead_of(const Take& take) const { return lead_of(take.outcome.arrivals, {}); }
  void take_over(Bin& bin);

  Time usual_length_;
  /// Each has twice the leads of the one before.
  std::array<Bin, 12> bins_;
};

}  // namespace collsim
