#pragma once

#include "common/job/timing.hpp"
#include "sim/communicator/call_log.hpp"
#include "sim/players/allocation.hpp"

namespace collsim {

/// Whether every rank's result needs something from every other.
constexpr bool needs_every_rank(Collective collective) {
  return collective == Collective::allreduce || collective == Collective::reduce_scatter ||
         collective == Collective::allgather || collective == Collective::alltoall ||
         collective == Collective::barrier;
}

/// The calls that each rank makes back to back under job.timing. Once their interval is steady, the
/// rest of them are not simulated.
class CallSeries {
 public:
  CallSeries(const Timing& timing, Allocation& allocation, const Job& job, const Choice& choice);

  /// A rank's part in so many calls. The choice must be resolved.
  Task run(const Choice& choice, Comm comm, Call call, int calls);
  /// Turns the record of the simulated calls into that of one call of the whole series.
  void average(CallRecord& record);
  int calls() const { return timing_.calls; }
  int simulated() const { return simulated_; }
  void simulate_at_least(std::int64_t calls) {
    simulated_ = static_cast<int>(std::clamp<std::int64_t>(calls, simulated_, timing_.calls));
  }
  /// See Processors::queue_kernels.
  std::optional<Time> issue() const {
    return timing_.waits_once() ? std::optional(timing_.issue) : std::nullopt;
  }
  /// For a series that was skipped, `average` may need telling when its last call but one ended.
  bool needs_interval() const { return simulated_ > 1 && simulated_ < timing_.calls; }
  void set_last_but_one(Time end) { last_but_one_ = end; }

 private:
  Task run_each(const Choice& choice, Comm comm, Call call, int calls);

  Timing timing_;
  Collective collective_;
  int simulated_;
  Scheduler* scheduler_;
  Processors* processors_;
  /// When the last rank left the last simulated call but one.
  Time last_but_one_;
};

}  // namespace collsim
