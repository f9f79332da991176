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
    const bool has_queued = began > start || queue.drained > entered;
    queue.pushed = began + delays.pushing;
    queue.drained = std::max(entered, queue.drained) + delays.service;
    const double through = std::max(queue.drained, began + delays.pushed);
    if (has_queued && queue.through.ps > origin->ps && queue.through.ps <= through)
      origin = &queue.through;
    stamp = queue.through = later(*origin, through, delays.shares);
    stamp.ps += delays.latency;
    stamp.parts[1] += delays.latency;
  }
  static const Stamp& at_receiver(std::uint32_t /*connection*/, const Stamp& stamp) {
    return stamp;
  }
};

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
  CausalClock clock;
  Dataflow flow(program_, clock);
  for (std::uint32_t index = 0; index < program_.lines.size(); ++index) {
    if (!program_.lines[index].is_first) continue;
    const auto delay = static_cast<double>((arrivals[program_.lines[index].member] - first).ps);
    flow.start(index, {delay, {static_cast<float>(delay)}});
  }
  if (!flow.finish()) return std::nullopt;

  Outcome outcome = common_;
  for (const Time arrival : arrivals) outcome.arrivals.push_back(arrival - last);
  outcome.exits = outcome.arrivals;
  CausalClock::Stamp latest;
  for (std::size_t index = 0; index < program_.lines.size(); ++index) {
    const CausalClock::Stamp& end = flow.end_of(index);
    Time& exit = outcome.exits[program_.lines[index].member];
    exit = std::max(exit, Time::from_seconds(end.ps / 1e12) + first - last);
    CausalClock::catch_up(latest, end);
  }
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
  return outcome;
}

}  // namespace collsim
