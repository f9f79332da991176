#pragma once

#include "validate/comparison/prediction.hpp"

namespace collsim {

/// A key that calibration has set, or could not.
struct Finding {
  std::string key;
  std::optional<Value> value;  ///< empty if the scenario's value stays
  /// How well it is known, or why it was chosen.
  std::string note;
  /// The run that would settle it. Empty if the measurements do.
  std::string remedy{};
};

struct Calibration {
  std::vector<Finding> findings;
  /// The cluster with the findings and the `calibration` keys.
  Settings profile;
  /// The measurements that were used, under the scenario as it was and under the profile.
  std::vector<Point> before;
  std::vector<Point> after;
  std::vector<std::string> warnings;
};

/// Fits the cluster's host and network parameters. `say` hears of the progress.
Calibration calibrate(const Settings& cluster, Measurements measurements, int workers,
                      const std::function<void(const std::string&)>& say);

/// The profile as a scenario that stands alone. It keeps the scenario's algorithms and sizes.
std::string profile_text(const Calibration& calibration, const Scenario& scenario);

/// A value as a profile shows it. A host's own rates are in GB/s.
std::string text_for(const std::string& key, const Value& value);

}  // namespace collsim
