#include "sim/explain/link_watch.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>

namespace collsim {

LinkWatch::LinkWatch(const NetworkContext& context, Network& network, Timeline* timeline)
    : context_(context),
      network_(&network),
      next_observer_(&network),
      timeline_(timeline),
      framing_(*context.settings),
      has_packets_(network.counters().has_value()),
      queues_(has_packets_ ? context.fabric->nominal().links().size() : 0) {}

void LinkWatch::begin() {
  began_ = context_.scheduler->now();
  if (!has_packets_) {
    for (auto& [link, tally] : tallies_) {
      tally.since = *began_;
      tally.capacity = 0;
    }
    // After a fault, a transfer may be routed several times.
    network_->watch_detours([this](int resource, double bytes) {
      if (context_.fabric->is_nominal()) tally(resource, bytes);
    });
    return;
  }
  network_->watch([this](LinkId link) {
    ++tally_of(link).drops;
    if (timeline_ != nullptr) timeline_->dropped(link);
  });
  context_.scheduler->after({}, *this);
}

void LinkWatch::start(const Transfer& transfer) {
  if (began_ && !has_packets_) {
    Run& run = runs_[transfer.source];
    if (run.destination != transfer.destination || run.connection != transfer.connection) {
      count(transfer.source, run);
      run = {transfer.destination, transfer.connection};
    }
    run.bytes += framing_.on_wire(transfer.size).real();
  }
  network_->start(transfer);
}

void LinkWatch::link_changed(LinkId link) {
  if (!has_packets_) add_capacity(link, tally_of(link));
  next_observer_->link_changed(link);
}

LinkWatch::Tally& LinkWatch::tally_of(LinkId link) {
  const auto [known, is_new] = tallies_.try_emplace(link);
  if (is_new) {
    // A link that had changed would have a tally.
    known->second.rate = context_.fabric->nominal().link(link).rate;
    known->second.since = began_.value_or(Time{});
  }
  return known->second;
}

void LinkWatch::add_capacity(LinkId link, Tally& tally) const {
  const Time now = context_.scheduler->now();
  tally.capacity += tally.rate.bytes_per_second * (now - std::exchange(tally.since, now)).seconds();
  // Bytes are counted on the routes of the end, which may be over a link that was down before.
  const Rate rate = context_.fabric->rate(link);
  tally.rate = rate > Rate{} ? rate : context_.fabric->nominal().link(link).rate;
}

void LinkWatch::count(NicId source, Run& run) {
  if (run.bytes == 0) return;
  Router& router = context_.fabric->present_router();
  router.find_route(source, run.destination, run.connection, route_);
  for (const Route::Hop& hop : route_.hops) tally(hop.resource, run.bytes * hop.share);
  run.bytes = 0;
}

void LinkWatch::tally(int resource, double bytes) {
  const auto [rate, example] = context_.fabric->present_router().resources()[resource];
  const double of_one = context_.fabric->rate(example).bytes_per_second;
  const double links =
      resource == example || of_one == 0 ? 1 : std::max(1.0, rate.bytes_per_second / of_one);
  Tally& of_link = tally_of(example);
  of_link.bytes += bytes / links;
  of_link.like_links = static_cast<int>(std::lround(links));
}

void LinkWatch::count_skipped(int resource, double seconds) {
  if (began_) tally(resource, seconds * context_.fabric->capacity(resource).bytes_per_second);
}

void LinkWatch::handle(std::uint64_t /*unused*/) {
  // Until the instant is over, the scheduler cannot say whether anything else is to come.
  context_.scheduler->at_end_of_instant(sampler_);
}

void LinkWatch::sample(std::uint64_t /*unused*/) {
  for (LinkId link = 0; link < std::ssize(queues_); ++link) {
    const Bytes depth = network_->queued(link);
    if (depth == std::exchange(queues_[link], depth)) continue;
    Tally& tally = tally_of(link);
    tally.peak_queue = std::max(tally.peak_queue, depth);
    if (timeline_ != nullptr) timeline_->queue_changed(link, depth);
  }
  // The length of the run is not known, so the samples thin out as it goes on.
  constexpr int samples_back_to_start = 500;
  Scheduler& scheduler = *context_.scheduler;
  const Time elapsed = scheduler.now() - began_.value_or(Time{});
  const Time next =
      scheduler.now() + std::max(Time::from_us(1), Time{elapsed.ps / samples_back_to_start});
  // A run that has stalled must still end.
  if (scheduler.next_time() != Time::never()) scheduler.at(next, *this);
}

std::vector<LinkUse> LinkWatch::hottest() {
  // In order, so that the sums' rounding is the same everywhere.
  for (auto [nic, run] : std::map(runs_.begin(), runs_.end())) count(nic, run);
  runs_.clear();
  for (LinkId link = 0; link < std::ssize(queues_); ++link) tally_of(link);
  std::vector<LinkId> used;
  for (auto& [link, tally] : tallies_) {
    if (!has_packets_) add_capacity(link, tally);
    used.push_back(link);
  }
  std::ranges::sort(used);
  const Fabric& fabric = context_.fabric->nominal();
  const auto load = [&](LinkId link) {
    if (has_packets_) {
      const Time elapsed = context_.scheduler->now() - began_.value_or(Time{});
      return elapsed > Time{} ? network_->sending_time(link).seconds() / elapsed.seconds() : 0;
    }
    const double capacity = tallies_[link].capacity;
    const double share = capacity > 0 ? tallies_[link].bytes / capacity : 0;
    // After a fault, some bytes took other routes than those that they are counted on.
    return context_.fabric->is_nominal() ? share : std::min(share, 1.0);
  };
  std::vector<LinkId> chosen;
  const auto choose = [&](std::size_t number, auto heat) {
    std::vector<LinkId> links = used;
    std::erase_if(links, [&](LinkId link) { return heat(link) == decltype(heat(link)){}; });
    std::ranges::stable_sort(links, std::greater{}, heat);
    links.resize(std::min(number, links.size()));
    for (const LinkId link : links) {
      if (std::ranges::count(chosen, link) == 0) chosen.push_back(link);
    }
  };
  choose(6, load);
  choose(4, [this](LinkId link) {
    return std::pair(tallies_[link].drops, tallies_[link].peak_queue.count);
  });

  std::vector<LinkUse> uses;
  for (const LinkId link : chosen) {
    const Tally& tally = tallies_[link];
    LinkUse& use = uses.emplace_back(link_name(fabric, link), std::round(load(link) * 1e4) / 1e4);
    if (tally.like_links > 1) use.name += fmt::format(" and {} like it", tally.like_links - 1);
    if (!has_packets_) continue;
    use.peak_queue_bytes = tally.peak_queue.count;
    use.drops = tally.drops;
  }
  return uses;
}

}  // namespace collsim
