#pragma once

#include <map>

#include "algorithms/site.hpp"
#include "topologies/routing/router.hpp"

namespace collsim {

struct Allocation;

/// Tells `auto` what a job's routes meet, and tries its candidates in the flow model. It is asked
/// before the run starts, so the fabric is whole and idle.
class JobSite final : public Site {
 public:
  explicit JobSite(const Allocation& allocation) : allocation_(&allocation) {}

  const Crossing& crossing(const Exchange& exchange) override;
  std::optional<double> trial(const Choice& choice, const Problem& problem, double effort,
                              double limit) override;

 private:
  const std::vector<int>& sending_nodes();
  /// Fills in all but the even load.
  Crossing follow_routes(const Exchange& exchange, Router& router);

  const Allocation* allocation_;
  std::vector<int> sending_nodes_;
  std::map<Exchange, Crossing> crossings_;
  double effort_spent_ = 0;
};

}  // namespace collsim
