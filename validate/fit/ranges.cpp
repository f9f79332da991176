#include "validate/fit/ranges.hpp"

#include <fmt/format.h>

#include <cmath>

#include "common/base/text.hpp"
#include "common/config/calibration.hpp"
#include "validate/fit/formulas.hpp"
#include "validate/logs/log.hpp"

namespace collsim {
namespace {

/// The standard deviations that hold 80% of a normal distribution.
constexpr double deviations_of_range = 1.2816;
/// A fit takes up some of its own runs' noise, and their misfits are not independent.
constexpr double optimism = 1.3;
/// What each doubling of the nodes beyond the fitted runs adds: more switches, other neighbours,
/// and a slower slowest link.
constexpr double drift_per_doubling = 0.05;
/// What a close fit cannot show: other hosts, another day, a job unlike the fitted ones. All three
/// figures were chosen on the runs of docs/validation.md.
constexpr double unseen = 0.15;

}  // namespace

bool Ranges::are_known(const Settings& profile) {
  return profile.given(keys::calibration_noise) && profile.given(keys::calibration_uncertainty);
}

std::string Ranges::text_of(const std::vector<fit::FitParameter>& parameters,
                            const std::vector<fit::Vector>& covariance) {
  std::vector<fit::Vector> lower(parameters.size());
  std::vector<std::string> rows;
  for (std::size_t row = 0; row < lower.size(); ++row) {
    rows.push_back(parameters[row].key->key);
    for (std::size_t column = 0; column <= row; ++column) {
      double rest = covariance[row][column];
      for (std::size_t at = 0; at < column; ++at) rest -= lower[row][at] * lower[column][at];
      constexpr double least_variance = 1e-12;
      lower[row].push_back(column == row ? std::sqrt(std::max(rest, least_variance))
                                         : rest / lower[column][column]);
      // Adding zero turns -0 into 0.
      rows.back() += fmt::format(" {}", (std::round(lower[row].back() * 1000) / 1000) + 0.0);
    }
  }
  return join(rows, "; ");
}

Ranges::Ranges(Settings profile) : profile_(std::move(profile)) {
  for (const std::string& row : split(profile_[keys::calibration_uncertainty], ';')) {
    const logs::Words words = logs::words_of(row);
    const auto parameter =
        words.empty() ? std::nullopt : fit::fit_parameter_named(words[0], profile_);
    fit::Vector& numbers = cholesky_.emplace_back();
    for (std::size_t at = 1; at < words.size(); ++at) {
      if (const auto number = logs::number_in(words[at])) numbers.push_back(*number);
    }
    if (!parameter || numbers.size() != cholesky_.size()) {
      profile_.refuse(keys::calibration_uncertainty,
                      fmt::format("row {} is not as `collsim calibrate` wrote it; calibrate again, "
                                  "or remove the key",
                                  cholesky_.size()));
    }
    parameters_.push_back(*parameter);
  }
}

std::vector<double> Ranges::factors(const Measurements& runs) const {
  fit::Formulas formulas(profile_, runs);
  formulas.choose(profile_);
  const auto times_with = [&](const fit::FitParameter& parameter, double logarithm) {
    Settings changed = profile_;
    changed.set(parameter.key->key, {parameter.value(logarithm), {}});
    return formulas.times_us(changed);
  };
  // For each run, the change of its time's logarithm along each independent direction of doubt.
  std::vector<fit::Vector> changes(runs.size(), fit::Vector(parameters_.size()));
  for (std::size_t row = 0; row < parameters_.size(); ++row) {
    constexpr double step = 0.02;
    const fit::FitParameter& parameter = parameters_[row];
    const fit::Vector here = times_with(parameter, parameter.centre);
    const fit::Vector there = times_with(parameter, parameter.centre + step);
    for (std::size_t run = 0; run < runs.size(); ++run) {
      const double slope = here[run] > 0 ? std::log(there[run] / here[run]) / step : 0;
      for (std::size_t at = 0; at <= row; ++at) changes[run][at] += slope * cholesky_[row][at];
    }
  }
  const double noise = std::log1p(profile_[keys::calibration_noise]);
  const auto fitted_nodes = static_cast<double>(profile_[keys::calibration_max_nodes]);
  std::vector<double> factors;
  factors.reserve(runs.size());
  for (std::size_t run = 0; run < runs.size(); ++run) {
    double of_fit = 0;
    for (const double change : changes[run]) of_fit = std::hypot(of_fit, change);
    const double doublings = std::max(0.0, std::log2(runs[run].nodes / fitted_nodes));
    const double as_fitted = optimism * std::hypot(noise, deviations_of_range * of_fit);
    factors.push_back(std::exp(std::hypot(as_fitted, drift_per_doubling * doublings, unseen)));
  }
  return factors;
}

void Ranges::add_to(std::vector<Point>& points) const {
  Measurements runs;
  for (const Point& point : points) runs.push_back(point.measured);
  const std::vector<double> all = factors(runs);
  for (std::size_t i = 0; i < points.size(); ++i) points[i].range = all[i];
}

}  // namespace collsim
