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
double Shortcuts::contention_of_pipeline(const CallRecord& step) const {
  return has_handovers && shared_->fabric.is_quiet() && step.skipped_messages > 0
             ? step.path.share_of_contention()
             : 0;
}

/// An amplified error can reach all of a little contention, and seldom a tenth of the step. That is
/// twice this doubt.
Time Shortcuts::doubt_of_amplifying(const CallRecord& step) const {
  constexpr double most = 0.05;
  return elapsed() * std::min(most, contention_of_pipeline(step) / 2);
}

/// A step without care can miss the meetings that would have held it up, so a little is enough.
bool Shortcuts::lacks_care(const CallRecord& step) const {
  constexpr double some_contention = 0.01;
  return !takes_care_ && may_gain_by_care_ && contention_of_pipeline(step) >= some_contention;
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
  return std::max(doubt, std::min(doubt * amplification, doubt_of_amplifying(step)));
}

Time Shortcuts::doubt_of(const CallRecord& step) const {
  return std::max(doubt_of_meetings(step), lacks_care(step) ? doubt_of_amplifying(step) : Time{});
}

Time Shortcuts::accepted_doubt() const {
  return most_doubt ? elapsed() * *most_doubt : Time{elapsed().ps / parts_for_doubts};
}

bool Shortcuts::can_trust_meetings(const CallRecord& step) const {
  std::int64_t parts = parts_without_estimates;
  if (shared_->fabric.estimates_delays()) {
    parts = step.messages > many_messages ? parts_for_doubts : parts_in_middling_step;
    if (step.messages <= few_messages) parts = parts_in_small_step;
  }
  return doubt_of_meetings(step) <= (most_doubt ? accepted_doubt() : Time{elapsed().ps / parts});
}

}  // namespace collsim
