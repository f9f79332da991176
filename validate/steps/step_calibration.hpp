#pragma once

#include "validate/fit/calibration.hpp"
#include "validate/steps/step_prediction.hpp"

namespace collsim::steps {

struct StepCalibration {
  /// Its findings, profile and warnings.
  Calibration calibration;
  /// Under the scenario as it was, and under the profile.
  std::vector<StepPoint> before;
  std::vector<StepPoint> after;
};

/// Fits what depends on the framework: the keys under host.training, which calls overlap, and the
/// gradients' type.
StepCalibration calibrate_steps(const Cluster& cluster, std::span<const MeasuredStep> steps,
                                int workers, const std::function<void(const std::string&)>& say);

}  // namespace collsim::steps
