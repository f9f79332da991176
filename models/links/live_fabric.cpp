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
  for (LinkId link = 0; slow_cables_.any() && link < std::ssize(rates_); link += 2) {
    if (fabric.link(link).tier != 0 && slow_cables_.spell_of(link, {}, {}))
      has_uneven_paths_ = true;
  }
}

Router& LiveFabric::spraying_router() {
  if (!spraying_) spraying_ = std::make_unique<Router>(*fabric_, Routing::spray, seed_);
  return *spraying_;
}

Router& LiveFabric::present_router() {
  if (is_nominal() || has_one_path(router_.routing())) return router_;
  if (!present_) present_ = std::make_unique<Router>(router_at_present_rates(router_.routing()));
  return *present_;
}

void LiveFabric::set_rate(LinkId link, Rate rate, Time now) {
  has_changed_ = true;
  present_.reset();
  ++version_;
  has_uneven_paths_ = has_uneven_paths_ || fabric_->link(link).tier != 0;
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

void LiveFabric::give_up_on(LinkId link) {
  for (auto each = static_cast<LinkId>(best_rates_.size()); each < std::ssize(rates_); ++each) {
    best_rates_.push_back(fabric_->link(each).rate);
  }
  best_rates_[link] = best_rates_[reverse(link)] = {};
  best_case_ = std::make_unique<Router>(*fabric_, Routing::fixed, seed_, best_rates_);
  renew_routes();
}

bool LiveFabric::has_path_at_best(NicId a, NicId b) {
  if (std::min(best_rates_[fabric_->uplink(a)], best_rates_[fabric_->uplink(b)]) == Rate{})
    return false;
  const VertexId leaf = fabric_->leaf_of(b);
  return fabric_->leaf_of(a) == leaf || !best_case_->next_ports(fabric_->leaf_of(a), leaf).empty();
}

void LiveFabric::learn(LinkId link) {
  known_rates_[link] = rates_[link] > Rate{} ? fabric_->link(link).rate : Rate{};
}

void LiveFabric::renew_routes() {
  has_rerouted_ = true;
  present_.reset();
  ++version_;
  router_ = Router(*fabric_, router_.routing(), seed_, known_rates_);
  if (observer_ != nullptr) observer_->routes_changed();
}

Router LiveFabric::router_at_present_rates(Routing routing) const {
  // Above 0, so that traffic still heads into a link whose failure routing has not yet learnt of.
  constexpr Rate trickle{1e-3};
  std::vector<Rate> rates = known_rates_;
  for (LinkId link = 0; link < std::ssize(rates); ++link) {
    if (is_known_up(link)) rates[link] = std::max(rates_[link], trickle);
  }
  return {*fabric_, routing, seed_, std::move(rates)};
}

}  // namespace collsim
