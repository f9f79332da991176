#include "sim/players/call_series.hpp"

#include "algorithms/algorithm.hpp"

namespace collsim {
namespace {

/// How many calls show the steady interval.
int calls_until_steady(const Job& job, int ranks, bool is_in_kernels) {
  // Some ranks run ahead by as many calls as the buffers hold, so no few calls show it.
  if (!needs_every_rank(job.collective)) return INT32_MAX;
  // With this much for each, every rank's kernel is busy to the end, and the calls cannot overlap.
  constexpr Bytes long_block{16 << 10};
  if (!is_in_kernels) return 4;
  if (job.collective != Collective::allreduce) return job.size() >= long_block * ranks ? 1 : 4;
  // A tree lets its ranks go some hops apart. But it gathers them all first, so its second call is
  // like all later ones.
  return job.size() >= long_block * (8 * std::int64_t{ranks}) ? 1 : 2;
}

/// Otherwise some ranks or links are slower than others, and calls overlap in changing ways.
bool lies_evenly(const Allocation& job) {
  return job.world.fewest_on_a_node() == job.world.most_on_a_node() &&
         std::ranges::is_sorted(job.hosts);
}

}  // namespace

CallSeries::CallSeries(const Timing& timing, Allocation& allocation, const Job& job,
                       const Choice& choice)
    : timing_(timing),
      collective_(job.collective),
      simulated_(timing_.calls),
      scheduler_(allocation.context.scheduler),
      processors_(&allocation.processors) {
  if (timing_.is_steady && !choice.is_exact() && lies_evenly(allocation)) {
    simulated_ = std::min(simulated_, calls_until_steady(job, allocation.world.size(),
                                                         choice.has(&Algorithm::gpu_only)));
  }
  processors_->queue_kernels(issue());
}

Task CallSeries::run(const Choice& choice, Comm comm, Call call, int calls) {
  return calls == 1 ? choice.run(collective_, comm, call) : run_each(choice, comm, call, calls);
}

Task CallSeries::run_each(const Choice& choice, Comm comm, Call call, int calls) {
  for (int left = calls; left > 0; --left) {
    co_await choice.run(collective_, comm, call);
    if (left == 2) last_but_one_ = scheduler_->now();
  }
}

void CallSeries::average(CallRecord& record) {
  if (timing_.method == Timing::Method::single || record.abort_reason) return;
  const Time start = std::ranges::min(record.arrivals);
  const Time last_exit = std::ranges::max(record.exits);
  // Buffers are finite, so every rank comes to keep the pace of the slowest.
  const Time interval = last_exit - (simulated_ > 1 ? last_but_one_ : start);
  const double share = 1.0 / timing_.calls;
  const double skipped = 1.0 * (timing_.calls - simulated_) / timing_.calls;
  Time on_cpu;
  if (const auto wait = record.queue_wait ? record.queue_wait : processors_->end_queue()) {
    on_cpu = ((std::max(interval, timing_.issue) - interval) * skipped) + (*wait * share);
  }
  for (Time& arrival : record.arrivals) arrival = start + ((arrival - start) * share);
  for (Time& exit : record.exits) {
    exit = start + ((exit - start) * share) + (interval * skipped) + on_cpu;
  }
  if (last_exit > start) {
    record.path.stretch(share + (skipped * interval.seconds() / (last_exit - start).seconds()));
  }
  record.path.add(Cause::launch, on_cpu);
  record.messages /= simulated_;
  record.bytes_sent.count /= simulated_;
}

}  // namespace collsim
