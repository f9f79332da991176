// How wrong a step's time may be, and whether that is too much.

#include "sim/shortcuts/limits.hpp"
#include "sim/shortcuts/shortcuts.hpp"

namespace collsim {
namespace {

/// Parts of a step's time, for all bookings that meet.
constexpr std::int64_t parts_without_estimates = 400;
/// A step that takes seconds in full is held to less. In one of few messages, a single meeting can
/// decide the time.
constexpr std::int64_t parts_in_middling_step = 200;
constexpr std::int64_t few_messages = 20'000;
constexpr std::int64_t parts_in_small_step = 2000;

}  // namespace

/// A stage that is late gets less of a scarce link, or meets another transfer there, and is later
/// still the next time. So an error of microseconds can double with each micro-batch.
double Shortcuts::congestion_of_pipeline(const CallRecord& step) const {
  const bool has_estimates = shared_->fabric.estimates_delays() && shared_->fabric.is_predictable();
  return has_handovers && has_estimates && step.skipped_messages > 0
             ? step.path.share_of_own_congestion()
             : 0;
}

bool Shortcuts::may_amplify(const CallRecord& step) const {
  constexpr double much_congestion = 0.1;
  return congestion_of_pipeline(step) >= much_congestion;
}

/// A step without care can miss the meetings that would have congested it, so a little is enough.
bool Shortcuts::lacks_care(const CallRecord& step) const {
  constexpr double some_congestion = 0.01;
  return !takes_care_ && may_gain_by_care_ && congestion_of_pipeline(step) >= some_congestion;
}

/// The groups of one operation mostly run side by side, and operations one after another at worst.
/// The path adds up those groups that follow each other, as a pipeline's stages do.
Time Shortcuts::doubt_of_meetings(const CallRecord& step) const {
  if (!ledger_) return {};
  const bool has_estimates = shared_->fabric.estimates_delays();
  std::map<int, Time> by_operation;
  for (const Party& party : parties_) {
    const Doubt& own = party.account.doubt;
    Time& most = by_operation[party.operation];
    most = std::max(most, has_estimates ? own.remaining : own.most);
  }
  Time doubt = ledger_->simulated_doubt();
  for (const auto& [operation, most] : by_operation) doubt += most;
  doubt = std::max(doubt, step.path.doubt());
  // Amplified, an estimate's error has been up to four times its doubt.
  constexpr double amplification = 3;
  if (!may_amplify(step)) return doubt;
  return std::max(doubt, std::min(doubt * amplification, doubt_of_congestion(step)));
}

/// Amplified errors have reached a quarter of the congestion, which is about twice this doubt.
Time Shortcuts::doubt_of_congestion(const CallRecord& step) const {
  return elapsed() * (step.path.share_of_own_congestion() / 7);
}

Time Shortcuts::doubt_of(const CallRecord& step) const {
  return std::max(doubt_of_meetings(step), lacks_care(step) ? doubt_of_congestion(step) : Time{});
}

bool Shortcuts::can_trust_meetings(const CallRecord& step) const {
  std::int64_t parts = parts_without_estimates;
  if (shared_->fabric.estimates_delays()) {
    parts = step.messages > many_messages ? parts_for_doubts : parts_in_middling_step;
    if (step.messages <= few_messages) parts = parts_in_small_step;
  }
  const Time most = most_doubt ? elapsed() * *most_doubt : Time{elapsed().ps / parts};
  return doubt_of_meetings(step) <= most;
}

}  // namespace collsim
