#pragma once

#include "sim/communicator/ranks.hpp"
#include "sim/shortcuts/script.hpp"
#include "sim/shortcuts/shared_fabric.hpp"

namespace collsim {

/// Where a job's ranks are. They fill the hosts in order.
struct Seating {
  HostSpec host;
  std::vector<int> hosts;
  int ranks = 0;
  /// The job's own models. A rehearsal takes only their rules.
  RankContext context;
  const HostGraph* graph = nullptr;
};

/// Who takes part in a rehearsal.
struct Cast {
  /// Every rank of the group, as itself.
  static Cast of(const Group& group);

  const Group* group = nullptr;
  /// Each of these ranks of the stage runs the program of a place in the group.
  std::vector<int> seats;
  std::vector<int> places;
  const Redirection* redirection = nullptr;
};

/// A copy of a job's hosts on the twin network, where a call can be simulated by itself.
class Stage {
 public:
  Stage(SharedFabric& fabric, Seating seating);
  ~Stage();

  const Seating& seating() const { return seating_; }
  /// Before anything is played.
  void play_in_full() {
    seating_.context.merges_in_nodes = seating_.context.merges_across_nodes = false;
    plays_in_full_ = true;
  }
  bool plays_in_full() const { return plays_in_full_; }
  SharedFabric& fabric() const { return *fabric_; }
  /// It holds until the fabric changes.
  const RankContext& context();

  /// Arrivals and the outcome go by the cast's order. The observer and the tap may be null. Returns
  /// nothing if the call aborts or does not end.
  std::optional<Outcome> play(const Script& script, const Cast& cast,
                              std::span<const Time> arrivals, Observer* observer, LinkTap* tap);
  /// On the stage's clock, in the last call.
  Time last_arrival() const { return last_arrival_; }

 private:
  struct Models;

  Models& models();

  SharedFabric* fabric_;
  Seating seating_;
  std::unique_ptr<Models> models_;
  Time last_arrival_;
  bool plays_in_full_ = false;
};

}  // namespace collsim
