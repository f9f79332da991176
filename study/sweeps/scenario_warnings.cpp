#include "study/sweeps/scenario_warnings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/config/calibration.hpp"
#include "common/job/keys.hpp"

namespace collsim {

std::vector<std::string> scenario_warnings(const Scenario& scenario) {
  namespace workload = keys::workload;
  const Settings point = scenario.point(0);
  const auto is_swept = [&](const Declaration& key) {
    return std::ranges::count(scenario.axes(), key.key, &Axis::key) > 0;
  };
  const auto file_of = [&](const Declaration& key) {
    const Origin& origin = point.assignments().at(key.key).origin;
    return origin.substr(0, origin.rfind(':'));
  };
  std::vector<std::string> warnings;
  if ((is_swept(workload::tensor) || is_swept(workload::pipeline)) &&
      !point.given(workload::batch)) {
    warnings.emplace_back(
        "the batch follows the parallelism, so these steps do different work; set workload.batch");
  }
  if (is_swept(workload::expert) && !point.given(workload::experts)) {
    warnings.emplace_back(
        "the number of experts follows the parallelism, so these are different models; set "
        "workload.model.experts");
  }
  const Declaration& preset = *find_scenario_key("host.preset");
  if (point.given(keys::calibration_points) && point.given(preset) &&
      file_of(preset) != file_of(keys::calibration_points)) {
    warnings.push_back(fmt::format(
        "the host costs in {} still apply under another host.preset; for another machine, start "
        "from `collsim init`",
        file_of(keys::calibration_points)));
  }
  return warnings;
}

}  // namespace collsim
