#pragma once

#include "common/results/json.hpp"
#include "common/scenario.hpp"
#include "study/sweeps/overview.hpp"
#include "study/workers/worker_pool.hpp"

namespace collsim {

/// One of `count` parts of a sweep, which take about equally long.
struct Shard {
  int index = 0;
  int count = 1;
};

/// Holds finished rows by their number. It need not keep their points, which `Sweep::fetch` adds.
class RowStore {
 public:
  RowStore() = default;
  RowStore(const RowStore&) = delete;
  RowStore& operator=(const RowStore&) = delete;
  virtual ~RowStore() = default;

  /// Whether the row needs no further try under these limits.
  virtual bool is_settled(std::size_t row, const Limits& limits) = 0;
  /// `encoded` is from `encode_result`, and has no point yet.
  virtual void put(std::size_t row, SweptValues point, const std::string& encoded) = 0;
  virtual Result get(std::size_t row) = 0;
};

struct Progress {
  std::size_t rows_done = 0;  ///< those found in the store included
  std::size_t rows = 0;
  /// Of the work that this run has to do, by estimate.
  double share_done = 0;
  /// How far the clock of the running row has come, if there is only one.
  std::optional<Time> simulated{};
  /// Of the first row that had to start again at length.
  std::optional<FirstEstimate> first_estimate{};
};

struct RunOptions {
  int workers = 1;
  Limits limits{};
  Shard shard{};
  bool explain = false;
  std::string timeline_file{};
  std::size_t timeline_row = 0;
  /// Without one, rows are kept only until they have been reported.
  RowStore* store = nullptr;
  std::function<void(const Progress&)> progress{};
};

/// All the rows of a scenario: by point, then algorithm, size and repeat.
class Sweep {
 public:
  /// Checks every point, so that bad input is refused before anything runs. A point whose values
  /// conflict gets inapplicable rows, unless all do.
  explicit Sweep(Scenario scenario);

  const Scenario& scenario() const { return scenario_; }
  const std::vector<std::string>& warnings() const { return warnings_; }
  const Overview& overview() const { return overview_; }
  std::size_t row_count() const { return first_rows_.back(); }
  /// A guess at how long this many workers need, which may be off by several times.
  double estimated_hours(int workers) const;
  /// The shard of each row, if there are `count` shards.
  std::vector<int> shards_of_rows(int count) const;
  /// The stored row, with its point.
  Result fetch(RowStore& store, std::size_t row) const;

  /// Simulates the shard's rows in worker processes, the longest first, and reports them in order.
  void run(const RunOptions& options, const std::function<void(const Result&)>& report) const;

 private:
  using RowNumbers = std::vector<std::uint32_t>;
  /// The rows of a list's jobs come out of one simulation.
  struct Company {
    /// How far back the first row of that simulation lies.
    std::uint32_t after_first = 0;
    std::uint16_t job = 0;
    bool has_packets = false;
  };

  /// Returns how many points it has added: those that differ only in `job.name` go together.
  std::size_t add_points(std::size_t first);
  /// Returns false, and adds nothing, if they cannot go together.
  bool add_other_jobs(const Experiment& experiment, const Axis& names);
  void add_rows_of(const Experiment& experiment);
  std::size_t point_of(std::size_t row) const;
  Trial trial_of(std::size_t row, const Settings& point) const;
  RowNumbers rows_of(Shard shard) const;
  static RowNumbers left_to_do(RowNumbers rows, RowStore& store, const RunOptions& options);
  double estimate_us_of(const RowNumbers& rows) const;
  void sort_longest_first(RowNumbers& rows) const;
  /// Lists the rows that each simulation gives.
  std::vector<RowNumbers> simulations_for(const RowNumbers& rows, const RunOptions& options) const;
  /// Their encoded results, each ended by a zero byte.
  std::string simulate_rows(const RowNumbers& rows, const RunOptions& options) const;
  Row failed_row(std::size_t row, const std::string& reason) const;

  Scenario scenario_;
  /// The first row of each point, and then the number of rows. Points differ in their rows if
  /// `repeats` is swept.
  RowNumbers first_rows_{0};
  /// A guess at each row's processor time, in microseconds.
  std::vector<float> estimates_us_;
  /// By row. Empty unless the last axis is `job.name`.
  std::vector<Company> companies_;
  std::vector<std::string> warnings_;
  Overview overview_;
  /// Keeps the files that the points have read, so that no point or worker reads one again.
  std::vector<std::shared_ptr<const void>> files_;
};

}  // namespace collsim
