#pragma once

#include "study/layouts/layout_search.hpp"
#include "study/sweeps/sweep.hpp"

namespace collsim {

/// A simulated layout under one algorithm.
struct RankedLayout {
  /// Of a field, over the repeats.
  double mean(Row::Real Row::* field) const;
  double time_us() const { return mean(&Row::time_us); }
  /// Of the fastest repeat and the slowest.
  std::pair<double, double> range_us() const;
  /// Whether it has kept its doubt only because settling that is costly.
  bool is_doubtful() const;
  /// The least limit at which any repeat would lose doubt.
  std::int64_t messages_to_settle() const;
  const Row& first_row() const { return repeats.front().row; }
  /// The repeat whose time is nearest to the mean.
  const Row& typical_row() const;

  std::vector<Result> repeats;
  /// Why a further run gave no time, so that the earlier ones stand.
  std::string setback{};
};

struct LayoutRanking {
  /// Those that are doubtful, and are the first or may be faster than that, in their order.
  std::vector<const RankedLayout*> unsettled() const;
  /// How many layouts are not simulated, although their estimates beat the first.
  std::size_t promising() const;

  /// With a point for each layout that was simulated, and the highest limit and repeats that any
  /// had.
  Scenario scenario;
  /// The fastest first.
  std::vector<RankedLayout> ranked{};
  /// In the search's order, and then those whose simulation gave no time.
  std::vector<CandidateLayout> excluded{};
};

/// Runs a sweep, and returns its rows.
using SweepRun = std::function<std::vector<Result>(const Sweep&)>;

/// Simulates the `top` candidates, and goes on while another may be the fastest, within limits.
LayoutRanking rank_layouts(const LayoutSearch& search, std::size_t top, const SweepRun& run);

}  // namespace collsim
