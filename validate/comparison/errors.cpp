#include "validate/comparison/errors.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/base/quantity_text.hpp"
#include "common/base/text.hpp"
#include "common/config/calibration.hpp"
#include "validate/logs/conditions.hpp"

namespace collsim {

double percentile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  const double place = share * static_cast<double>(values.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  return std::lerp(values[below], values[std::min(below + 1, values.size() - 1)],
                   place - std::floor(place));
}

Errors::Errors(std::span<const Point> points) {
  std::vector<double> errors;
  for (const Point& point : points) errors.push_back(std::abs(point.error()));
  median = percentile(errors, 0.5);
  p90 = percentile(errors, 0.9);
}

Coverage::Coverage(std::span<const Point> points)
    : share(static_cast<double>(std::ranges::count_if(points, &Point::is_in_range)) /
            static_cast<double>(points.size())) {
  std::vector<double> widths;
  for (const Point& point : points) widths.push_back(point.range - 1);
  width = percentile(widths, 0.5);
}

Winners::Winners(std::span<const Point> points) {
  using Case = std::tuple<Collective, int, int, Bytes, std::string>;
  std::map<Case, std::map<std::string, std::vector<const Point*>>> cases;
  for (const Point& point : points) {
    const Measurement& run = point.measured;
    cases[{run.collective, run.nodes, run.ranks, run.size, run.memory + what_ifs_of(run)}]
         [run.algorithm]
             .push_back(&point);
  }
  for (const auto& [measured_case, algorithms] : cases) {
    std::vector<std::pair<double, double>> times;  // predicted, then measured
    for (const auto& [algorithm, repeats] : algorithms) {
      std::vector<double> measured;
      for (const Point* point : repeats) measured.push_back(point->measured.time_us);
      times.emplace_back(repeats.front()->predicted_us, percentile(measured, 0.5));
    }
    std::ranges::stable_sort(times, {}, &std::pair<double, double>::first);
    for (std::size_t rival = 1; rival < times.size(); ++rival) {
      for (std::size_t favourite = 0; favourite < rival; ++favourite) {
        const double loss = (times[favourite].second / times[rival].second) - 1;
        ++pairs;
        right += loss <= 0 ? 1 : 0;
        worst_loss = std::max(worst_loss, loss);
      }
    }
  }
}

std::string percent(double share) {
  return fmt::format("{:.{}f}%", 100 * share, std::abs(share) < 0.0995 ? 1 : 0);
}

std::vector<std::string> extrapolation(const Settings& cluster, const Measurement& measurement) {
  std::vector<std::string> reasons;
  const auto nodes = cluster.find(keys::calibration_max_nodes);
  if (nodes && measurement.nodes > *nodes)
    reasons.push_back(fmt::format("more nodes than {}", *nodes));
  const auto least = cluster.find(keys::calibration_min_size);
  if (least && has_size(measurement.collective) && measurement.size < *least)
    reasons.push_back("sizes below " + to_text(*least));
  const auto most = cluster.find(keys::calibration_max_size);
  if (most && measurement.size > *most) reasons.push_back("sizes above " + to_text(*most));
  const auto jobs = cluster.find(keys::calibration_jobs);
  if (jobs && std::ranges::count(split(*jobs, ';'), measurement.job()) == 0)
    reasons.push_back(measurement.job());
  return reasons;
}

}  // namespace collsim
