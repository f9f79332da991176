#include "models/links/slow_cables.hpp"

#include <algorithm>

namespace collsim {

SlowCables::SlowCables(const Fabric& fabric) : fabric_(&fabric) {
  std::vector<std::map<Rate, std::size_t, std::greater<>>> counts(Fabric::max_tiers);
  for (const Link& link : fabric.links()) ++counts[link.tier][link.rate];
  for (const auto& of_tier : counts) {
    const auto commonest =
        std::ranges::max_element(of_tier, {}, [](const auto& rate) { return rate.second; });
    usual_rates_.push_back(of_tier.empty() ? Rate{} : commonest->first);
  }
  for (LinkId link = 0; link < std::ssize(fabric.links()); link += 2) {
    set_rate(link, fabric.link(link).rate, {});
  }
}

void SlowCables::set_rate(LinkId link, Rate rate, Time now) {
  const Link& nominal = fabric_->link(link);
  const Rate usual = std::max(usual_rates_[nominal.tier], nominal.rate);
  if (rate > Rate{} && rate < usual) {
    const auto [known, is_new] = cables_.try_emplace(link & ~1);
    const Cable last = known->second;
    known->second = {
        .share = rate.bytes_per_second / usual.bytes_per_second,
        .from = now,
        .earlier = is_new ? Time{} : last.earlier + (std::min(last.until, now) - last.from)};
  } else if (const auto known = cables_.find(link & ~1); known != cables_.end()) {
    known->second.until = std::min(known->second.until, now);
  }
}

std::optional<SlowCables::Spell> SlowCables::spell_of(LinkId link, Time since, Time now) const {
  const auto known = cables_.find(link & ~1);
  if (known == cables_.end() || known->second.until <= since) return std::nullopt;
  const Cable& cable = known->second;
  const Time end = std::min(cable.until, now);
  return Spell{cable.share, std::min(end - since, cable.earlier + (end - cable.from))};
}

}  // namespace collsim
