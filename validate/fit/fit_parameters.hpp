#pragma once

#include "validate/comparison/prediction.hpp"

namespace collsim::fit {

/// A scenario key with a continuous value. The fit works on its logarithm.
struct FitParameter {
  const Declaration* key;
  double centre;  ///< of the prior: the scenario's value, or else a typical one
  double spread;
  double least;
  double most;
  /// The run that would settle it.
  std::string remedy;
  /// False if no measurement has the kind of messages that it concerns.
  bool is_exercised;
  /// Added before the logarithm is taken, for a value that may well be 0.
  double offset = 0;

  /// To three digits, if `rounded`.
  Value value(double logarithm, bool rounded = false) const;
};

/// Another value for a key that has only a few.
struct Alternative {
  std::string key;
  Value value;
  /// What it must gain, in Objective::loss, to replace the scenario's value.
  double penalty;
  /// And what share of the loss, since a fit that the model limits gains from any more freedom.
  double penalty_share = 0;
};

/// Those that the measured libraries and memories depend on.
std::vector<FitParameter> fit_parameters_for(const Settings& cluster,
                                             const Measurements& measurements);
/// Empty for a key that is never fitted.
std::optional<FitParameter> fit_parameter_named(std::string_view key, const Settings& cluster);
std::vector<Alternative> alternatives_for(const Settings& cluster,
                                          const Measurements& measurements);

}  // namespace collsim::fit
