// Whether a step's time stands in spite of its doubts, and what the next attempt may still skip.

#include "sim/shortcuts/limits.hpp"
#include "sim/shortcuts/shortcuts.hpp"

namespace collsim {
namespace {

/// Parts of a step's time, for all bookings that meet.
constexpr std::int64_t parts_without_estimates = 400;
/// A step that takes seconds in full is held to less. In one of few messages, a single meeting can
/// decide the time.
constexpr std::int64_t many_messages = 2'000'000;
constexpr std::int64_t parts_in_middling_step = 200;
constexpr std::int64_t few_messages = 20'000;
constexpr std::int64_t parts_in_small_step = 2000;
/// One whose next attempt would take minutes or hours is allowed more.
constexpr std::int64_t messages_of_minutes = 100 * affordable_messages;
constexpr std::int64_t parts_in_costly_step = 40;
/// A congested pipeline of up to so many messages is simulated in full.
constexpr std::int64_t messages_of_pipeline = 10 * affordable_messages;

}  // namespace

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
  return std::max(doubt, step.path.doubt());
}

bool Shortcuts::can_trust(const CallRecord& step) const {
  std::int64_t parts = parts_without_estimates;
  if (shared_->fabric.estimates_delays()) {
    parts = step.messages > many_messages ? parts_for_doubts : parts_in_middling_step;
    if (step.messages <= few_messages) parts = parts_in_small_step;
  }
  const Time most = most_doubt ? elapsed() * *most_doubt : Time{elapsed().ps / parts};
  return doubt_of_meetings(step) <= most;
}

/// A stage that is late gets less of a scarce link, or meets another transfer there, and is later
/// still the next time. So an error of microseconds can double with each micro-batch.
bool Shortcuts::may_amplify(const CallRecord& step) const {
  constexpr double much_congestion = 0.1;
  const SharedFabric& fabric = shared_->fabric;
  return has_handovers && !most_doubt && step.skipped_messages > 0 && fabric.estimates_delays() &&
         fabric.is_predictable() && step.path.share_of_own_congestion() >= much_congestion;
}

/// Amplified errors have reached a quarter of the congestion, which is about twice this doubt.
Time Shortcuts::doubt_of(const CallRecord& step) const {
  const double amplified = may_amplify(step) ? step.path.share_of_own_congestion() / 7 : 0;
  return std::max(doubt_of_meetings(step), elapsed() * amplified);
}

/// Where calls meet, the least shift by another shortcut may decide who meets whom. So none is
/// taken in the next attempt unless it saves much.
bool Shortcuts::keeps(const CallRecord& step, std::int64_t steps) {
  messages_to_settle_.reset();
  const bool is_trusted = can_trust(step);
  if (is_trusted && !may_amplify(step)) return true;
  const Time harmless = harmless_blame();
  std::int64_t in_part = step.messages - step.skipped_messages;
  std::int64_t in_full = in_part;
  for (const Party& party : parties_) {
    in_full += party.saved;
    if (party.account.blame > harmless) in_part += party.saved;
  }
  shared_->bans->evens_out = shared_->fabric.estimates_delays() && step.messages > many_messages;
  const std::int64_t limit = most_messages.value_or(INT64_MAX);
  const std::int64_t affordable = may_amplify(step)
                                      ? most_messages.value_or(messages_of_pipeline / steps)
                                      : affordable_messages / steps;
  const std::int64_t saves_little = is_trusted ? 0 : in_part + (in_part / 2);
  gives_up_ = shared_->fabric.estimates_delays() && in_full <= limit &&
              in_full <= std::max(saves_little, affordable);
  const bool goes_in_part = !is_trusted && shared_->bans->attempts + 1 < most_attempts;
  messages_to_settle_ = goes_in_part ? in_part : in_full;
  if (is_trusted) return !gives_up_;
  const bool is_not_worth_it = !most_doubt && !most_messages &&
                               shared_->fabric.estimates_delays() &&
                               *messages_to_settle_ > messages_of_minutes &&
                               doubt_of_meetings(step).ps <= elapsed().ps / parts_in_costly_step;
  return is_not_worth_it || *messages_to_settle_ > limit;
}

/// The first time, only the worst parties are banned.
Time Shortcuts::harmless_blame() const {
  if (shared_->bans->attempts > 0) return {};
  Time most;
  for (const Party& party : parties_) most = std::max(most, party.account.blame);
  return std::min(Time{most.ps / 2}, Time{elapsed().ps / 1000});
}

void Shortcuts::add_bans() {
  Bans& bans = *shared_->bans;
  if (gives_up_) bans.attempts = most_attempts;
  const Time harmless = harmless_blame();
  // At first, a party is banned only from where it met others. Under `packet`, though, a
  // connection's state lives on one of the two networks.
  const bool in_part = bans.attempts == 0 && !shared_->fabric.has_packets();
  for (const Party& party : parties_) {
    if (party.account.blame <= harmless) continue;
    bans.from_call[{job_, party.operation, party.group->world_rank(0)}] =
        in_part ? party.account.first_blamed : 0;
  }
}

}  // namespace collsim
