#pragma once

#include "validate/fit/fit_parameters.hpp"
#include "validate/fit/least_squares.hpp"

namespace collsim {

/// The range around a calibrated prediction that should hold 80% of real runs.
class Ranges {
 public:
  /// Whether the scenario is a profile that records its uncertainty.
  static bool are_known(const Settings& profile);
  /// The value of calibration.uncertainty.
  static std::string text_of(const std::vector<fit::FitParameter>& parameters,
                             const std::vector<fit::Vector>& covariance);

  /// Throws an InputError for a record that cannot be read.
  explicit Ranges(Settings profile);

  /// For each, the factor by which its range reaches below and above the prediction. The simulator
  /// must be able to run them.
  std::vector<double> factors(const Measurements& runs) const;
  /// Sets each point's `range`.
  void add_to(std::vector<Point>& points) const;

 private:
  Settings profile_;
  std::vector<fit::FitParameter> parameters_;
  std::vector<fit::Vector> cholesky_;  ///< by rows, up to the diagonal
};

}  // namespace collsim
