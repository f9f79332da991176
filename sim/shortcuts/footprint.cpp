#include "sim/shortcuts/footprint.hpp"

namespace collsim {

void Footprint::begin(const Scheduler& scheduler, bool keeps_log) {
  scheduler_ = &scheduler;
  keeps_log_ = keeps_log;
  log_.clear();
  for (Use& each : uses_) {
    each.seconds = each.seconds_present = 0;
    each.begin = Time::never();
    each.end = {};
    each.in_burst = 0;
  }
}

double Footprint::sends(const PairKey& ends, const Transfer& transfer, int stripes) {
  const PairKey connection{transfer.source, transfer.destination, transfer.connection};
  if (known_connections_.insert(connection).second) connections_.push_back(connection);
  return Meter::sends(ends, transfer, stripes);
}

void Footprint::use(const PairKey& ends, ResourceId resource, double seconds) {
  const auto [entry, is_new] =
      use_of_resource_.insert({resource < 0 ? ~resource : resource, 0, resource < 0 ? 1U : 0U});
  if (is_new) {
    entry->value = static_cast<std::uint32_t>(uses_.size());
    uses_.push_back({resource, is_ample(resource), ends.from, ends.to, false, ends.label});
  }
  Use& used = uses_[entry->value];
  if (resource < processor_of(0) && PairKey{used.from, used.to, used.lane} != ends)
    used.is_shared = true;
  used.connections.add(connection());
  if (used.from != ends.from) used.from = several;
  if (used.to != ends.to) used.to = several;
  const Time now = scheduler_->now();
  used.begin = std::min(used.begin, now);
  used.end = std::max(used.end, now) + Time::from_seconds(seconds);
  used.blocks_others = used.blocks_others || blocks_others(ends, resource);
  used.seconds += seconds;
  used.seconds_present += (used.end - now).seconds();
  // Messages that start together share the resource, so all of them stay until the last is through.
  constexpr double together = 0.1;
  if (used.in_burst == 0 || (now - used.burst_begin).seconds() > together * seconds) {
    used.burst_begin = now;
    used.in_burst = 0;
  }
  used.seconds_present += seconds * used.in_burst++;
  if (keeps_log_) log_.push_back({ends, entry->value, seconds});
}

double Footprint::grow(const std::function<double(const PairKey&)>& growth) {
  std::vector<double> gains(uses_.size());
  PairKey last;
  double factor = 1;
  for (const Entry& entry : std::exchange(log_, {})) {
    if (std::exchange(last, entry.ends) != entry.ends) factor = growth(entry.ends);
    gains[entry.use] += entry.seconds * (factor - 1);
  }
  double most = 0;
  for (std::size_t index = 0; index < uses_.size(); ++index) {
    Use& each = uses_[index];
    if (each.seconds > 0) each.seconds_present *= 1 + (gains[index] / each.seconds);
    each.seconds += gains[index];
    most = std::max(most, gains[index]);
  }
  return most;
}

double Footprint::rivals_on(const Use& use) const {
  const double messages =
      use.is_shared && use.seconds > 0
          ? std::min<double>(use.seconds_present / use.seconds, use.connections.count())
          : 1;
  // In the fabric, each lane has a transfer of its own.
  return use.resource >= 0 && use.resource < processor_of(0) ? messages * lanes_ : messages;
}

bool Footprint::has_collisions(int lowest_tier) const {
  LiveFabric& live = *fabric().context().fabric;
  return std::ranges::any_of(uses_, [&](const Use& each) {
    return each.resource < 0 && !each.is_ample && each.from == several && each.to == several &&
           live.nominal().link(live.present_router().resources()[~each.resource].example).tier >=
               lowest_tier;
  });
}

bool Footprint::has_shared_resources() const {
  return std::ranges::any_of(uses_,
                             [](const Use& each) { return each.is_shared && !each.is_ample; });
}

}  // namespace collsim
