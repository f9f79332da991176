#pragma once

#include "sim/shortcuts/response.hpp"
#include "sim/shortcuts/takes.hpp"

namespace collsim {

/// A call on groups that nothing tells apart. It keeps the outcomes of its rehearsals, and gives
/// one of them again where that is close enough.
class KnownCall {
 public:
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
  bool is_new() const { return takes_.usual_length() == Time{}; }
  /// Under `packet`: whether equal calls have come out too differently to be reused.
  bool is_erratic() const { return is_erratic_; }

 private:
  const Take* rehearse(std::span<const Time> arrivals);
  const Take* find_equal(Takes::Bin& bin, std::span<const Time> arrivals, Time last);
  const Take* find_similar(Takes::Bin& bin, Time lead, Time& credit);

  const Script* script_;
  Rehearsal rehearsal_;
  bool has_packets_;
  bool is_erratic_ = false;
  std::int64_t messages_ = 0;
  Takes takes_;
  Take unkept_;
  /// How many takes had to be fitted.
  std::int64_t misfits_ = 0;
  std::optional<Response> response_;
  Take fitted_;
  std::vector<Load> loads_;
};

}  // namespace collsim
