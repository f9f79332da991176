#include "sim/shortcuts/extent.hpp"

namespace collsim {
namespace {

constexpr double most_beyond_pace = 0.015;
/// The load between two tapes is a small difference of two large estimates.
constexpr double load_noise = 0.04;
constexpr double most_rank_drift = 0.1;

}  // namespace

bool Extent::allows(double length, const Extent& shorter) const {
  if (shorter.load_left <= load_left) return true;
  const double gained = (length_of(taped) - length_of(shorter.taped)).seconds();
  const double pace = gained / (shorter.load_left - load_left);
  return length <= (length_of(taped).seconds() + (load_left * pace)) * (1 + most_beyond_pace);
}

std::optional<Outcome> Extent::at_full_load(const Extent& shorter, const Outcome& whole) const {
  const double length = length_of(taped).seconds();
  const double gained = length - length_of(shorter.taped).seconds();
  if (taped.messages <= shorter.taped.messages ||
      !is_near(gained, shorter.load_left - load_left, load_noise)) {
    return std::nullopt;
  }
  // Messages measure progress more finely. They also show a loop with little load and many passes.
  const double gains_left = static_cast<double>(whole.messages - taped.messages) /
                            static_cast<double>(taped.messages - shorter.taped.messages);
  if (!is_near(length + (gains_left * gained), length + load_left, most_beyond_pace))
    return std::nullopt;

  const Time rest = Time::from_seconds(load_left);
  Outcome outcome = taped;
  for (std::size_t place = 0; place < outcome.exits.size(); ++place) {
    const Time own_gain = taped.exits[place] - shorter.taped.exits[place];
    if (!is_near(own_gain.seconds(), gained, most_rank_drift)) return std::nullopt;
    outcome.exits[place] += rest;
  }
  // A queue inside a host builds up slowly, so a tape's own path still passes it by.
  CriticalPath causes = whole.path;
  for (int cause = 0; is_link_busiest && cause < CriticalPath::causes; ++cause) {
    causes[cause] = std::max(0.0F, taped.path[cause] - shorter.taped.path[cause]);
  }
  outcome.path.add_like(causes.without(Cause::launch), rest);
  outcome.messages = whole.messages;
  outcome.bytes_sent = whole.bytes_sent;
  return outcome;
}

}  // namespace collsim
