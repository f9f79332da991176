#pragma once

#include "sim/shortcuts/response.hpp"

namespace collsim {

/// A call on groups that nothing tells apart. It keeps the outcomes of its rehearsals, and gives
/// one of them again where that is close enough.
class KnownCall {
 public:
  struct Take {
    /// Whether it was rehearsed with just these arrivals.
    bool fits(std::span<const Time> arrivals) const;

    Outcome outcome;
    Time length;
    /// The places in the order in which they leave.
    std::vector<int> order;
    /// See Rehearsal::spans.
    std::vector<std::pair<Time, Time>> spans;
  };

  /// What the call asks of one resource of the footprint.
  struct Load {
    double seconds;
    float rivals;
    /// The places that all its messages go between. Negative for several, or none.
    int from;
    int to;
    bool is_ample;
    bool blocks_others;
  };

  KnownCall(Stage& stage, const Script& script, const Group& group, bool measures_use);

  Rehearsal& rehearsal() { return rehearsal_; }
  /// Needs a take.
  const std::vector<Load>& loads();
  /// Rehearses the call if it has to. `credit` is the error that it may add by taking the outcome
  /// of other arrivals; that is taken off. The result holds until the next call, and is null if the
  /// rehearsal aborts.
  const Take* take(std::span<const Time> arrivals, Time& credit);
  /// A take with each rank's exit moved for these arrivals. It holds until the next call, and is
  /// null if a rehearsal aborts.
  const Take* fit(const Take& take, std::span<const Time> arrivals);
  /// The most that the rehearsals for `fit` can come to.
  std::int64_t messages_to_fit() const;
  const Take* keep(Outcome outcome, std::vector<std::pair<Time, Time>> spans);
  /// Takes a guess's doubt off the credit, unless that would leave little for later ones.
  static bool spend(Time& credit, Time doubt) {
    if (doubt.ps >= credit.ps / 8) return false;
    credit = credit - doubt;
    return true;
  }
  bool is_new() const { return usual_length_ == Time{}; }
  /// Under `packet`: whether equal calls have come out too differently to be reused.
  bool is_erratic() const { return is_erratic_; }

 private:
  /// The takes of arrivals that are about equally far apart.
  struct Bin {
    std::vector<Take> takes;
    Time shortest = Time::never();
    Time longest;
    int rehearsals = 0;
    std::size_t turn = 0;
  };

  /// How early the ranks are on average. Beyond the call's length, it no longer matters.
  Time lead_of(std::span<const Time> arrivals, Time last) const;
  Bin& bin_of(Time lead);
  const Take* rehearse(std::span<const Time> arrivals);
  const Take* find_equal(Bin& bin, std::span<const Time> arrivals, Time last);
  static const Take* find_similar(Bin& bin, Time lead, Time& credit);

  const Script* script_;
  Rehearsal rehearsal_;
  bool has_packets_;
  bool is_erratic_ = false;
  Time usual_length_;
  std::int64_t messages_ = 0;
  std::array<Bin, 12> bins_;
  Take unkept_;
  /// How many takes had to be fitted.
  std::int64_t misfits_ = 0;
  std::optional<Response> response_;
  Take fitted_;
  std::vector<Load> loads_;
};

}  // namespace collsim
