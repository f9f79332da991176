#include "sim/shortcuts/mirror.hpp"

#include "sim/shortcuts/host_recurrence.hpp"
#include "sim/shortcuts/rehearsal.hpp"
#include "sim/shortcuts/symmetry.hpp"

namespace collsim {
namespace {

/// With fewer, looking for the symmetry costs a good part of what it saves.
constexpr int fewest_hosts = 8;

bool are_close(Time a, Time b, double tolerance = 0.01) {
  return std::abs((a - b).seconds()) <= tolerance * std::min(a, b).seconds();
}

/// Both hosts run the first one's program. Each stands for all the other's peers, with a lane for
/// each connection.
class ToOtherHost final : public Redirection {
 public:
  ToOtherHost(Symmetry& symmetry, int per_host) : symmetry_(&symmetry), per_host_(per_host) {}

  Posting redirect(int rank, const Posting& posting, bool is_send) const override {
    const int own = rank % per_host_;
    const int first_here = rank - own;
    Posting redirected = posting;
    if (posting.peer < per_host_) {
      redirected.peer += first_here;
      return redirected;
    }
    const auto tag = static_cast<std::uint32_t>(posting.tag);
    const auto* entry = symmetry_->connection_of.find(is_send ? PairKey{own, posting.peer, tag}
                                                              : PairKey{posting.peer, own, tag});
    if (entry == nullptr)
      throw RunError("the passes of a loop over comm.passes differ in their peers");
    redirected.peer = per_host_ - first_here + (posting.peer % per_host_);
    redirected.tag = static_cast<int>(entry->value);
    return redirected;
  }

 private:
  Symmetry* symmetry_;
  int per_host_;
};

Time latency_between(LiveFabric& fabric, NicId source, NicId destination) {
  Route route;
  fabric.router().find_route(source, destination, 0, route);
  return route.latency;
}

/// The first host, and the one nearest to it.
std::vector<int> two_near_hosts(LiveFabric& fabric, const std::vector<int>& hosts) {
  const Fabric& nominal = fabric.nominal();
  const auto distance = [&](int host) {
    return latency_between(fabric, nominal.nic(hosts[0], 0), nominal.nic(host, 0));
  };
  return {hosts[0], std::ranges::min(std::span(hosts).subspan(1), {}, distance)};
}

/// What each connection takes longer than between the two hosts. Nothing if one would be faster.
std::optional<std::vector<Time>> detours_of(LiveFabric& fabric, const Symmetry& symmetry,
                                            const std::vector<int>& pair,
                                            Time Symmetry::Connection::*latency) {
  std::vector<Time> detours;
  for (const Symmetry::Connection& connection : symmetry.connections) {
    const Time own = latency_between(fabric, fabric.nominal().nic(pair[0], connection.source),
                                     fabric.nominal().nic(pair[1], connection.destination));
    if (own > connection.*latency) return std::nullopt;
    detours.push_back(connection.*latency - own);
  }
  return detours;
}

/// Gives each host the latencies of its own routes. The program was taped with the longest, so it
/// must first reproduce the call with the shortest.
std::optional<std::vector<Time>> exits_by_host(LiveFabric& fabric, const Seating& seating,
                                               const Symmetry& symmetry, const Program& program,
                                               Time with_shortest) {
  const int per_host = seating.host.ranks;
  std::vector<HostLinks> links;
  for (const Symmetry::Connection& connection : symmetry.connections) {
    links.push_back(
        {{0}, {static_cast<double>((connection.least_latency - connection.most_latency).ps)}});
  }
  const auto check = play_on_hosts(program, 1, per_host, links);
  if (!check || !are_close(std::ranges::max(*check), with_shortest)) return std::nullopt;

  const auto hosts = static_cast<int>(seating.hosts.size());
  links.clear();
  for (const Symmetry::Connection& connection : symmetry.connections) {
    HostLinks& link = links.emplace_back();
    for (int host = 0; host < hosts; ++host) {
      const int other = symmetry.receiver_of(connection, host) / per_host;
      const Time latency =
          latency_between(fabric, fabric.nominal().nic(seating.hosts[host], connection.source),
                          fabric.nominal().nic(seating.hosts[other], connection.destination));
      link.receivers.push_back(other);
      link.surplus.push_back(static_cast<double>((latency - connection.most_latency).ps));
    }
  }
  return play_on_hosts(program, hosts, per_host, links);
}

}  // namespace

std::optional<Outcome> play_mirrored(SharedFabric& fabric, const Seating& seating,
                                     const Script& script, const Group& world) {
  LiveFabric& live = *fabric.context().fabric;
  const int per_host = seating.host.ranks;
  if (fabric.has_packets() || !live.is_nominal() || world.node_count() < fewest_hosts ||
      seating.graph->layout().hosts_per_domain > 1 || world.fewest_on_a_node() != per_host) {
    return std::nullopt;
  }
  std::optional<Symmetry> symmetry = Symmetry::of(fabric, seating, script, world);
  if (getenv("TRACE_SC")) fprintf(stderr, "symmetric %d\n", symmetry.has_value());
  if (!symmetry) return std::nullopt;

  Seating two{seating.host, two_near_hosts(live, seating.hosts), 2 * per_host, seating.context,
              seating.graph};
  const auto shortest =
      detours_of(live, *symmetry, two.hosts, &Symmetry::Connection::least_latency);
  const auto longest = detours_of(live, *symmetry, two.hosts, &Symmetry::Connection::most_latency);
  if (!shortest || !longest) return std::nullopt;
  const ToOtherHost redirection(*symmetry, per_host);
  Cast cast{&world, {}, {}, &redirection};
  for (int seat = 0; seat < two.ranks; ++seat) {
    cast.seats.push_back(seat);
    cast.places.push_back(seat % per_host);
  }
  std::optional<Program> program;
  const auto play = [&](const std::vector<Time>& detours) {
    Stage stage(fabric, two);
    stage.context().interconnect->lengthen(detours);
    Rehearsal rehearsal(stage, script, cast, false);
    std::optional<Outcome> outcome = rehearsal.play(std::vector<Time>(two.ranks));
    program.reset();
    if (const Recurrence* recurrence = rehearsal.recurrence()) program = recurrence->program();
    return outcome;
  };
  const std::optional<Outcome> fast = play(*shortest);
  const std::optional<Outcome> slow = *longest == *shortest ? fast : play(*longest);
  if (!fast || !slow) return std::nullopt;
  if (getenv("TRACE_SC"))
    fprintf(stderr, "bracket cuts %.1f %.1f %.1f\n", symmetry->cost_of_cuts.us(),
            length_of(*fast).us(), length_of(*slow).us());

  Outcome outcome;
  const auto by_host =
      program && symmetry->cost_of_cuts == Time{} && !are_close(length_of(*fast), length_of(*slow))
          ? exits_by_host(live, seating, *symmetry, *program, length_of(*fast))
          : std::nullopt;
  if (by_host) {
    outcome.exits = *by_host;
  } else {
    // The truth lies between the best and the worst case, so this limits the error of the middle.
    constexpr double most_error = 0.015;
    const auto middle = [&](Time best, Time worst) {
      return Time{(best + worst + symmetry->cost_of_cuts).ps / 2};
    };
    if (!are_close(length_of(*fast), middle(length_of(*fast), length_of(*slow)), most_error)) {
      return std::nullopt;
    }
    for (int rank = 0; rank < world.size(); ++rank) {
      outcome.exits.push_back(middle(fast->exits[rank % per_host], slow->exits[rank % per_host]));
    }
  }
  outcome.arrivals.resize(world.size());
  outcome.queue_wait = slow->queue_wait;
  outcome.messages = symmetry->messages;
  outcome.bytes_sent = symmetry->bytes_sent;
  outcome.path.add_like(slow->path, length_of(outcome));
  return outcome;
}

}  // namespace collsim
