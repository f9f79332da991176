#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/job/job.hpp"
#include "validate/logs/benchmark_run.hpp"

namespace collsim {

/// Values of scenario keys that say how a run was made: under what lateness, load, loss and faults,
/// how it was timed, and with what library.
using Conditions = std::map<std::string, Value>;

/// Which rank's time a benchmark reports.
enum class Statistic : std::uint8_t { max, mean, first };
inline const std::vector<std::string> statistic_names{"max", "mean", "first"};

/// One timed size of one benchmark run.
struct Measurement {
  Collective collective = Collective::allreduce;
  std::string algorithm{};
  /// What really ran, where the source says so and `algorithm` leaves a choice.
  std::string selected{};
  int nodes = 0;
  int ranks = 0;
  Bytes size{};  ///< the whole vector
  double time_us = 0;
  Statistic statistic = Statistic::max;
  std::string memory{};    ///< "host", "cuda", or empty where the source does not say
  std::int64_t wrong = 0;  ///< elements that the benchmark's own check rejected
  std::string source{};    ///< the file
  Conditions conditions{};
  /// Otherwise it is from a benchmark, whose ranks start together.
  bool is_from_table = false;
  /// Calls in one group, which NCCL runs as one. The time is still that of a call.
  int grouped = 1;
  /// Like jobs that ran on each of its hosts at once, as with NCCL_TESTS_SPLIT.
  int jobs_per_host = 1;
  int line = 0;
  /// Null where the source says nothing of its runs.
  std::shared_ptr<const BenchmarkRun> run{};
  /// Where the benchmark timed the call in place as well; otherwise 0.
  double in_place_us = 0;

  int ranks_per_node() const { return (ranks + nodes - 1) / nodes; }
  bool is_nccl() const { return algorithm.starts_with("nccl"); }
  std::string file_and_line() const { return source + ":" + std::to_string(line); }
  /// Such as "allreduce by nccl".
  std::string job() const { return std::string(name_of(collective)) + " by " + algorithm; }
  /// All that it was measured under. Repeats have the same.
  std::string setting() const {
    return job() + " " + selected + " " + std::to_string(nodes) + " " + std::to_string(ranks) +
           " " + std::to_string(size.count) + " " + statistic_name() + " " + memory +
           conditions_text() + (grouped > 1 ? " in groups of " + std::to_string(grouped) : "") +
           (jobs_per_host > 1 ? ", " + std::to_string(jobs_per_host) + " at once" : "");
  }
  const std::string& statistic_name() const { return statistic_names[static_cast<int>(statistic)]; }
  /// Such as " job.arrival.skew=100us", with a space before each.
  std::string conditions_text() const {
    std::string text;
    for (const auto& [key, value] : conditions) text += " " + key + "=" + to_text(value);
    return text;
  }
};

using Measurements = std::vector<Measurement>;

/// What the user supplies for logs that do not state it.
struct LogHints {
  std::optional<Collective> collective{};
  std::optional<std::string> algorithm{};
  std::optional<int> nodes{};
  std::optional<int> ranks{};
};

/// All that some logs hold.
struct Campaign {
  Measurements measurements;
  /// Also those that failed before their first row.
  BenchmarkRuns runs;
  std::vector<std::string> warnings;
  bool has_folder = false;
};

/// Reads measurement tables and the logs of nccl-tests, rccl-tests, OSU and Intel MPI Benchmarks,
/// and folders of them. Throws an InputError for a named file that is none of these.
Campaign read_campaign(const std::vector<std::string>& paths, const LogHints& hints);
/// For uses that need times alone. A failed run is a warning, or without any time an InputError.
Measurements read_measurements(const std::vector<std::string>& paths, const LogHints& hints,
                               std::vector<std::string>& warnings);

}  // namespace collsim
