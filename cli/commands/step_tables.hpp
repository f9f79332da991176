#pragma once

#include <filesystem>

#include "cli/program/command.hpp"
#include "validate/steps/step_calibration.hpp"

// `validate` and `calibrate` for tables of training steps.
namespace collsim {

bool names_step_table(const Arguments& arguments);

/// Returns the exit status.
int validate_step_tables(const Arguments& arguments, std::optional<double> tolerance,
                         const std::optional<std::string>& folder);

/// The errors on the fitted steps.
struct FitErrors {
  std::size_t points = 0;
  double median_before = 0, median = 0, p90 = 0;
};

/// Writes the profile.
std::pair<Calibration, FitErrors> calibrate_on_step_tables(
    const Arguments& arguments, const std::function<std::filesystem::path()>& profile_file);

}  // namespace collsim
