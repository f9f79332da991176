#include "models/flow/detours.hpp"

namespace collsim {

void Detours::reset(Router& router) {
  router_ = &router;
  flows_on_.assign(router.resources().size(), 0);
}

void Detours::count(std::span<const Route::Hop> hops, double flows) {
  for (const auto [resource, share] : hops) flows_on_[resource] += flows * share;
}

/// The overload is measured against `usual`, the flows for each unit of rate on the hosts' links.
/// Its square evens it out, and a sum over the hops prefers short ways when all links are busy.
double Detours::cost_of(const Route& route, double part, double usual) const {
  // A flow is as slow as the worst of its parts, so a slight overload is not worth a split.
  constexpr double tolerated = 1.3;
  double cost = 0;
  for (const auto [resource, share] : route.hops) {
    const double room = usual * router_->resources()[resource].rate.bytes_per_second;
    const double overload = ((flows_on_[resource] + (part * share)) / room) - tolerated;
    cost += share * (overload > 0 ? overload * overload : 0);
  }
  return cost;
}

void Detours::add(std::uint32_t token, NicId source, NicId destination, Seed draws, Route& route) {
  double usual = 0;
  for (const Route::Hop hop : {route.hops.front(), route.hops.back()}) {
    usual = std::max(usual, (flows_on_[hop.resource] + 1) /
                                router_->resources()[hop.resource].rate.bytes_per_second);
  }
  if (token >= hops_.size()) hops_.resize(token + 1);
  if (cost_of(route, 1, usual) == 0) {
    count(hops_[token] = route.hops, 1);
    return;
  }
  candidates_[0] = route;
  for (std::size_t index = 1; index < candidates_.size(); ++index) {
    router_->find_detour(source, destination, draws.child(index), candidates_[index]);
    if (candidates_[index].hops.empty()) candidates_[index] = route;
  }
  constexpr int parts = 8;
  constexpr float part = 1.0F / parts;
  std::vector<Route::Hop>& hops = route.hops;
  hops.clear();
  for (int turn = 0; turn < parts; ++turn) {
    const Route& best = *std::ranges::min_element(
        candidates_, {}, [&](const Route& each) { return cost_of(each, part, usual); });
    count(best.hops, part);
    route.latency = std::max(route.latency, best.latency);
    for (const auto [resource, share] : best.hops) {
      auto known = std::ranges::find(hops, resource, &Route::Hop::resource);
      // The receiver's link stays last.
      if (known == hops.end()) known = hops.insert(hops.end() - (turn > 0 ? 1 : 0), {resource, 0});
      known->share += part * share;
    }
  }
  hops_[token] = hops;
}

void Detours::remove(std::uint32_t token) {
  count(hops_[token], -1);
}

}  // namespace collsim
