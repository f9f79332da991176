#pragma once

#include "validate/health/health.hpp"
#include "validate/health/parts.hpp"

namespace collsim::health {

// A preset misses a healthy cluster's latency by more than its bandwidth.
inline constexpr double least_healthy_share = 0.7;
inline constexpr double most_healthy_delay = 2;
inline constexpr Bytes small_up_to{4096};
inline constexpr Bytes large_from{std::int64_t{1} << 20};

/// The share of the predicted speed that was reached.
inline double share_of(const Point& point) {
  return point.predicted_us / point.measured.time_us;
}
inline double speed_of(const Point& point) {
  return bus_bandwidth(point.measured, point.measured.time_us);
}

/// Whether a size is so little below another that their speeds can be compared.
inline bool is_nearly(Bytes smaller, Bytes larger) {
  return smaller.real() >= 0.9 * larger.real();
}

/// One of the two times in a row.
struct Reading {
  const Point* point = nullptr;
  bool is_in_place = false;

  double time_us() const {
    return is_in_place ? point->measured.in_place_us : point->measured.time_us;
  }
  double speed() const { return bus_bandwidth(point->measured, time_us()); }
  /// Such as "1GiB in place".
  std::string where() const;
};

/// One pass of a run over its sizes, and what the health check makes of it.
struct ExaminedRun {
  std::shared_ptr<const BenchmarkRun> run;
  std::vector<const Point*> points{};  ///< by size; none if it failed early
  /// The job and how it lies on a host. Runs of one family differ in their nodes and sizes.
  std::string family{};
  /// The same, with those too. Runs of one test should be equally fast at each size.
  std::string test{};

  /// Where it is slow; failing that, its largest size that other runs have too, or its last.
  Reading telling{};
  double usual_speed = 0;  ///< there, of the sound runs of its test, if there are others
  bool is_behind_peers = false;
  bool is_below_prediction = false;
  bool has_dip = false;
  bool is_slow_in_place = false;
  double delay = 0;  ///< at small sizes, over the prediction; 0 unless that is too much
  bool shows_bandwidth = false;
  /// Whether all this is the fault of its own hosts rather than of the whole cluster.
  bool stands_out = false;
  /// What its log states to be wrong, and on which hosts, if not on all.
  std::string stated_fault{};
  Names stated_hosts{};
  /// It failed, and the only hosts that its log names are those that lost a peer.
  bool has_only_witnesses = false;

  const Measurement& last() const { return points.back()->measured; }
  /// Null unless the run reached a size that says something of the bandwidth, and its own end.
  const Point* large() const {
    return !points.empty() && !run->failure && last().size >= large_from ? points.back() : nullptr;
  }
  /// At this size or nearly.
  std::optional<Reading> reading_at(Bytes size, bool is_in_place) const;
  bool has_wrong_results() const;
  bool is_broken() const { return run->failure || has_wrong_results(); }
  bool is_slow() const {
    return is_behind_peers || is_below_prediction || has_dip || is_slow_in_place || delay > 0 ||
           !stated_fault.empty();
  }
};

/// Rows without a run of their own are gathered by their file and job. A size that comes again
/// belongs to a further run.
std::vector<ExaminedRun> gather_runs(std::span<const Point> points, const BenchmarkRuns& runs);

/// The runs that have the same text in `key`, where that is not empty.
std::map<std::string, std::vector<ExaminedRun*>> runs_by(std::string ExaminedRun::* key,
                                                         std::vector<ExaminedRun>& runs);

/// Such as "allreduce by nccl between nodes".
std::string subject_of(const Measurement& measurement);
/// Such as "about half (53%)", or "85%".
std::string in_words(double share);
/// Such as "1GiB", or "15.98GiB" for a size that was rounded to the ranks.
std::string short_size(Bytes size);

}  // namespace collsim::health
