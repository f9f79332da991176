#pragma once

#include "validate/comparison/prediction.hpp"

namespace collsim {

struct Suspect {
  /// One host; or several that the logs cannot tell apart, or that share the part at fault.
  std::vector<std::string> hosts;
  /// Such as "node3", "rack r2" or "the rail of NIC mlx5_3".
  std::string name;
  std::string reason;
};

/// How one run went.
struct RunResult {
  std::shared_ptr<const BenchmarkRun> run;
  /// Runs of the same test can be compared. Empty for one without a row.
  std::string test{};
  /// "ok", "slow", "failed", "wrong", or "unchecked" where no row has a prediction.
  std::string status{};
  /// Where it is slow, or else at the largest size that it can be compared at.
  std::optional<Point> point{};
  bool is_in_place = false;  ///< the point's time
  /// Its speed over that of the sound runs of its test.
  double share_of_usual = 1;
};

struct Health {
  bool is_healthy = true;
  /// False where the logs could not have shown a fault.
  bool is_conclusive = true;
  std::string verdict;
  std::vector<Suspect> suspects;  ///< worst first
  /// Sentences, faults first: what was seen, and what causes that.
  std::vector<std::string> findings;
  std::vector<RunResult> runs;
};

/// Judges each run against its prediction, against the like runs on other hosts, and by what its
/// log says. `runs` adds those that have no point.
Health judge_health(const Settings& cluster, std::span<const Point> points,
                    const BenchmarkRuns& runs = {});

/// In GB/s, as nccl-tests counts it.
double bus_bandwidth(const Measurement& measurement, double time_us);

}  // namespace collsim
