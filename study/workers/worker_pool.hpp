#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/base/units.hpp"
#include "common/error.hpp"
#include "sim/shortcuts/first_estimate.hpp"

namespace collsim {

struct WorkerResult {
  bool succeeded = false;
  /// What the task returned, or else why it failed.
  std::string text;
};

/// What one worker may use.
struct Limits {
  /// The reasons that are given for a task that passes a limit.
  std::string time_reason() const;
  std::string memory_reason() const;

  std::optional<Time> processor_time{};
  std::optional<Bytes> memory{};
};

struct RunningTask {
  std::size_t task = 0;
  Time simulated;
  double share_done = 0;
  std::optional<FirstEstimate> first_estimate;
};

/// A signal asked the program to stop. No worker is left.
class Interrupted : public RunError {
 public:
  explicit Interrupted(int number) : RunError("interrupted"), signal(number) {}
  int signal;
};

/// Tasks that each run in a process of their own. One that throws, crashes or passes a limit does
/// not affect the others.
struct WorkerPool {
  /// Starts them in order, and returns when all have finished.
  void run(int at_once, const Limits& limits) const;

  std::size_t count = 0;
  std::function<std::string(std::size_t)> task;
  std::function<void(std::size_t, const WorkerResult&)> finished;
  /// If set, it is called a few times a second.
  std::function<void(const std::vector<RunningTask>&)> watch{};
};

/// Runs tasks 0 to count - 1 in a WorkerPool, and reports them in that order.
void run_in_workers(std::size_t count, int at_once,
                    const std::function<std::string(std::size_t)>& task,
                    const std::function<void(std::size_t, const WorkerResult&)>& report);

/// For a worker that starts one of its own, which inherits the limit on memory but not on time.
Limits limits_left_to_this_worker();

/// Under a batch system the process may use fewer cores than the machine has.
int usable_core_count();

}  // namespace collsim
