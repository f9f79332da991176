#pragma once

#include "common/config/settings.hpp"

namespace collsim {

/// How a benchmark makes the calls that it times.
struct Timing {
  /// In the order of job.timing's options.
  enum class Method : std::uint8_t { single, blocking, queued, graph };

  Timing() = default;
  explicit Timing(const Settings& settings);

  /// Whether a rank queues its kernels, and waits only for the last.
  bool waits_once() const { return method == Method::queued || method == Method::graph; }

  Method method = Method::single;
  /// That follow each other from one common start.
  int calls = 1;
  /// The least time between two of a rank's kernels.
  Time issue;
  /// Whether the interval between the first calls holds for the rest.
  bool is_steady = true;
};

/// Without packets, other tenants, faults or lateness, every call takes the same time.
bool calls_are_alike(const Settings& settings);

/// For what makes only single calls, and names itself in the refusal.
void require_single_calls(const Settings& settings, std::string_view subject);

namespace keys {
extern const Key<std::string> timing;
extern const Key<std::int64_t> calls;
extern const Key<std::int64_t> gpus_per_thread;
}  // namespace keys

}  // namespace collsim
