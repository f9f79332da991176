#include "sim/shortcuts/rehearsal.hpp"

#include "sim/shortcuts/dry_rank.hpp"

namespace collsim {
namespace {

constexpr int narrowest_window = 4;
/// How far a recurrence may be from the bound that it is said to have reached, and from the one
/// before it.
constexpr double bound_tolerance = 0.005;
constexpr double agreement = 0.004;

}  // namespace

Rehearsal::Rehearsal(Stage& stage, const Script& script, Cast cast, bool measures_use)
    : stage_(&stage),
      script_(&script),
      cast_(std::move(cast)),
      measures_use_(measures_use),
      footprint_(stage.fabric(), *stage.seating().graph,
                 static_cast<int>(stage.seating().hosts.size())) {
  if (stage.fabric().has_packets() && cast_.group->node_count() > 1) return;
  DryRank first(stage.seating().context);
  first.run(script, *cast_.group, 0);
  for (int window = narrowest_window; first.has_long_loop(window); window *= 2) {
    widest_window_ = window;
  }
}

std::optional<Rehearsal::Extended> Rehearsal::extend(int window) {
  const std::vector<Time> punctual(cast_.seats.size());
  const RankContext& context = stage_->context();
  Tape tape(context, stage_->seating(), script_->element_size, window);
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
  const double slack = added / std::max(added_load, extension->added_pushing);
  const bool is_robust = !footprint_.has_shared_resources() || slack <= 1 + bound_tolerance;
  if (getenv("TRACE_SC"))
    fprintf(stderr, "window %d taped %.1f whole %.1f slack %.4f shared %d msgs %zu\n", window,
            length_of(*taped).us(), length_of(*outcome).us(), slack,
            footprint_.has_shared_resources(), tape.timings.size());
  return Extended{std::move(recurrence), std::move(*outcome), slack, is_robust};
}

/// A tape's times hold for the whole call if no two connections share a link, or if they keep the
/// busiest link or kernel full. Otherwise a tape of twice the length has to confirm them.
void Rehearsal::find_recurrence() {
  has_searched_ = true;
  double before = 0;
  for (int window = narrowest_window; window <= widest_window_; window *= 2) {
    std::optional<Extended> found = extend(window);
    if (!found) return;
    const double seconds = length_of(found->outcome).seconds();
    const bool is_confirmed = std::abs(std::exchange(before, seconds) / seconds - 1) <= agreement;
    if (found->slack >= 1 - bound_tolerance && (found->is_robust || is_confirmed)) {
      extended_ = std::move(found);
      return;
    }
  }
}

std::optional<Outcome> Rehearsal::play(std::span<const Time> arrivals) {
  if (!has_searched_) find_recurrence();
  if (extended_) {
    const auto [first, last] = std::ranges::minmax(arrivals);
    constexpr double slight_skew = 0.01;
    was_simulated_ = false;
    if (first == last) return extended_->outcome;
    if (extended_->is_robust || getenv("FORCE_SKEW") ||
        last - first <= length_of(extended_->outcome) * slight_skew) {
      return extended_->recurrence.play(arrivals);
    }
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
