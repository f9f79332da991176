#include "sim/shortcuts/takes.hpp"

#include <bit>
#include <numeric>
#include <utility>

namespace collsim {
namespace {

constexpr std::size_t most_takes_in_bin = 8;
constexpr int most_splits = 4;
/// A split costs rehearsals, so it waits until the bin has cost more.
constexpr int rehearsals_before_split = 32;

}  // namespace

Take::Take(Outcome outcome, std::vector<std::pair<Time, Time>> spans)
    : outcome(std::move(outcome)), spans(std::move(spans)) {
  sort_places();
}

bool Take::has_arrivals(std::span<const Time> arrivals, Time last, Time tolerance) const {
  for (std::size_t place = 0; place < arrivals.size(); ++place) {
    if (std::abs((arrivals[place] - last - outcome.arrivals[place]).ps) > tolerance.ps)
      return false;
  }
  return true;
}

ExitSwap Take::swap_for(std::span<const Time> arrivals, int place) const {
  const Time early_now = arrivals[place] - arrivals[last_to_arrive];
  const Time early_then = outcome.arrivals[last_to_arrive] - outcome.arrivals[place];
  // A gap that the arrivals cannot have made comes from the places, such as a tree's root and leaf.
  const Time gap{std::abs((outcome.exits[place] - outcome.exits[last_to_arrive]).ps)};
  if (early_now == Time{} || gap > std::max(early_now, early_then)) return {};
  return {place, last_to_arrive};
}

/// An exit is wrong by no more than the arrivals differ, and seldom by more than the exits do. Over
/// many calls, about a quarter of that has shown in a step's time.
Time Take::doubt_of_exits(std::span<const Time> arrivals, Time last) const {
  std::int64_t moved = 0;
  for (std::size_t place = 0; place < arrivals.size(); ++place) {
    moved = std::max(moved, std::abs((arrivals[place] - last - outcome.arrivals[place]).ps));
  }
  return {std::min(moved, (length - outcome.exits[order.front()]).ps) / 4};
}

void Take::sort_places() {
  last_to_arrive =
      static_cast<int>(std::ranges::max_element(outcome.arrivals) - outcome.arrivals.begin());
  length = length_of(outcome);
  order.resize(outcome.exits.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int place) { return std::pair(outcome.exits[place], place); });
}

const Take& Takes::Bin::add(Take take) {
  ++rehearsals;
  shortest = std::min(shortest, take.length);
  longest = std::max(longest, take.length);
  if (takes.size() == most_takes_in_bin) takes.erase(takes.begin());
  return takes.emplace_back(std::move(take));
}

/// The takes stand for other arrivals as far as they agree. While they are few, they may agree by
/// chance.
Time Takes::Bin::doubt(Time lead) const {
  // Among the many parts of a bin, some would.
  if (depth > 0 && std::cmp_less(rehearsals, most_takes_in_bin)) return Time::never();
  return {((longest - shortest).ps / 2) + (lead.ps >> std::min(30, 2 * (rehearsals - 1)))};
}

Time Takes::lead_of(std::span<const Time> arrivals, Time last) const {
  double sum = 0;
  for (const Time arrival : arrivals) {
    sum += static_cast<double>(std::min(last - arrival, usual_length_).ps);
  }
  return {static_cast<std::int64_t>(sum / static_cast<double>(arrivals.size()))};
}

Takes::Bin& Takes::bin_of(Time lead) {
  const std::uint64_t steps = lead.ps / std::max<std::int64_t>(1, usual_length_.ps / resolution);
  Bin* bin = &bins_[std::min<std::size_t>(std::bit_width(steps), bins_.size() - 1)];
  while (!bin->halves.empty()) bin = &bin->halves[lead < bin->middle ? 0 : 1];
  return *bin;
}

void Takes::refine(Bin& bin) const {
  if (bin.rehearsals < rehearsals_before_split || bin.depth == most_splits) return;
  const auto lead = [this](const Take& take) { return lead_of(take); };
  const Time middle{(lead(*std::ranges::min_element(bin.takes, {}, lead)).ps +
                     lead(*std::ranges::max_element(bin.takes, {}, lead)).ps + 1) /
                    2};
  std::vector<Bin> halves(2);
  for (const Take& take : bin.takes) halves[lead(take) < middle ? 0 : 1].add(take);
  if (halves[0].takes.empty()) return;
  for (Bin& half : halves) {
    half.depth = bin.depth + 1;
    half.rehearsals = 0;
  }
  bin.takes = {};
  bin.halves = std::move(halves);
  bin.middle = middle;
}

void Takes::set_usual_length(Time length) {
  usual_length_ = std::max(length, Time{1});
  for (Bin& bin : std::exchange(bins_, {})) take_over(bin);
}

void Takes::take_over(Bin& bin) {
  for (Bin& half : bin.halves) take_over(half);
  for (Take& take : bin.takes) {
    Bin& own = bin_of(take);
    own.add(std::move(take));
  }
}

}  // namespace collsim
