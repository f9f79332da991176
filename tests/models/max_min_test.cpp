#include "models/flow/max_min.hpp"

#include <gmock/gmock.h>

#include <map>

namespace collsim {
namespace {

using Hops = std::vector<Route::Hop>;
using Flows = std::map<MaxMin::FlowId, Hops>;

/// The textbook method: raise all rates together, and freeze the flows of each resource that fills.
std::map<MaxMin::FlowId, double> water_fill(Flows flows, std::vector<double> room) {
  std::map<MaxMin::FlowId, double> rates;
  while (!flows.empty()) {
    std::vector<double> shares(room.size());
    for (const auto& [id, hops] : flows) {
      for (const Route::Hop& hop : hops) shares[hop.resource] += hop.share;
    }
    int fullest = -1;
    for (int resource = 0; resource < std::ssize(room); ++resource) {
      if (shares[resource] == 0) continue;
      if (fullest < 0 || room[resource] / shares[resource] < room[fullest] / shares[fullest]) {
        fullest = resource;
      }
    }
    const double level = room[fullest] / shares[fullest];
    std::erase_if(flows, [&](const auto& flow) {
      if (std::ranges::count(flow.second, fullest, &Route::Hop::resource) == 0) return false;
      rates[flow.first] = level;
      for (const Route::Hop& hop : flow.second) room[hop.resource] -= hop.share * level;
      return true;
    });
  }
  return rates;
}

/// A solver under random arrivals, departures and changes of capacity.
class Churn {
 public:
  Churn(int seed, double tolerance) : solver(tolerance), random_(Seed{}.child(seed)) {
    capacities.resize(3 + random_.below(14));
    most_flows_ = 4 + random_.below(80);
    for (int resource = 0; resource < std::ssize(capacities); ++resource) resize(resource);
  }

  void step() {
    for (int changes = 1 + random_.below(4); changes > 0; --changes) {
      if (random_.below(20) == 0) {
        resize(random_.below(static_cast<int>(capacities.size())));
      } else if (random_.below(most_flows_) >= std::ssize(flows) / 2) {
        add();
      } else {
        const auto leaving =
            std::next(flows.begin(), random_.below(static_cast<int>(flows.size())));
        solver.remove(leaving->first);
        flows.erase(leaving);
      }
    }
    for (const MaxMin::FlowId id : solver.solve()) reported[id] = solver.rate(id);
  }

  MaxMin solver;
  Flows flows;
  std::vector<double> capacities;
  /// What a caller knows who reads only the rates that the solver reports.
  std::map<MaxMin::FlowId, double> reported;

 private:
  void resize(int resource) {
    // Few distinct values, so that levels tie; and now and then a dead link.
    capacities[resource] = random_.below(25) == 0 ? 0 : 1e9 * (1 + random_.below(3));
    solver.set_capacity(resource, capacities[resource]);
  }
  void add() {
    Hops hops;
    for (int tries = 1 + random_.below(4); tries > 0; --tries) {
      const int resource = random_.below(static_cast<int>(capacities.size()));
      if (std::ranges::count(hops, resource, &Route::Hop::resource) > 0) continue;
      hops.push_back({resource, random_.below(4) == 0 ? 0.25F : 1.0F});
    }
    const MaxMin::FlowId id = solver.add(hops);
    flows[id] = hops;
    reported[id] = solver.rate(id);
  }

  Random random_;
  int most_flows_ = 0;
};

TEST(MaxMin, AgreesWithWaterFillingAfterEveryChange) {
  for (int seed = 0; seed < 40; ++seed) {
    Churn churn(seed, 0);
    for (int step = 0; step < 100; ++step) {
      churn.step();
      for (const auto& [id, rate] : water_fill(churn.flows, churn.capacities)) {
        ASSERT_NEAR(churn.reported[id], rate, 1e3) << "seed " << seed << ", step " << step;
        // At a rate that only rounding has left above 0, a flow would end beyond the limit of time.
        ASSERT_EQ(churn.reported[id] == 0, rate == 0) << "seed " << seed << ", step " << step;
      }
    }
  }
}

TEST(MaxMin, WithAToleranceOverloadsNoResourceAndLeavesEveryFlowANearlyFullBottleneck) {
  constexpr double tolerance = 0.02;
  int inexact = 0;
  for (int seed = 0; seed < 40; ++seed) {
    Churn churn(seed, tolerance);
    for (int step = 0; step < 150; ++step) {
      churn.step();
      std::vector<double> loads(churn.capacities.size());
      std::vector<double> fastest(churn.capacities.size());
      for (const auto& [id, hops] : churn.flows) {
        for (const Route::Hop& hop : hops) {
          loads[hop.resource] += hop.share * churn.reported[id];
          fastest[hop.resource] = std::max(fastest[hop.resource], churn.reported[id]);
        }
      }
      for (const auto& [id, hops] : churn.flows) {
        SCOPED_TRACE(fmt::format("seed {}, step {}", seed, step));
        for (const Route::Hop& hop : hops) {
          ASSERT_LE(loads[hop.resource], churn.capacities[hop.resource] + 1e3);
        }
        const int bottleneck = churn.solver.bottleneck(id);
        ASSERT_GE(loads[bottleneck], (churn.capacities[bottleneck] * (1 - tolerance)) - 1e3);
        ASSERT_GE(churn.reported[id], (fastest[bottleneck] * (1 - tolerance)) - 1e3);
        if (loads[bottleneck] < churn.capacities[bottleneck] - 1e3) ++inexact;
      }
    }
  }
  EXPECT_GT(inexact, 0) << "the tolerance was never used";
}

}  // namespace
}  // namespace collsim
