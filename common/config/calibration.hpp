#pragma once

#include "common/config/settings.hpp"

/// What a calibrated profile records of its own making. No simulation reads these; `validate` tells
/// from them when it extrapolates, and adds the benchmark's own overhead.
namespace collsim::keys {
extern const Key<std::string> calibration_sources;
extern const Key<std::string> calibration_jobs;
extern const Key<std::int64_t> calibration_points;
extern const Key<std::int64_t> calibration_max_nodes;
extern const Key<Bytes> calibration_min_size;
extern const Key<Bytes> calibration_max_size;
extern const Key<double> calibration_median_error;
extern const Key<double> calibration_p90_error;
extern const Key<double> calibration_noise;
extern const Key<std::string> calibration_uncertainty;
extern const Key<Time> calibration_timing_overhead;
}  // namespace collsim::keys
