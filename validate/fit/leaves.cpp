// Oversubscription shows as a step in the time of large messages, where a job outgrows its leaf.
// The cost formulas do not see it, so the simulator tries each wiring on the largest sizes.

#include "validate/fit/leaves.hpp"

#include <cmath>
#include <set>

#include "topologies/builders/two_tier.hpp"
#include "validate/comparison/errors.hpp"

namespace collsim::fit {
namespace {

bool is_left_open(const Settings& cluster, const Declaration& key) {
  return !cluster.given(key) && cluster.unmet_condition(key) == nullptr;
}

/// The indices of the largest size of each job and layout across nodes.
std::vector<std::size_t> largest_sizes(const Measurements& measurements) {
  constexpr Bytes large{1 << 20};
  std::map<std::tuple<std::string, int, int>, std::size_t> largest;
  for (std::size_t i = 0; i < measurements.size(); ++i) {
    const Measurement& run = measurements[i];
    if (run.nodes == 1 || run.size < large) continue;
    std::size_t& kept = largest.try_emplace({run.job(), run.nodes, run.ranks}, i).first->second;
    if (run.size > measurements[kept].size) kept = i;
  }
  std::vector<std::size_t> indices;
  indices.reserve(largest.size());
  for (const auto& [layout, index] : largest) indices.push_back(index);
  return indices;
}

/// The mean misfit of the times' logarithms, less what a faster or slower NIC would explain.
double misfit_of_shape(const Measurements& probes, const std::vector<Prediction>& predictions) {
  std::vector<double> ratios;
  for (std::size_t i = 0; i < probes.size(); ++i) {
    const std::optional<double> time_us = predictions[i].time_us;
    if (!time_us) return INFINITY;
    ratios.push_back(std::log(*time_us / probes[i].time_us));
  }
  const double common = percentile(ratios, 0.5);
  double sum = 0;
  for (const double ratio : ratios) sum += std::abs(ratio - common);
  return sum / static_cast<double>(ratios.size());
}

struct Leaves {
  std::int64_t hosts;
  double ratio;
  double misfit = INFINITY;
};

}  // namespace

bool leaves_are_open(const Settings& cluster) {
  return is_left_open(cluster, keys::hosts_per_leaf) ||
         is_left_open(cluster, keys::oversubscription);
}

std::vector<Finding> likely_leaves(const Settings& cluster, const Measurements& measurements,
                                   const std::vector<Prediction>& fitted, int workers) {
  Measurements probes;
  std::vector<Prediction> as_fitted;
  std::set<std::int64_t> node_counts;
  for (const std::size_t index : largest_sizes(measurements)) {
    probes.push_back(measurements[index]);
    as_fitted.push_back(fitted[index]);
    node_counts.insert(measurements[index].nodes);
  }
  constexpr double within_noise = 0.04;
  if (node_counts.size() < 2 || misfit_of_shape(probes, as_fitted) < within_noise) return {};

  const bool size_is_open = is_left_open(cluster, keys::hosts_per_leaf);
  const bool ratio_is_open = is_left_open(cluster, keys::oversubscription);
  Leaves best{cluster[keys::hosts_per_leaf], cluster[keys::oversubscription]};
  const auto consider = [&](Leaves leaves) {
    Settings wired = cluster;
    wired.set(keys::hosts_per_leaf.key, {leaves.hosts, {}});
    wired.set(keys::oversubscription.key, {leaves.ratio, {}});
    leaves.misfit = misfit_of_shape(probes, Predictor{workers}(wired, probes));
    if (leaves.misfit < best.misfit) best = leaves;
  };
  // A leaf holds at least the smallest job, or its uplinks would pass for slow NICs.
  node_counts.erase(*node_counts.rbegin());
  constexpr std::int64_t most_hosts = 1024;
  std::erase_if(node_counts, [](std::int64_t nodes) { return nodes > most_hosts; });
  const std::vector<double> ratios =
      ratio_is_open ? std::vector{2.0, 4.0, 8.0} : std::vector{best.ratio};
  for (const std::int64_t hosts : size_is_open ? node_counts : std::set{best.hosts}) {
    for (const double ratio : ratios) consider({hosts, ratio});
  }
  if (ratio_is_open) {
    const Leaves rough = best;
    for (const double factor : {0.75, 1.25, 1.5}) consider({rough.hosts, rough.ratio * factor});
  }
  constexpr double clearly_closer = 0.6;
  if (best.misfit > misfit_of_shape(probes, as_fitted) * clearly_closer) return {};
  std::vector<Finding> findings;
  if (size_is_open) {
    findings.push_back({keys::hosts_per_leaf.key, best.hosts,
                        "the largest measured job that is not slowed by uplinks"});
  }
  if (ratio_is_open) {
    findings.push_back({keys::oversubscription.key, best.ratio, "fits the larger jobs best"});
  }
  return findings;
}

}  // namespace collsim::fit
