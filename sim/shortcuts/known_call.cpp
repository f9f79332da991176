#include "sim/shortcuts/known_call.hpp"

#include <unordered_map>

namespace collsim {

KnownCall::KnownCall(Stage& stage, const Script& script, const Group& group, bool measures_use)
    : script_(&script),
      rehearsal_(stage, script, Cast::of(group), measures_use),
      has_packets_(stage.fabric().has_packets() && group.node_count() > 1) {}

const std::vector<KnownCall::Load>& KnownCall::loads() {
  if (!loads_.empty()) return loads_;
  const Cast& cast = rehearsal_.cast();
  std::unordered_map<int, int> places;
  for (const int place : cast.places) places[cast.seats[place]] = place;
  const auto place_of = [&places](int rank) { return places.contains(rank) ? places[rank] : -1; };
  for (const Footprint::Use& use : rehearsal_.footprint().uses()) {
    const double rivals = rehearsal_.footprint().rivals_on(use);
    loads_.push_back({use.seconds, static_cast<float>(rivals), place_of(use.from), place_of(use.to),
                      use.is_ample, use.blocks_others});
  }
  return loads_;
}

const Take* KnownCall::find_equal(Takes::Bin& bin, std::span<const Time> arrivals, Time last) {
  const auto is_close = [&](const Take& take) {
    return take.has_arrivals(arrivals, last, {take.length.ps / Takes::resolution});
  };
  if (!has_packets_) {
    const auto found = std::ranges::find_if(bin.takes, is_close);
    return found == bin.takes.end() ? nullptr : &*found;
  }
  // Packets draw at random, and transports adapt. The latest few calls must have agreed.
  constexpr int witnesses = 3;
  if (std::ssize(bin.takes) < witnesses) return nullptr;
  const auto latest = std::span(bin.takes).last(witnesses);
  if (!std::ranges::all_of(latest, is_close)) return nullptr;
  const auto [shortest, longest] =
      std::minmax({latest[0].length, latest[1].length, latest[2].length});
  if ((longest - shortest).ps > 2 * longest.ps / Takes::resolution) {
    is_erratic_ = true;
    return nullptr;
  }
  return &latest[bin.turn++ % witnesses];
}

const Take* KnownCall::find_similar(Takes::Bin& bin, Time lead, Time& credit) {
  if (bin.takes.empty()) return nullptr;
  if (spend(credit, bin.doubt(lead))) return &bin.takes[bin.turn++ % bin.takes.size()];
  if (credit > Time{}) takes_.refine(bin);
  return nullptr;
}

const Take* KnownCall::rehearse(std::span<const Time> arrivals) {
  std::optional<Outcome> outcome = rehearsal_.play(arrivals);
  return outcome ? keep(std::move(*outcome), rehearsal_.spans()) : nullptr;
}

const Take* KnownCall::take(std::span<const Time> arrivals, Time& credit) {
  if (!is_new()) {
    const Time last = std::ranges::max(arrivals);
    const Time lead = takes_.lead_of(arrivals, last);
    Takes::Bin& bin = takes_.bin_of(lead);
    if (const Take* equal = find_equal(bin, arrivals, last)) return equal;
    if (script_->follows_last_arrival && !has_packets_) {
      if (const Take* similar = find_similar(bin, lead, credit)) return similar;
    }
  }
  return rehearse(arrivals);
}

const Take* KnownCall::fit(const Take& take, std::span<const Time> arrivals) {
  if (take.fits(arrivals)) return &take;
  // A response costs a rehearsal for each rank, which only a frequent call repays.
  if (++misfits_ <= std::ssize(arrivals)) return rehearse(arrivals);
  if (!response_) response_ = Response::of(rehearsal_, takes_.usual_length());
  if (!response_) return nullptr;
  fitted_ = take;
  response_->shift(fitted_.outcome, arrivals);
  fitted_.sort_places();
  return &fitted_;
}

std::int64_t KnownCall::messages_to_fit() const {
  const Group& group = *rehearsal_.cast().group;
  return group.node_count() == 1 ? messages_ * group.size() * 2 : 0;
}

const Take* KnownCall::keep(Outcome outcome, std::vector<std::pair<Time, Time>> spans) {
  const bool has_lost_packets = outcome.skipped_packets.drops > 0;
  Take take(std::move(outcome), std::move(spans));
  messages_ = take.outcome.messages;
  const bool is_cold = is_new() && has_packets_;
  // A call whose last ranks were far behind ends soon after them, and hides its usual length.
  constexpr double much_longer = 1.25;
  if (is_new() || (!has_packets_ && take.length > takes_.usual_length() * much_longer))
    takes_.set_usual_length(take.length);
  Takes::Bin& bin = takes_.bin_of(take);
  is_erratic_ = is_erratic_ || has_lost_packets;
  if (is_cold || has_lost_packets) {
    bin.takes.clear();
    return &(unkept_ = std::move(take));
  }
  return &bin.add(std::move(take));
}

}  // namespace collsim
