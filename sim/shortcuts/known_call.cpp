#include "sim/shortcuts/known_call.hpp"

#include <bit>
#include <numeric>
#include <unordered_map>

namespace collsim {
namespace {

/// No exit moves by more than the arrivals do. So arrivals count as equal within this part of the
/// call's length.
constexpr std::int64_t resolution = 512;
constexpr std::size_t most_takes_in_bin = 8;

bool has_arrivals(const KnownCall::Take& take, std::span<const Time> arrivals, Time last,
                  Time tolerance) {
  for (std::size_t place = 0; place < arrivals.size(); ++place) {
    if (std::abs((arrivals[place] - last - take.outcome.arrivals[place]).ps) > tolerance.ps)
      return false;
  }
  return true;
}

void sort_exits(KnownCall::Take& take) {
  take.length = length_of(take.outcome);
  take.order.resize(take.outcome.exits.size());
  std::iota(take.order.begin(), take.order.end(), 0);
  std::ranges::sort(take.order, {},
                    [&](int place) { return std::pair(take.outcome.exits[place], place); });
}

}  // namespace

bool KnownCall::Take::fits(std::span<const Time> arrivals) const {
  return has_arrivals(*this, arrivals, std::ranges::max(arrivals), {});
}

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

Time KnownCall::lead_of(std::span<const Time> arrivals, Time last) const {
  double sum = 0;
  for (const Time arrival : arrivals) {
    sum += static_cast<double>(std::min(last - arrival, usual_length_).ps);
  }
  return {static_cast<std::int64_t>(sum / static_cast<double>(arrivals.size()))};
}

KnownCall::Bin& KnownCall::bin_of(Time lead) {
  const std::uint64_t steps = lead.ps / std::max<std::int64_t>(1, usual_length_.ps / resolution);
  return bins_[std::min<std::size_t>(std::bit_width(steps), bins_.size() - 1)];
}

const KnownCall::Take* KnownCall::find_equal(Bin& bin, std::span<const Time> arrivals, Time last) {
  const auto fits = [&](const Take& take) {
    return has_arrivals(take, arrivals, last, {take.length.ps / resolution});
  };
  if (!has_packets_) {
    const auto found = std::ranges::find_if(bin.takes, fits);
    return found == bin.takes.end() ? nullptr : &*found;
  }
  // Packets draw at random, and transports adapt. The latest few calls must have agreed.
  constexpr int witnesses = 3;
  if (std::ssize(bin.takes) < witnesses) return nullptr;
  const auto latest = std::span(bin.takes).last(witnesses);
  if (!std::ranges::all_of(latest, fits)) return nullptr;
  const auto [shortest, longest] =
      std::minmax({latest[0].length, latest[1].length, latest[2].length});
  if ((longest - shortest).ps > 2 * longest.ps / resolution) {
    is_erratic_ = true;
    return nullptr;
  }
  return &latest[bin.turn++ % witnesses];
}

/// The takes of a bin stand for its other arrivals as far as they agree. While they are few, they
/// may agree by chance.
const KnownCall::Take* KnownCall::find_similar(Bin& bin, Time lead, Time& credit) {
  if (bin.takes.empty()) return nullptr;
  const Time doubt{((bin.longest - bin.shortest).ps / 2) +
                   (lead.ps >> std::min(30, 2 * (bin.rehearsals - 1)))};
  return spend(credit, doubt) ? &bin.takes[bin.turn++ % bin.takes.size()] : nullptr;
}

const KnownCall::Take* KnownCall::rehearse(std::span<const Time> arrivals) {
  std::optional<Outcome> outcome = rehearsal_.play(arrivals);
  return outcome ? keep(std::move(*outcome), rehearsal_.spans()) : nullptr;
}

const KnownCall::Take* KnownCall::take(std::span<const Time> arrivals, Time& credit) {
  if (!is_new()) {
    const Time last = std::ranges::max(arrivals);
    const Time lead = lead_of(arrivals, last);
    Bin& bin = bin_of(lead);
    if (const Take* equal = find_equal(bin, arrivals, last)) return equal;
    if (script_->follows_last_arrival && !has_packets_) {
      if (const Take* similar = find_similar(bin, lead, credit)) return similar;
    }
  }
  return rehearse(arrivals);
}

const KnownCall::Take* KnownCall::fit(const Take& take, std::span<const Time> arrivals) {
  if (take.fits(arrivals)) return &take;
  // A response costs a rehearsal for each rank, which only a frequent call repays.
  if (++misfits_ <= std::ssize(arrivals)) return rehearse(arrivals);
  if (!response_) response_ = Response::of(rehearsal_, usual_length_);
  if (!response_) return nullptr;
  fitted_ = take;
  response_->shift(fitted_.outcome, arrivals);
  sort_exits(fitted_);
  return &fitted_;
}

std::int64_t KnownCall::messages_to_fit() const {
  const Group& group = *rehearsal_.cast().group;
  return group.node_count() == 1 ? messages_ * group.size() * 2 : 0;
}

const KnownCall::Take* KnownCall::keep(Outcome outcome, std::vector<std::pair<Time, Time>> spans) {
  const bool has_lost_packets = outcome.skipped_packets.drops > 0;
  Take take{std::move(outcome), {}, {}, std::move(spans)};
  sort_exits(take);
  const Time length = take.length;

  messages_ = take.outcome.messages;
  const bool is_cold = is_new() && has_packets_;
  if (is_new()) usual_length_ = std::max(length, Time{1});
  Bin& bin = bin_of(lead_of(take.outcome.arrivals, {}));
  is_erratic_ = is_erratic_ || has_lost_packets;
  if (is_cold || has_lost_packets) {
    bin.takes.clear();
    return &(unkept_ = std::move(take));
  }
  ++bin.rehearsals;
  bin.shortest = std::min(bin.shortest, length);
  bin.longest = std::max(bin.longest, length);
  if (bin.takes.size() == most_takes_in_bin) bin.takes.erase(bin.takes.begin());
  return &bin.takes.emplace_back(std::move(take));
}

}  // namespace collsim
