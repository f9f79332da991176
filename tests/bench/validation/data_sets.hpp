#pragma once

#include <filesystem>

#include "validate/comparison/prediction.hpp"

namespace collsim {

/// Measurements that a profile has not seen.
struct HeldOut {
  std::string name;
  Measurements measurements;
  /// The median error and the 90th percentile that the project aims at, if it does.
  std::string goal{};
};

struct DataSet {
  std::string name;     ///< of its profile and plot
  std::string cluster;  ///< a file in validate/clusters, without its ending
  std::string fitted_name;
  Measurements fitted;  ///< empty for a preset alone
  std::vector<HeldOut> held_out;
  bool has_plot_by_size = true;
};

std::vector<DataSet> data_sets_in(const std::filesystem::path& measurements);

/// Predicts by a latency and a bandwidth for each algorithm, fitted with calibration's own loss.
/// Empty if one of them is not among the fitted.
std::vector<Point> baseline(const Measurements& fitted, const Measurements& held_out);

/// These two return a table's rows, and draw a picture. They need the data sets' profiles.
std::string compare_congestion(const std::filesystem::path& measurements,
                               const std::filesystem::path& picture);
std::string compare_late_ranks(const std::filesystem::path& measurements,
                               const std::filesystem::path& picture, int workers);

/// Throws a RunError if gnuplot fails.
void run_gnuplot(const std::string& script);
/// Times and errors against size, by gnuplot.
void plot(const std::vector<Point>& points, const std::string& title,
          const std::filesystem::path& picture);

}  // namespace collsim
