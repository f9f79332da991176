// Whether a step with doubts starts again, and what the next attempt may still skip.

#include "sim/shortcuts/limits.hpp"
#include "sim/shortcuts/shortcuts.hpp"

namespace collsim {
namespace {

/// An attempt that takes minutes or hours needs a larger doubt.
constexpr std::int64_t parts_in_costly_step = 40;
/// Even with care, a congested pipeline can fall into another rhythm. So a small one is simulated
/// in full.
constexpr std::int64_t messages_of_pipeline = 10 * affordable_messages;
/// Care that costs more needs this much congestion.
constexpr std::int64_t messages_of_cheap_care = 4 * affordable_messages;
constexpr double congestion_for_any_care = 0.05;
/// So many ranks leave a skipped call in the time that one message takes to simulate.
constexpr std::int64_t exits_per_message = 2;

}  // namespace

Shortcuts::Costs Shortcuts::costs_of_attempts(const CallRecord& step) const {
  const Time harmless = harmless_blame();
  const std::int64_t simulated = step.messages - step.skipped_messages;
  Costs costs{simulated + (skipped_exits_ / exits_per_message), simulated, simulated};
  for (const auto& [script, calls] : known_) {
    for (const auto& call : calls) costs.with_care += call->messages_to_fit();
  }
  for (const Party& party : parties_) {
    costs.in_full += party.saved;
    if (party.account.blame > harmless) costs.with_bans += party.saved;
  }
  costs.with_care = std::min(costs.with_care, costs.in_full);
  if (takes_care_ || lacks_care(step)) costs.with_bans = std::max(costs.with_bans, costs.with_care);
  if (shared_->bans->attempts + 1 >= most_attempts) costs.with_bans = costs.in_full;
  return costs;
}

/// Where calls meet, the least shift by another shortcut may decide who meets whom. So none is
/// taken in the next attempt unless it saves much.
Shortcuts::Attempt Shortcuts::next_attempt(const CallRecord& step, std::int64_t steps) const {
  const bool needs_bans = !can_trust_meetings(step);
  const bool amplifies = may_amplify(step);
  if (!needs_bans && !amplifies && !lacks_care(step)) return {};
  const bool accepts_more = most_doubt > 1.0 / parts_for_doubts;
  if (accepts_more && doubt_of(step) <= elapsed() * most_doubt.value_or(0)) return {};
  const bool has_estimates = shared_->fabric.estimates_delays();
  const Costs costs = costs_of_attempts(step);
  const std::int64_t affordable = amplifies ? most_messages.value_or(messages_of_pipeline / steps)
                                            : affordable_messages / steps;
  const std::int64_t saves_little = needs_bans ? costs.with_bans + (costs.with_bans / 2) : 0;
  const std::int64_t limit = most_messages.value_or(INT64_MAX);
  if (has_estimates && (needs_bans || amplifies) &&
      costs.in_full <= std::min(std::max(saves_little, affordable), limit))
    return {Remedy::no_skipping};
  const bool is_too_costly = !most_doubt && !most_messages && has_estimates &&
                             costs.with_bans > messages_of_minutes &&
                             doubt_of_meetings(step).ps <= elapsed().ps / parts_in_costly_step;
  const bool is_care_urgent = congestion_of_pipeline(step) >= congestion_for_any_care;
  const std::int64_t limit_of_care =
      most_messages || is_care_urgent ? limit : messages_of_cheap_care / steps;
  const bool can_take_care = lacks_care(step) && costs.with_care <= limit_of_care;
  // Calls may have met only for lack of care, so costly bans wait for an attempt with it.
  if (can_take_care && costs.with_bans > messages_of_pipeline) return {Remedy::care};
  if (needs_bans && !is_too_costly && costs.with_bans <= limit) return {Remedy::bans};
  if (can_take_care) return {Remedy::care};
  if (needs_bans) return {Remedy::none, costs.with_bans};
  return lacks_care(step) ? Attempt{Remedy::none, costs.with_care} : Attempt{};
}

bool Shortcuts::keeps(const CallRecord& step, std::int64_t steps) {
  next_ = next_attempt(step, steps);
  if (next_.remedy == Remedy::none) return true;
  Bans& bans = *shared_->bans;
  bans.evens_out = shared_->fabric.estimates_delays() && step.messages > many_messages;
  bans.takes_care = bans.takes_care || lacks_care(step);
  return false;
}

/// The first time, only the worst parties are banned.
Time Shortcuts::harmless_blame() const {
  if (shared_->bans->attempts > 0) return {};
  Time most;
  for (const Party& party : parties_) most = std::max(most, party.account.blame);
  return std::min(Time{most.ps / 2}, Time{elapsed().ps / 1000});
}

bool Shortcuts::add_bans() {
  if (next_.remedy == Remedy::care) return false;
  Bans& bans = *shared_->bans;
  if (next_.remedy == Remedy::no_skipping) bans.attempts = most_attempts;
  const Time harmless = harmless_blame();
  // At first, a party is banned only from where it met others. Under `packet`, though, a
  // connection's state lives on one of the two networks.
  const bool in_part = bans.attempts == 0 && !shared_->fabric.has_packets();
  for (const Party& party : parties_) {
    if (party.account.blame <= harmless) continue;
    bans.from_call[{job_, party.operation, party.group->world_rank(0)}] =
        in_part ? party.account.first_blamed : 0;
  }
  return true;
}

}  // namespace collsim
