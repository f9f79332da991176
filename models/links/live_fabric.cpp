#include "models/links/live_fabric.hpp"

#include <algorithm>

namespace collsim {

LiveFabric::LiveFabric(const Fabric& fabric, Routing routing, Seed seed)
    : fabric_(&fabric),
      seed_(seed),
      router_(fabric, routing, seed),
      slow_cables_(fabric),
      hashed_paths_(fabric, routing) {
  rates_.reserve(fabric.links().size());
  for (const Link& link : fabric.links()) rates_.push_back(link.rate);
  known_rates_ = rates_;
}

void LiveFabric::set_rate(LinkId link, Rate rate, Time now) {
  has_changed_ = true;
  slow_cables_.set_rate(link, rate, now);
  for (const LinkId direction : {link, reverse(link)}) {
    rates_[direction] = rate;
    if (observer_ != nullptr) observer_->link_changed(direction);
  }
}

void LiveFabric::reroute() {
  for (LinkId link = 0; link < std::ssize(rates_); ++link) learn(link);
  renew_routes();
}

void LiveFabric::reroute(LinkId link) {
  if (is_known_up(link) == (rates_[link] > Rate{})) return;
  learn(link);
  learn(reverse(link));
  renew_routes();
}

void LiveFabric::learn(LinkId link) {
  known_rates_[link] = rates_[link] > Rate{} ? fabric_->link(link).rate : Rate{};
}

void LiveFabric::renew_routes() {
  has_rerouted_ = true;
  router_ = Router(*fabric_, router_.routing(), seed_, known_rates_);
  if (observer_ != nullptr) observer_->routes_changed();
}

Router LiveFabric::router_at_present_rates() const {
  // Above 0, so that traffic still heads into a link whose failure routing has not yet learnt of.
  constexpr Rate trickle{1e-3};
  std::vector<Rate> rates = known_rates_;
  for (LinkId link = 0; link < std::ssize(rates); ++link) {
    if (is_known_up(link)) rates[link] = std::max(rates_[link], trickle);
  }
  return {*fabric_, router_.routing(), seed_, std::move(rates)};
}

}  // namespace collsim
