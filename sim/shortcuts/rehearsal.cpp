#include "sim/shortcuts/rehearsal.hpp"

#include "common/base/random.hpp"
#include "sim/shortcuts/dry_rank.hpp"

namespace collsim {
namespace {

/// How far a recurrence may be from the bound that it is said to have reached, and from the one
/// before it.
constexpr double bound_tolerance = 0.01;
/// A tape that has not quite filled its busiest link is this much too fast at most.
constexpr double most_shortfall = 0.03;
constexpr double most_beyond_bound = 0.03;
constexpr double most_lead = 0.08;
constexpr double agreement = 0.004;
/// In messages. One with fewer takes a fraction of a second in full.
constexpr std::int64_t costly_call = 200'000;

bool agree(double a, double b) {
  return is_near(a, b, agreement);
}

double mean_exit(const Outcome& outcome) {
  double sum = 0;
  for (const Time exit : outcome.exits) sum += exit.seconds();
  return sum / static_cast<double>(outcome.exits.size());
}

void put_off(Outcome& outcome, Time delay) {
  for (Time& exit : outcome.exits) exit += delay;
  outcome.path.add_like(outcome.path.without(Cause::late_arrival), delay);
}

}  // namespace

Rehearsal::Rehearsal(Stage& stage, const Script& script, Cast cast, bool measures_use)
    : stage_(&stage),
      script_(&script),
      cast_(std::move(cast)),
      measures_use_(measures_use),
      footprint_(stage.fabric(), *stage.seating().graph,
                 static_cast<int>(stage.seating().hosts.size())) {
  if (stage.plays_in_full() || (stage.fabric().has_packets() && cast_.group->node_count() > 1))
    return;
  DryRank first(stage.seating().context);
  first.run(script, *cast_.group, 0);
  while (first.has_long_loop({levels_})) ++levels_;
}

std::optional<Rehearsal::Extended> Rehearsal::extend(Cut cut) {
  const std::vector<Time> punctual(cast_.seats.size());
  const RankContext& context = stage_->context();
  Tape tape(context, stage_->seating(), script_->element_size, cut);
  footprint_.begin(*context.scheduler, true);
  const std::optional<Outcome> taped = stage_->play(*script_, cast_, punctual, &tape, &footprint_);
  const std::optional<Extension> extension = taped ? Extension::of(tape) : std::nullopt;
  if (!taped || !extension) return std::nullopt;
  Recurrence recurrence(tape, *extension, cast_, *taped);
  std::optional<Outcome> outcome = recurrence.play(punctual);
  if (!outcome) return std::nullopt;

  const double added_load = footprint_.grow([&](const PairKey& ends) {
    if (ends.to == LinkTap::no_rank && ends.label == Meter::launch_lane) return 1.0;
    if (const auto connection = tape.connection_of(ends)) return extension->growth[*connection];
    // A rank's own work and that of its proxy grow as its loops do.
    const auto found = extension->growth_of_rank.find(ends.from);
    return found == extension->growth_of_rank.end() ? 1 : found->second;
  });
  const double added = (length_of(*outcome) - length_of(*taped)).seconds();
  const Footprint::Use busiest =
      footprint_.uses().empty() ? Footprint::Use{}
                                : std::ranges::max(footprint_.uses(), {}, &Footprint::Use::seconds);
  Extent extent{*taped, std::max(added_load, extension->added_pushing), busiest.resource < 0};
  const double slack = added / extent.load_left;
  const bool is_alone = !footprint_.has_shared_resources();
  // Where routes collide, what a tape loses at its start and end may be made up for in a long call.
  const bool is_near_bound =
      !footprint_.has_collisions_between_switches() ||
      busiest.seconds >= (1 - most_beyond_bound) * length_of(*outcome).seconds();
  // A full link settles when the last rank leaves, but not how long before it the others do.
  const bool ends_together = mean_exit(*outcome) >= (1 - most_lead) * length_of(*outcome).seconds();
  const bool is_certain =
      is_alone || (slack <= 1 + bound_tolerance && is_near_bound && ends_together);
  // Lateness changes who meets whom: at the start, and all along where routes collide.
  constexpr double long_call = 20;
  const bool is_robust = is_alone || (is_certain && !footprint_.has_collisions() &&
                                      added >= long_call * length_of(*taped).seconds());
  return Extended{std::move(recurrence),
                  std::move(*outcome),
                  slack,
                  is_certain,
                  is_robust,
                  Time::from_seconds(std::max(0.0, added_load - added)),
                  std::move(extent)};
}

/// A recurrence replays each message's wait for others as if it were its own work. Where those
/// waits vary, it adds up the long ones, and does so alike for every tape.
bool Rehearsal::Extended::keeps_pace(const std::optional<Extent>& shorter) const {
  return shorter && extent.allows(length_of(outcome).seconds(), *shorter);
}

std::optional<Outcome> Rehearsal::Extended::paced_since(
    const std::optional<Extent>& shorter) const {
  if (!shorter || is_certain || keeps_pace(shorter) || outcome.messages < costly_call)
    return std::nullopt;
  return extent.at_full_load(*shorter, outcome);
}

/// A tape's times hold for the whole call if no two connections share a link, or if they keep the
/// busiest link or kernel full. Otherwise a longer tape has to confirm them.
std::optional<Outcome> Rehearsal::search(bool is_punctual) {
  std::array<double, 2> before{};
  std::optional<Extent> shorter;
  int agreeing = 0;
  int overloaded = 0;
  for (Cut cut; cut.level < levels_; ++cut.level) {
    std::optional<Extended> found = extend(cut);
    if (!found) continue;
    const bool has_collisions = footprint_.has_collisions_between_switches();
    // Colliding routes can fall into another rhythm long after a tape has ended.
    if (has_collisions && !found->is_certain && found->outcome.messages < costly_call) break;
    if (auto paced = is_punctual ? found->paced_since(shorter) : std::nullopt) return paced;
    const std::array seconds{length_of(found->outcome).seconds(), mean_exit(found->outcome)};
    agreeing =
        std::ranges::equal(std::exchange(before, seconds), seconds, agree) ? agreeing + 1 : 0;
    // Busy links on which routes collide settle so slowly that two tapes may agree by chance.
    const bool is_repeated = agreeing >= (has_collisions && found->slack < 2 ? 2 : 1);
    const bool keeps_pace = found->keeps_pace(std::exchange(shorter, found->extent));
    const bool will_do = is_rough && !has_collisions;
    const bool holds = found->is_certain || (keeps_pace && (is_repeated || will_do));
    if (holds && (will_do || found->slack >= 1 - most_shortfall)) {
      found->is_robust |= will_do;
      extended_ = std::move(found);
      break;
    }
    // If a second tape asks too much of a link, the longer ones mostly do too. They are worth a try
    // only while they cost little beside the whole call.
    constexpr int costly_levels = 5;
    overloaded += static_cast<int>(found->slack < 1 - most_shortfall);
    if (overloaded >= 2 && cut.level + costly_levels >= levels_) break;
  }
  has_searched_ = true;
  return std::nullopt;
}

/// Whether the recurrence can be used with these arrivals. For a costly call on links with
/// room, it is enough that one tape with late ranks has the same times.
bool Rehearsal::holds_for(Extended& extended, std::span<const Time> arrivals) {
  const auto [first, last] = std::ranges::minmax(arrivals);
  const bool has_collisions = footprint_.has_collisions_between_switches();
  // Where routes collide, a skew of one message decides whether those of a step meet.
  const double one_message =
      static_cast<double>(arrivals.size()) / static_cast<double>(extended.outcome.messages + 1);
  const double slight_skew = has_collisions ? std::min(0.0005, one_message / 4) : 0.01;
  if (extended.is_robust || last - first <= length_of(extended.outcome) * slight_skew) return true;
  constexpr double least_slack = 1.2;
  if (has_collisions || extended.slack < least_slack || extended.outcome.messages < costly_call ||
      std::exchange(extended.was_tried_late, true)) {
    return false;
  }
  // Every rank is out of step with its neighbours, by up to a few messages of a ring.
  const Time step = length_of(extended.outcome) * (4.0 / static_cast<double>(arrivals.size()));
  Random random(Seed{});
  std::vector<Time> scattered(arrivals.size());
  for (Time& arrival : scattered) arrival = step * random.uniform();
  Tape tape(stage_->context(), stage_->seating(), script_->element_size, {});
  const std::optional<Outcome> taped = stage_->play(*script_, cast_, scattered, &tape, nullptr);
  const std::optional<Extension> extension = taped ? Extension::of(tape) : std::nullopt;
  if (!taped || !extension) return false;
  const std::optional<Outcome> again =
      Recurrence(tape, *extension, cast_, *taped).play(std::vector<Time>(arrivals.size()));
  extended.is_robust = again &&
                       agree(length_of(*again).seconds(), length_of(extended.outcome).seconds()) &&
                       agree(mean_exit(*again), mean_exit(extended.outcome));
  return extended.is_robust;
}

std::optional<Outcome> Rehearsal::play(std::span<const Time> arrivals) {
  const auto [first, last] = std::ranges::minmax(arrivals);
  was_simulated_ = false;
  if (!has_searched_) {
    if (std::optional<Outcome> paced = search(first == last)) return paced;
  }
  if (extended_ && holds_for(*extended_, arrivals)) {
    std::optional<Outcome> outcome =
        first == last ? extended_->outcome : extended_->recurrence.play(arrivals);
    if (outcome) put_off(*outcome, extended_->shortfall);
    return outcome;
  }
  was_simulated_ = true;
  footprint_.begin(*stage_->context().scheduler, false);
  return stage_->play(*script_, cast_, arrivals, nullptr, measures_use_ ? &footprint_ : nullptr);
}

std::vector<std::pair<Time, Time>> Rehearsal::spans() const {
  std::vector<std::pair<Time, Time>> spans;
  if (!was_simulated_ || !measures_use_) return spans;
  for (const Footprint::Use& use : footprint_.uses()) {
    spans.emplace_back(use.begin - stage_->last_arrival(), use.end - stage_->last_arrival());
  }
  return spans;
}

}  // namespace collsim
