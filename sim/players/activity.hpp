#pragma once

#include "common/row.hpp"
#include "sim/communicator/call_log.hpp"
#include "sim/players/allocation.hpp"

namespace collsim {

/// What a job's ranks do in each call: a collective, a workload's step, or a trace.
class Activity {
 public:
  explicit Activity(const RankContext& context) : log(context) {}
  Activity(const Activity&) = delete;
  Activity& operator=(const Activity&) = delete;
  virtual ~Activity() = default;

  /// Chooses its algorithms, or says why one does not apply. It comes before the rest.
  virtual std::optional<std::string> prepare() { return std::nullopt; }
  virtual std::string selected() const { return ""; }
  /// A guess at the length of one call, or 0.
  virtual double expected_seconds() const { return 0; }

  /// Each rank enters after its delay; see CallLog::begin. `draws` differs from call to call.
  virtual void begin_call(const std::vector<Time>& delays, Seed draws, Handler& ended) = 0;
  /// For `ended`. Throws a RunError that says who is blocked, if any rank is.
  virtual void check_finished() const = 0;
  /// After that check, it may put the log's record in its final form.
  virtual void end_call() {}
  /// Adds the fields that only this activity knows, for the call that has ended.
  virtual void annotate(Row& /*row*/) const {}

  CallLog log;
};

}  // namespace collsim
