// Whether a step with doubts starts again, and what the next attempt may still skip.

#include "sim/shortcuts/limits.hpp"
#include "sim/shortcuts/shortcuts.hpp"

namespace collsim {
namespace {

/// An attempt that takes seconds is made even for a doubt that could be accepted.
constexpr std::int64_t messages_of_seconds = 4 * affordable_messages;
static_assert(messages_of_seconds > many_messages,
              "a step that is held to less doubt must afford it");
/// An attempt that takes minutes or hours needs a larger doubt.
constexpr std::int64_t parts_in_costly_step = 40;
/// Even with care, a congested pipeline can fall into another rhythm. So a small one is simulated
/// in full.
constexpr std::int64_t messages_of_pipeline = 10 * affordable_messages;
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

std::int64_t Shortcuts::budget_against(Time doubt) const {
  if (most_messages) return *most_messages;
  if (!shared_->fabric.estimates_delays()) return INT64_MAX;
  if (doubt <= accepted_doubt()) return messages_of_seconds;
  const bool is_worth_hours = most_doubt || doubt.ps > elapsed().ps / parts_in_costly_step;
  return is_worth_hours ? INT64_MAX : messages_of_minutes;
}

/// Each remedy is taken if the doubt that it removes is worth its cost.
Shortcuts::Attempt Shortcuts::next_attempt(const CallRecord& step, std::int64_t steps) const {
  const bool needs_bans = !can_trust_meetings(step);
  const bool needs_care = lacks_care(step);
  const bool amplifies = doubt_of_amplifying(step).ps > elapsed().ps / parts_for_doubts;
  if (!needs_bans && !needs_care && !amplifies) return {};
  if (most_doubt > 1.0 / parts_for_doubts && doubt_of(step) <= accepted_doubt()) return {};

  const Costs costs = costs_of_attempts(step);
  const bool has_estimates = shared_->fabric.estimates_delays();
  const std::int64_t small =
      amplifies ? most_messages.value_or(messages_of_pipeline / steps)
                : std::min(affordable_messages / steps, most_messages.value_or(INT64_MAX));
  if (has_estimates && (needs_bans || amplifies) && costs.in_full <= small)
    return {Remedy::no_skipping, costs.in_full};
  // Calls may have met only for lack of care, so bans wait for an attempt with it.
  if (needs_care && costs.with_care <= budget_against(doubt_of_amplifying(step)))
    return {Remedy::care, costs.with_care};
  if (!needs_bans) return needs_care ? Attempt{Remedy::none, costs.with_care} : Attempt{};

  const std::int64_t budget = budget_against(doubt_of_meetings(step));
  if (costs.with_bans > budget) return {Remedy::none, costs.with_bans};
  // Where calls meet, the least shift by another shortcut may decide who meets whom. So none is
  // taken unless it saves much.
  const std::int64_t most_in_full = std::min(budget, costs.with_bans + (costs.with_bans / 2));
  if (has_estimates && costs.in_full <= most_in_full) return {Remedy::no_skipping, costs.in_full};
  return {Remedy::bans, costs.with_bans};
}

bool Shortcuts::keeps(const CallRecord& step, std::int64_t steps) {
  next_ = next_attempt(step, steps);
  if (next_.remedy == Remedy::none) return true;
  Bans& bans = *shared_->bans;
  bans.evens_out = shared_->fabric.estimates_delays() && step.messages > many_messages;
  bans.takes_care = bans.takes_care || lacks_care(step);
  return false;
}

std::optional<FirstEstimate> Shortcuts::first_estimate(const CallRecord& step,
                                                       std::int64_t steps) const {
  // A cheaper attempt is over before anyone would break it off.
  constexpr std::int64_t long_attempt = 20 * affordable_messages;
  const std::int64_t messages = next_.messages.value_or(0) * steps;
  if (most_messages || messages <= long_attempt) return std::nullopt;
  return FirstEstimate{elapsed(), doubt_of(step), messages};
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
