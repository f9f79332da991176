#pragma once

#include "validate/health/examined_run.hpp"

namespace collsim::health {

struct Observation {
  /// A doubt keeps the logs from showing health.
  enum class Weight : std::uint8_t { fault, doubt, remark };

  Weight weight;
  /// Of those with one weight and topic, only the one with the least `rank` is told.
  std::string topic;
  std::string text;
  /// A few words for the verdict.
  std::string headline{};
  double rank = 0;
  /// Whether it holds only if the scenario describes the cluster.
  bool rests_on_scenario = false;
  /// The file and line, unless the text has them.
  std::string source{};
};
using Observations = std::vector<Observation>;

/// What the scenario says that a cluster has.
struct Yardstick {
  explicit Yardstick(const Settings& described);

  const Settings* cluster;
  bool is_fitted;
  double nic_gigabytes = 0;  ///< in a second
  Racks racks;               ///< where the scenario's fabric names its hosts
};

/// What a run's log says outright, with its file and line. It comes before `observe_speed`.
void observe_log(const Yardstick& yardstick, ExaminedRun& run, Observations& observations);
/// Its times against their predictions, and against each other.
void observe_speed(const Yardstick& yardstick, ExaminedRun& run, Observations& observations);

/// The run's signs that would explain a low speed, as "line 13 says that ...". Empty for none.
std::string stated_causes(const Yardstick& yardstick, const ExaminedRun& run);
/// Whether the run's GPUs are of another generation or maker than the scenario's.
bool has_other_gpus(const Yardstick& yardstick, const BenchmarkRun& run);

}  // namespace collsim::health
