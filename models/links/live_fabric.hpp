#pragma once

#include <utility>
#include <vector>

#include "models/links/hashed_paths.hpp"
#include "models/links/slow_cables.hpp"
#include "topologies/routing/router.hpp"

namespace collsim {

class FabricObserver {
 public:
  FabricObserver() = default;
  FabricObserver(const FabricObserver&) = delete;
  FabricObserver& operator=(const FabricObserver&) = delete;
  virtual ~FabricObserver() = default;

  /// The link's rate has changed, to 0 if it is down. Routing does not know yet.
  virtual void link_changed(LinkId link) = 0;
  /// There is a new router. Nothing that came from the old one holds.
  virtual void routes_changed() = 0;
};

/// The fabric as it is now: each link's rate, and the routes, which lag behind a fault.
class LiveFabric {
 public:
  LiveFabric(const Fabric& fabric, Routing routing, Seed seed);

  const Fabric& nominal() const { return *fabric_; }
  Rate rate(LinkId link) const { return rates_[link]; }
  Router& router() { return router_; }
  /// As `router_at_present_rates`, and valid until the next change. Only this one shows a slow
  /// link among those that traffic is sprayed over.
  Router& present_router();
  /// Of one of that router's resources.
  Rate capacity(int resource) {
    return std::cmp_less(resource, rates_.size()) && rates_[resource] > Rate{}
               ? rates_[resource]
               : present_router().resources()[resource].rate;
  }
  /// Sprays over the nominal links, whatever the routing. It is built when first asked for.
  Router& spraying_router();
  const SlowCables& slow_cables() const { return slow_cables_; }
  HashedPaths& hashed_paths() { return hashed_paths_; }

  /// Whether no link has changed yet.
  bool is_nominal() const { return !has_changed_; }
  /// Rises with every change of a rate or of the routes.
  int version() const { return version_; }
  /// Whether a cable between switches is slow or has had a fault, so that it matters which is
  /// taken.
  bool has_uneven_paths() const { return has_uneven_paths_; }

  void observe(FabricObserver* observer) { observer_ = observer; }
  /// Changes both directions of the link's cable.
  void set_rate(LinkId link, Rate rate, Time now);
  /// Routes around the links that are down now. Switches know nothing of a link that is only slow.
  void reroute();
  /// The same, but routing learns of this one cable only.
  void reroute(LinkId link);
  /// Says that no change is to come, so that a transfer without a path can give up.
  void set_final(bool is_final) { is_final_ = is_final; }
  bool is_final() const { return is_final_; }
  /// Says of a fabric that goes on changing that this cable is down for good.
  void give_up_on(LinkId link);
  /// Whether such cables leave no path, whatever the others do.
  bool is_cut_for_good(NicId a, NicId b) { return best_case_ && !has_path_at_best(a, b); }
  /// Whether routing takes both NICs' own links to be up.
  bool is_attached(NicId a, NicId b) const {
    return !has_rerouted_ || (is_known_up(fabric_->uplink(a)) && is_known_up(fabric_->uplink(b)));
  }

  /// A router with the paths of `router`, whose resources keep links of different present rates
  /// apart.
  Router router_at_present_rates(Routing routing) const;

 private:
  void learn(LinkId link);
  void renew_routes();
  bool has_path_at_best(NicId a, NicId b);
  bool is_known_up(LinkId link) const { return known_rates_[link] > Rate{}; }

  const Fabric* fabric_;
  Seed seed_;
  std::vector<Rate> rates_;
  std::vector<Rate> known_rates_;  ///< to routing: nominal or 0
  int version_ = 0;
  bool has_changed_ = false;
  bool has_uneven_paths_ = false;
  bool has_rerouted_ = false;
  bool is_final_ = true;
  Router router_;
  /// With every cable up but those that are down for good. Null until there is one of those.
  std::unique_ptr<Router> best_case_;
  std::unique_ptr<Router> spraying_;
  std::unique_ptr<Router> present_;
  std::vector<Rate> best_rates_;
  SlowCables slow_cables_;
  HashedPaths hashed_paths_;
  FabricObserver* observer_ = nullptr;
};

}  // namespace collsim
