#include "sim/shortcuts/mirror.hpp"

#include "sim/shortcuts/cell_recurrence.hpp"
#include "sim/shortcuts/rehearsal.hpp"
#include "sim/shortcuts/symmetry.hpp"

namespace collsim {
namespace {

/// With fewer, looking for the symmetry costs a good part of what it saves.
constexpr int fewest_cells = 8;
/// NCCL's rings run the other way in every second host.
constexpr int most_hosts_per_cell = 2;

bool are_close(Time a, Time b, double tolerance = 0.01) {
  return is_near(std::max(a, b).seconds(), std::min(a, b).seconds(), tolerance);
}

/// Two cells that both run the first one's program. Each stands for all the other's peers, with a
/// lane for each connection.
class Mirror final : private Redirection {
 public:
  Mirror(SharedFabric& fabric, const Seating& job, const Script& script, const Group& world,
         Symmetry symmetry)
      : fabric_(&fabric),
        live_(fabric.context().fabric),
        job_(&job),
        script_(&script),
        symmetry_(std::move(symmetry)),
        two_{job.host, near_hosts(), 2 * symmetry_.ranks_per_cell, job.context, job.graph},
        cast_{&world, {}, {}, this} {
    for (int seat = 0; seat < two_.ranks; ++seat) {
      cast_.seats.push_back(seat);
      cast_.places.push_back(seat % symmetry_.ranks_per_cell);
    }
  }

  /// An exit is convex in the latencies, and all cells are alike. So the call is no faster than
  /// with each connection's mean latency, and no slower than with its longest.
  std::optional<Outcome> play() {
    const auto is_even = [](const Symmetry::Connection& each) {
      return each.mean_latency == each.most_latency;
    };
    const std::optional<Outcome> fast = play_with(&Symmetry::Connection::mean_latency);
    const std::optional<Outcome> slow = !fast || std::ranges::all_of(symmetry_.connections, is_even)
                                            ? fast
                                            : play_with(&Symmetry::Connection::most_latency);
    // Where latency matters more than this, one cell's times say little of another's.
    constexpr double widest_difference = 0.1;
    if (!fast || !slow || !are_close(length_of(*fast), length_of(*slow), widest_difference)) {
      return std::nullopt;
    }
    std::optional<std::vector<Time>> exits;
    if (!are_close(length_of(*fast), length_of(*slow))) exits = exits_by_cell(length_of(*fast));
    if (!exits) exits = exits_halfway(*fast, *slow);
    if (!exits) return std::nullopt;
    Outcome outcome;
    outcome.arrivals.resize(exits->size());
    outcome.exits = std::move(*exits);
    outcome.queue_wait = slow->queue_wait;
    outcome.messages = symmetry_.messages;
    outcome.bytes_sent = symmetry_.bytes_sent;
    outcome.path.add_like(slow->path, length_of(outcome));
    return outcome;
  }

 private:
  Posting redirect(int rank, const Posting& posting, bool is_send) const override {
    const int per_cell = symmetry_.ranks_per_cell;
    const int own = rank % per_cell;
    const int first_here = rank - own;
    Posting redirected = posting;
    if (posting.peer / job_->host.ranks == own / job_->host.ranks) {
      redirected.peer += first_here;
      return redirected;
    }
    const auto tag = static_cast<std::uint32_t>(posting.tag);
    const auto* entry = symmetry_.connection_of.find(is_send ? PairKey{own, posting.peer, tag}
                                                             : PairKey{posting.peer, own, tag});
    if (entry == nullptr)
      throw RunError("the passes of a loop over comm.passes differ in their peers");
    redirected.peer = per_cell - first_here + (posting.peer % per_cell);
    redirected.tag = static_cast<int>(entry->value);
    return redirected;
  }

  Time latency_between(NicId source, NicId destination) {
    live_->router().find_route(source, destination, 0, route_);
    return route_.latency;
  }
  Time latency_of(const Symmetry::Connection& connection, const std::vector<int>& hosts, int from,
                  int to) {
    return latency_between(symmetry_.nic_of(live_->nominal(), hosts, from, connection.source),
                           symmetry_.nic_of(live_->nominal(), hosts, to, connection.destination));
  }

  /// The first host, and those nearest to it.
  std::vector<int> near_hosts() {
    const Fabric& fabric = live_->nominal();
    const NicId first = fabric.nic(job_->hosts[0], 0);
    std::vector<std::pair<Time, int>> others;
    for (const int host : std::span(job_->hosts).subspan(1)) {
      others.emplace_back(latency_between(first, fabric.nic(host, 0)), host);
    }
    const auto end = others.begin() + ((2 * symmetry_.hosts_per_cell) - 1);
    std::ranges::partial_sort(others, end);
    std::vector<int> hosts{job_->hosts[0]};
    for (auto other = others.begin(); other != end; ++other) hosts.push_back(other->second);
    return hosts;
  }

  std::optional<Outcome> play_with(Time Symmetry::Connection::* latency) {
    std::vector<Time> detours;
    for (const Symmetry::Connection& connection : symmetry_.connections) {
      const Time own = latency_of(connection, two_.hosts, 0, 1);
      if (own > connection.*latency || own != latency_of(connection, two_.hosts, 1, 0))
        return std::nullopt;
      detours.push_back(connection.*latency - own);
    }
    Stage stage(*fabric_, two_);
    stage.context().interconnect->lengthen(std::move(detours));
    Rehearsal rehearsal(stage, *script_, cast_, false);
    std::optional<Outcome> outcome = rehearsal.play(std::vector<Time>(two_.ranks));
    program_.reset();
    if (const Recurrence* recurrence = rehearsal.recurrence()) program_ = recurrence->program();
    return outcome;
  }

  /// Gives each cell the latencies of its own routes. The program was taped with the longest, so it
  /// must first reproduce the call with the means.
  std::optional<std::vector<Time>> exits_by_cell(Time with_means) {
    if (!program_ || symmetry_.cost_of_cuts > Time{}) return std::nullopt;
    const int per_cell = symmetry_.ranks_per_cell;
    const int cells = job_->ranks / per_cell;
    std::vector<CellLinks> even;
    std::vector<CellLinks> links;
    for (const Symmetry::Connection& connection : symmetry_.connections) {
      const auto surplus = [&](Time latency) {
        return static_cast<double>((latency - connection.most_latency).ps);
      };
      even.push_back({{0}, {surplus(connection.mean_latency)}});
      CellLinks& link = links.emplace_back();
      for (int cell = 0; cell < cells; ++cell) {
        link.receivers.push_back(symmetry_.receiving_cell(connection, cell));
        link.surplus.push_back(
            surplus(latency_of(connection, job_->hosts, cell, link.receivers.back())));
      }
    }
    const auto check = play_on_cells(*program_, 1, per_cell, even);
    if (!check || !are_close(std::ranges::max(*check), with_means)) return std::nullopt;
    return play_on_cells(*program_, cells, per_cell, links);
  }

  std::optional<std::vector<Time>> exits_halfway(const Outcome& fast, const Outcome& slow) const {
    constexpr double widest_bracket = 0.025;
    constexpr double most_for_cuts = 0.04;
    const Time cuts = symmetry_.cost_of_cuts;
    if (!are_close(length_of(fast), length_of(slow), widest_bracket) ||
        cuts > length_of(fast) * most_for_cuts) {
      return std::nullopt;
    }
    // Some chain of waits passes through a cell with cuts in nearly every step.
    const auto middle = [cuts](Time best, Time worst) {
      return ((best + worst) * 0.5) + (cuts * 0.75);
    };
    std::vector<Time> exits;
    exits.reserve(job_->ranks);
    for (int rank = 0; rank < job_->ranks; ++rank) {
      const int place = rank % symmetry_.ranks_per_cell;
      exits.push_back(middle(fast.exits[place], slow.exits[place]));
    }
    return exits;
  }

  SharedFabric* fabric_;
  LiveFabric* live_;
  const Seating* job_;
  const Script* script_;
  Route route_;
  Symmetry symmetry_;
  Seating two_;
  Cast cast_;
  /// Of the last call, if a recurrence gave it.
  std::optional<Program> program_;
};

}  // namespace

std::optional<Outcome> play_mirrored(SharedFabric& fabric, const Seating& seating,
                                     const Script& script, const Group& world) {
  if (fabric.has_packets() || !fabric.context().fabric->is_nominal() ||
      seating.graph->layout().hosts_per_domain > 1 ||
      world.fewest_on_a_node() != seating.host.ranks) {
    return std::nullopt;
  }
  for (int hosts = 1; hosts <= most_hosts_per_cell; ++hosts) {
    if (world.node_count() % hosts != 0 || world.node_count() < hosts * fewest_cells) continue;
    if (auto symmetry = Symmetry::of(fabric, seating, script, world, hosts)) {
      return Mirror(fabric, seating, script, world, std::move(*symmetry)).play();
    }
  }
  return std::nullopt;
}

}  // namespace collsim
