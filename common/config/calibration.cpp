#include "common/config/calibration.hpp"

namespace collsim::keys {
namespace {

Declaration record(const std::string& name, Kind kind, const std::string& help) {
  return {.key = "calibration." + name,
          .kind = kind,
          .help = help + " `collsim calibrate` writes it.",
          .when_absent = "not calibrated"};
}

}  // namespace

const Key<std::string> calibration_sources{
    record("sources", Kind::text, "The files that a profile was fitted to.")};
const Key<std::string> calibration_jobs{
    record("jobs", Kind::text, "Their collectives and algorithms.")};
const Key<std::int64_t> calibration_points{
    record("points", Kind::integer, "The number of measurements.")};
const Key<std::int64_t> calibration_max_nodes{
    record("max_nodes", Kind::integer, "The nodes of the largest run.")};
const Key<Bytes> calibration_min_size{
    record("min_size", Kind::size, "The smallest size measured.")};
const Key<Bytes> calibration_max_size{record("max_size", Kind::size, "The largest size measured.")};
const Key<double> calibration_median_error{
    record("median_error", Kind::share, "The median error on those measurements.")};
const Key<double> calibration_p90_error{
    record("p90_error", Kind::share, "Their error at the 90th percentile.")};
const Key<double> calibration_noise{record(
    "noise", Kind::share, "The error that 80% of those measurements keep within, either way.")};
const Key<std::string> calibration_uncertainty{
    record("uncertainty", Kind::text,
           "Each fitted key with its row of the Cholesky factor of their logarithms' covariance.")};
const Key<Time> calibration_timing_overhead{
    {.key = "calibration.timing_overhead",
     .kind = Kind::time,
     .help = "What an MPI benchmark's barrier and clock add to each collective that it times. Only "
             "`validate` adds it.",
     .fallback = "0",
     .max = "10s"}};

}  // namespace collsim::keys
