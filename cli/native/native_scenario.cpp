#include "cli/native/native_scenario.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "algorithms/algorithm.hpp"
#include "common/job/arrival.hpp"
#include "common/job/keys.hpp"
#include "common/job/timing.hpp"
#include "models/hosts/host_keys.hpp"
#include "models/links/faults.hpp"
#include "models/simgrid_scope.hpp"
#include "models/traffic/tenants.hpp"
#include "topologies/topology.hpp"

namespace collsim {
namespace {

// The real one needs SimGrid, but a scenario that names it must still load.
const Registered<NetworkModel> simgrid_model{{.name = "simgrid",
                                              .help = "",
                                              .check = check_for_simgrid,
                                              .make = nullptr,
                                              .implies = {{"fabric.routing", "ecmp"}}}};

void assign_default(Scenario& scenario, const std::string& key, std::int64_t value) {
  if (scenario.fixed().given(*find_scenario_key(key)) ||
      std::ranges::count(scenario.axes(), key, &Axis::key) > 0) {
    return;
  }
  scenario.assign(key, {value, {}});
}

bool is_written(const Assignment& assignment) {
  return !assignment.origin.empty();
}

void check_point(const Settings& point) {
  require_one_collective(point, "collsim-native");
  refuse_measured_arrivals(point, "collsim-native");
  require_single_calls(point, "collsim-native");
  const HostSpec host(point);
  const ArrivalPattern arrival(point);
  network_model_of(point).check(point);
  // The ranks come from mpirun, so the fabric needs no size.
  if (!point.given(keys::hosts)) return;
  const FabricPlan fabric = plan_fabric(point);
  Tenants::check(point, fabric.hosts);
  if (Faults::any(point)) [[maybe_unused]]
    const Faults checked(point, fabric.build());
}

}  // namespace

NativeScenario::NativeScenario(const std::string& file, const std::vector<std::string>& overrides)
    : scenario(load_scenario(file, overrides)) {
  assign_default(scenario, "job.warmup", 5);
  assign_default(scenario, "job.iterations", 20);
  // As axes, they become columns: a table of measurements has to say how late its ranks were.
  for (const Settings fixed = scenario.fixed(); const auto& [key, value] : fixed.assignments()) {
    if (key.starts_with("job.arrival.") && is_written(value)) scenario.sweep({key, {value}});
  }
  std::size_t rows = 0;
  for (std::size_t index = 0; index < scenario.point_count(); ++index) {
    const Settings point = scenario.point(index);
    check_point(point);
    if (scenario.list(keys::size, point).empty() &&
        has_size(collective_named(point[keys::collective]))) {
      point.refuse(keys::size, "missing, and it has no default; add for example job.size=1MiB");
    }
    rows += scenario.list(keys::algorithm, point).size() * sizes_at(point).size() *
            point[keys::repeats];
    if (rows > Scenario::max_rows) {
      point.refuse(keys::repeats,
                   fmt::format("more than {} rows; ask for fewer", Scenario::max_rows));
    }
  }
}

std::vector<Assignment> NativeScenario::sizes_at(const Settings& point) const {
  const std::vector<Assignment> sizes = scenario.list(keys::size, point);
  return sizes.empty() ? std::vector<Assignment>{{Bytes{}, {}}} : sizes;
}

std::vector<std::string> NativeScenario::warnings(int ranks) const {
  std::set<std::string> unused;
  std::set<std::string> lines;
  for (std::size_t index = 0; index < scenario.point_count(); ++index) {
    const Settings point = scenario.point(index);
    for (const auto& [key, assignment] : point.assignments()) {
      const std::string section = key.substr(0, key.find('.'));
      if (!is_written(assignment)) continue;
      if (key == "job.placement") unused.insert(key);
      if (section != key && section != "job" && section != "host") unused.insert(section);
    }
    for (const std::string& line : point.idle_keys("job.")) lines.insert(line);
    if (point.find(keys::ranks).value_or(ranks) != ranks) {
      lines.insert(fmt::format("job.ranks has no effect: mpirun started {} ranks", ranks));
    }
  }
  if (!unused.empty()) {
    lines.insert(fmt::format("a native run checks these keys but does not use them: {}",
                             fmt::join(unused, ", ")));
  }
  return {lines.begin(), lines.end()};
}

std::optional<HostCosts> host_costs_in(const Settings& point) {
  const bool any = std::ranges::any_of(point.assignments(), [](const auto& entry) {
    const auto& [key, assignment] = entry;
    return key.starts_with("host.") && key != "host.ranks" && key != "host.nics" &&
           is_written(assignment);
  });
  return any ? std::optional(HostSpec(point).costs) : std::nullopt;
}

}  // namespace collsim
