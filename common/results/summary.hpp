#pragma once

#include "common/results/explanation.hpp"
#include "common/scenario.hpp"

namespace collsim {

/// The repeats of one point, algorithm and size. An aborted repeat counts as slower than any other,
/// so a figure that falls on one has no value. Failed repeats say nothing, and are left out.
struct Summary {
  /// The repeat nearest to the median, or if there is no median, one that says why.
  Result typical;
  std::int64_t repeats = 0, ok = 0, aborted = 0, failed = 0;
  Row::Real median_us{}, p99_us{}, min_us{}, max_us{};
  /// Holds the true median with at least 95% confidence. It needs six repeats.
  Row::Real ci_low_us{}, ci_high_us{};
  /// At the median time.
  Row::Real algbw{}, busbw{};
};

/// Takes repeats one by one.
class Repeats {
 public:
  void add(const Result& result);
  bool empty() const { return counts_.repeats == 0; }
  /// Needs a repeat, and starts afresh.
  Summary take();

 private:
  Summary counts_;
  std::vector<double> times_;
  /// The first few that are ok, and the first that is not.
  std::vector<Result> examples_;
  std::optional<Result> setback_;
};

bool has_repeats(const Scenario& scenario);
bool is_last_repeat(const Scenario& scenario, const Row& row);

/// Named values, in output order, for CSV and JSON.
using Cells = std::vector<std::pair<std::string, std::optional<Value>>>;
/// The name of a swept key's plain number, such as fabric.bandwidth_bps. Empty if the key's own
/// value is one.
std::string number_field_of(const std::string& key);
/// The swept sizes, rates and times as plain numbers.
Cells numbers_of(const Row& row);
Cells cells_of(const Row& row);
Cells cells_of(const Summary& summary);
/// All but the links. Without an explanation, the values are empty.
Cells cells_of(const std::optional<Explanation>& explanation);

}  // namespace collsim
