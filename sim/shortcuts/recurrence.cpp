#include "sim/shortcuts/recurrence.hpp"

#include <numeric>

#include "sim/shortcuts/dataflow.hpp"

namespace collsim {
namespace {

/// Keeps with each time the main causes of the chain of waits that led to it.
struct CausalClock {
  struct Stamp {
    double ps = 0;
    Program::Parts parts{};
  };
  struct Queue {
    double pushed = 0;
    double proxied = 0;
    double drained = 0;
    /// When the last message was through, but for its latency.
    Stamp through;
  };

  static Stamp later(const Stamp& from, double ps, const Program::Parts& shares) {
    Stamp stamp{ps, from.parts};
    const auto length = static_cast<float>(ps - from.ps);
    for (int cause = 0; cause < Program::followed; ++cause)
      stamp.parts[cause] += length * shares[cause];
    return stamp;
  }

  static void catch_up(Stamp& now, const Stamp& other) {
    now = *(other.ps > now.ps ? &other : &now);
  }
  static void work(Stamp& stamp, const Program::Delays& delays) {
    stamp = later(stamp, stamp.ps + delays.service, delays.shares);
  }
  static void carry(std::uint32_t /*connection*/, Queue& queue, Stamp& stamp, const Stamp* gate,
                    const Program::Delays& delays) {
    const Stamp* origin = &stamp;
    double start = stamp.ps + delays.posting;
    if (gate != nullptr && gate->ps > start) {
      origin = gate;
      start = gate->ps;
    }
    start += delays.answer;
    const double began = std::max(start, queue.pushed);
    const double entered = delays.lead > 0 ? began + delays.lead : start;
    const bool has_queued = began > start || queue.drained > entered || queue.proxied > start;
    queue.pushed = began + delays.pushing;
    queue.drained = std::max(entered, queue.drained) + delays.service;
    queue.proxied = std::max(start - delays.proxy_overlap, queue.proxied) + delays.proxy;
    const double through = std::max({queue.drained, queue.proxied, began + delays.pushed});
    if (has_queued && queue.through.ps > origin->ps && queue.through.ps <= through)
      origin = &queue.through;
    stamp = queue.through = later(*origin, through, delays.shares);
    stamp.ps += delays.latency;
    stamp.parts[1] += delays.latency;
  }
  static const Stamp* at_receiver(std::uint32_t /*connection*/, const Stamp* stamp) {
    return stamp;
  }
};

using Stamps = std::vector<CausalClock::Stamp>;

/// When each member of the cast leaves, from the first arrival.
std::optional<Stamps> exits_of(const Program& program, std::span<const Time> arrivals,
                               Count fewer) {
  const Time first = std::ranges::min(arrivals);
  CausalClock clock;
  Dataflow flow(program, clock, fewer);
  for (std::uint32_t index = 0; index < program.lines.size(); ++index) {
    if (!program.lines[index].is_first) continue;
    const auto delay = static_cast<double>((arrivals[program.lines[index].member] - first).ps);
    flow.start(index, {delay, {static_cast<float>(delay)}});
  }
  if (!flow.finish()) return std::nullopt;
  Stamps exits(arrivals.size());
  for (std::size_t index = 0; index < program.lines.size(); ++index) {
    CausalClock::catch_up(exits[program.lines[index].member], flow.end_of(index));
  }
  return exits;
}

/// Once more repeats delay all ranks equally, and no rank has a lead that the others may yet feel,
/// the exits lie on straight lines. This draws them through `few` repeats and twice as many.
std::optional<Stamps> steady_exits(const Program& program, std::span<const Time> punctual,
                                   Count all, Count few) {
  const std::optional<Stamps> before = exits_of(program, punctual, all - few);
  std::optional<Stamps> exits = exits_of(program, punctual, all - (2 * few));
  if (!before || !exits) return std::nullopt;
  const double further = static_cast<double>(all - (2 * few)) / static_cast<double>(few);
  for (std::size_t member = 0; member < exits->size(); ++member) {
    CausalClock::Stamp& exit = (*exits)[member];
    const CausalClock::Stamp& earlier = (*before)[member];
    exit.ps += further * (exit.ps - earlier.ps);
    for (int cause = 0; cause < Program::followed; ++cause) {
      exit.parts[cause] +=
          static_cast<float>(further) * std::max(0.0F, exit.parts[cause] - earlier.parts[cause]);
    }
  }
  constexpr double tolerance = 0.005;
  const auto [soonest, latest] = std::ranges::minmax(*exits, {}, &CausalClock::Stamp::ps);
  return latest.ps - soonest.ps <= tolerance * latest.ps ? exits : std::nullopt;
}

std::optional<Stamps> whole_exits(const Program& program, std::span<const Time> arrivals) {
  Count all = INT64_MAX;
  for (const Extension::Repeat& repeat : program.repeats) {
    if (repeat.is_outermost) all = std::min(all, repeat.times);
  }
  const auto [first, last] = std::ranges::minmax(arrivals);
  // The attempts together cost at most a third of the whole.
  constexpr Count least_gain = 12;
  for (Count few = 4; first == last && all < INT64_MAX && few * least_gain <= all; few *= 4) {
    if (std::optional<Stamps> exits = steady_exits(program, arrivals, all, few)) return exits;
  }
  return exits_of(program, arrivals, 0);
}

}  // namespace

Recurrence::Recurrence(const Tape& tape, const Extension& extension, const Cast& cast,
                       const Outcome& taped)
    : program_(tape, extension, cast) {
  common_.messages = extension.messages;
  common_.bytes_sent = extension.bytes_sent;
  common_.queue_wait = taped.queue_wait;
  common_.path = taped.path;
  // A trace of every cause, in case the tape's own path has none but those that are followed.
  CriticalPath all;
  for (const Tape::Timing& timing : tape.timings) all.add_like(timing.causes, timing.service);
  common_.path.add_like(all.without(Cause::launch), length_of(taped));
  for (const int cause : program_.causes) common_.path[cause] = 0;
}

std::optional<Outcome> Recurrence::play(std::span<const Time> arrivals) const {
  const auto [first, last] = std::ranges::minmax(arrivals);
  const std::optional<Stamps> exits = whole_exits(program_, arrivals);
  if (!exits) return std::nullopt;

  Outcome outcome = common_;
  for (const Time arrival : arrivals) outcome.arrivals.push_back(arrival - last);
  for (const CausalClock::Stamp& exit : *exits) {
    outcome.exits.push_back(Time::from_seconds(exit.ps / 1e12) + first - last);
  }
  const CausalClock::Stamp latest = std::ranges::max(*exits, {}, &CausalClock::Stamp::ps);
  // A launch happens as often as on the tape. The other causes share what is left.
  const int launch = static_cast<int>(Cause::launch);
  double rest = std::max(
      0.0, std::accumulate(latest.parts.begin(), latest.parts.end(), latest.ps, std::minus{}));
  outcome.path = {};
  outcome.path[launch] = std::min(common_.path[launch], static_cast<float>(rest));
  rest = std::max(0.0, rest - outcome.path[launch]);
  outcome.path.add_like(common_.path.without(Cause::launch), Time::from_seconds(rest / 1e12));
  for (int cause = 0; cause < Program::followed; ++cause) {
    outcome.path[program_.causes[cause]] += latest.parts[cause];
  }
  // Rounding, and lines drawn through two different chains, may have given a little too much.
  const CriticalPath split = std::exchange(outcome.path, {});
  outcome.path.add_like(split, Time::from_seconds(latest.ps / 1e12));
  return outcome;
}

}  // namespace collsim
