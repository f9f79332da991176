#pragma once

#include <memory>

#include "algorithms/algorithm.hpp"
#include "common/job/timing.hpp"
#include "validate/comparison/prediction.hpp"

namespace collsim::fit {

/// The algorithms' cost formulas for a set of measurements. They take a thousandth of the
/// simulator's time, so they guide the search between its runs.
class Formulas {
 public:
  static constexpr int links_within_a_leaf = 2;

  /// The cluster's wiring must stay as it is here. Its rates and latencies may change.
  Formulas(const Settings& cluster, const Measurements& measurements);

  /// Lets each algorithm make its open choices for this cluster, and holds them from then on, which
  /// keeps the times smooth in the parameters.
  void choose(const Settings& cluster);
  std::vector<double> times_us(const Settings& cluster) const;
  /// A formula sends all that leaves a node along the longest path, whereas a ring mostly stays
  /// on one switch. This gives each measurement the share of that path's latency that it does pay.
  void shorten_paths(const std::vector<double>& shares);
  /// The most links between two ranks of any measurement.
  int longest_path() const;

 private:
  /// Measurements with the same nodes, ranks, memory and library.
  struct Layout {
    Layout(const Settings& cluster, const Measurement& first);

    const Measurement* example;
    std::unique_ptr<Group> group;
    int links = 0;   ///< from its first node to its last
    Rate link_rate;  ///< of payload
  };
  struct Case {
    std::size_t layout;
    Job job;
    Choice asked;
    bool has_overhead;
    Timing::Method timing;
    int calls;
    int grouped;
    int gpus_per_thread;
    Choice chosen{};
    double share_of_path = 1;
  };

  static double seconds_of(const Case& each, Problem problem, Time issue);
  /// Visits the cases in order.
  void for_each_problem(const Settings& cluster,
                        const std::function<void(std::size_t, const Problem&)>& visit) const;

  std::vector<Layout> layouts_;
  std::vector<Case> cases_;
};

}  // namespace collsim::fit
