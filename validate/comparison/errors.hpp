#pragma once

#include "validate/comparison/prediction.hpp"

namespace collsim {

/// Interpolates between the two nearest values. Needs at least one.
double percentile(std::vector<double> values, double share);

/// Of |predicted / measured - 1|.
struct Errors {
  explicit Errors(std::span<const Point> points);

  double median = 0;
  double p90 = 0;
};

/// Of points that have ranges.
struct Coverage {
  explicit Coverage(std::span<const Point> points);

  double share = 0;  ///< of the measurements that lie in theirs
  /// How far the median range reaches above its prediction, as a share.
  double width = 0;
};

/// Over every two algorithms that were measured on the same job: whether the one that is predicted
/// to be faster was.
struct Winners {
  explicit Winners(std::span<const Point> points);

  int pairs = 0;
  int right = 0;
  /// The most time that following a wrong prediction would have lost, as a share.
  double worst_loss = 0;
};

/// Such as "12%", or "4.3%" below ten.
std::string percent(double share);

/// Why the prediction goes beyond what the profile was fitted to. Empty if it does not, or if the
/// scenario is no profile.
std::vector<std::string> extrapolation(const Settings& cluster, const Measurement& measurement);

}  // namespace collsim
