#pragma once

#include <memory>

#include "common/config/settings.hpp"

namespace collsim {

/// When the ranks of a real job entered a collective, step by step.
struct MeasuredArrivals {
  struct Step {
    std::int64_t number = 0;
    /// After the step's first arrival. The file's ranks are renumbered from 0, in rising order.
    std::vector<Time> delays;
  };

  /// Null without job.arrival.file. Throws an InputError for a file that is wrong.
  static std::shared_ptr<const MeasuredArrivals> named_in(const Settings& settings);
  /// Indices into `steps`: all, or that of job.arrival.step.
  std::vector<std::size_t> chosen_steps(const Settings& settings) const;

  int ranks = 0;
  std::vector<Step> steps;
  std::vector<std::string> warnings;
};

}  // namespace collsim
