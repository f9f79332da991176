#pragma once

#include "algorithms/group.hpp"
#include "algorithms/site.hpp"
#include "common/job/job.hpp"
#include "common/machine/machine.hpp"

namespace collsim {

/// Messages of one size that the busiest rank sends at once, or receives at once.
struct Burst {
  double bytes = 0;  ///< of each
  int in_node = 0;
  int between_nodes = 0;
  /// Ranks of its node that do the same meanwhile, itself included. They share memory and NICs.
  int busy = 1;
  /// The messages come from different ranks that send one each, so none waits to be posted.
  bool converging = false;

  /// The rest is for a formula that counts the fabric. How many ranks away a typical partner is, or
  /// 0 where only one node sends or receives.
  int distance = 0;
  /// Partners lie in the rank's own block of twice that many ranks.
  bool in_teams = false;
  /// The partners lie this many ranks from each other.
  int stride = 0;
  /// They lie at all distances up to twice the typical one.
  bool spreads = false;
  /// The share of the nodes that send such a burst.
  double share_of_nodes = 1;
};

/// A call that an algorithm is asked to cost, refuse or delegate. Costs are in seconds. They assume
/// equal nodes, filled in order, ranks that keep in step, and a fabric in which only the hosts' own
/// links are shared, unless `counts_fabric` is set.
struct Problem {
  Job job;
  const Group* group = nullptr;
  const Machine* machine = nullptr;
  /// Groups like this one that run on the same nodes at the same time, as rails do.
  int concurrent = 1;
  /// The call runs under `cpu_protocol`.
  bool on_cpu = false;
  /// The input already lies where the output needs it, as it does between two levels.
  bool in_place = false;
  /// Null outside a simulation.
  Site* site = nullptr;
  /// Costs follow the site's routes: their latency, oversubscription and collisions.
  bool counts_fabric = false;
  /// Inside a cost formula: the choice that it prices, for its decisions and its parts.
  const Choice* choice = nullptr;

  int ranks() const { return group->size(); }
  int per_node() const { return group->most_on_a_node(); }
  double bytes() const { return job.size().real(); }
  /// Of the longest block when the vector is cut into this many.
  double block(int blocks) const;
  /// Another call on the same machine, for a step that is a collective of its own.
  Problem part(Collective collective, const Group& among, Count count) const;

  /// Every rank sends to the ranks at `distance`, `distance + stride`, ... around the ring. On
  /// several nodes the burst has only the messages inside a node, or only those that leave it: the
  /// slower.
  Burst shift(double bytes, int distance = 1, int partners = 1, int stride = 1) const;
  /// Every rank sends to the others of its team: `radix` ranks that lie `stride` apart.
  Burst team(double bytes, int radix, int stride) const;
  /// Only the first rank of each team sends to the others, or receives from them. Only ranks at
  /// multiples of the stride are in teams.
  Burst fan_out(double bytes, int radix, int stride) const;
  Burst fan_in(double bytes, int radix, int stride) const;

  /// How many times longer than on its NICs the burst's bytes take on the links between switches.
  /// It is 1 unless the fabric counts.
  double crowding(const Burst& burst) const;
  /// From posting the first message to the delivery of the last.
  double time(const Burst& burst) const;
  /// What each further burst adds when they follow each other without waiting.
  double interval(const Burst& burst) const;
  /// One step in which every rank sends this much to the next.
  double step(double bytes) const { return time(shift(bytes)); }

  /// A reduction of `sources` spans of this size, or a copy for one, while `busy` ranks of the node
  /// do the same. By default all of them do.
  double pass(double bytes, int sources = 2, int busy = 0) const;
  /// What each further pass adds when they follow each other without waiting.
  double pass_interval(double bytes, int sources = 2, int busy = 0) const;
  /// A CPU copies the messages from its own node itself, and cannot meanwhile do a pass. This is
  /// what a pass adds to the seconds that a burst takes beside it; 0 for a GPU or the network.
  double stall(const Burst& burst, double burst_seconds, double pass_seconds) const;
  /// How far each further core of a pipeline falls behind. It idles between a segment's copy and
  /// its pass, until the next segment is always there to fill that gap.
  double backlog(const Burst& burst, int segments) const;
  /// Copies that are started together and move this much in all.
  double copies(int number, double bytes) const;
  /// The copy of a rank's own data from its input to its output, unless that is in place.
  double own_copy(double bytes, int busy = 0) const { return in_place ? 0 : pass(bytes, 1, busy); }
  /// The least time in which a node's memory serves this many bytes of reads and writes. It bounds
  /// transfers and passes that overlap. A message inside the node takes twice its size.
  double memory_time(double traffic) const;
  /// A copy between device and host memory.
  double staging(double bytes) const;
};

}  // namespace collsim
