#include "common/row.hpp"

#include <algorithm>
#include <numeric>

namespace collsim {
namespace {

Time average_of(const Job& job, std::span<const CallTimes> calls, Time CallTimes::* member) {
  const int transfers = transfers_per_call(job.collective);
  if (job.takes_mean) {
    double seconds = 0;
    for (const CallTimes& call : calls) seconds += (call.*member).seconds();
    return Time::from_seconds(seconds / static_cast<double>(calls.size()) / transfers);
  }
  std::vector<Time> times;
  for (const CallTimes& call : calls) times.push_back(call.*member);
  std::ranges::sort(times);
  return {std::midpoint(times[(times.size() - 1) / 2].ps, times[times.size() / 2].ps) / transfers};
}

}  // namespace

std::string RowField::text_in(const Row& row) const {
  return std::visit(
      [&row]<class T>(T Row::* held) -> std::string {
        if constexpr (std::is_same_v<T, std::string>) {
          return row.*held;
        } else {
          const T& number = row.*held;
          return number ? to_text(Value{*number}) : "";
        }
      },
      member);
}

std::span<const RowField> row_fields() {
  static const std::vector<RowField> fields{
      {"collective", &Row::collective, "The operation."},
      {"algorithm", &Row::algorithm, "The algorithm as the scenario names it."},
      {"selected", &Row::selected,
       "What really ran: the same as `algorithm`, unless that leaves a choice, as `auto` does."},
      {"nodes", &Row::nodes, "Hosts that hold a rank."},
      {"ranks", &Row::ranks, "Ranks that took part."},
      {"size_bytes", &Row::size_bytes, "The whole vector, rounded down to whole elements."},
      {"repeat", &Row::repeat, "Counts from 0."},
      {"status", &Row::status, "`ok`, `aborted`, `inapplicable` or `failed`."},
      {"reason", &Row::reason, "Why the status is not `ok`."},
      {"time_us", &Row::time_us, "Last exit minus first arrival."},
      {"after_last_arrival_us", &Row::after_last_arrival_us, "Last exit minus last arrival."},
      {"mean_rank_us", &Row::mean_rank_us,
       "Mean over ranks of own exit minus own arrival, which nccl-tests and OSU print."},
      {"algbw_GBps", &Row::algbw, "Size over `time_us`, in 10^9 bytes a second."},
      {"busbw_GBps", &Row::busbw, "`algbw_GBps` times nccl-tests' factor for the collective."},
      {"messages", &Row::messages, "Messages that the job sent in one call."},
      {"bytes_sent", &Row::bytes_sent, "Their payload."},
      {"packets", &Row::packets, "Data packets that the job sent, resent ones included."},
      {"drops", &Row::drops,
       "Packets dropped, trimmed or lost during the call, other tenants' included."},
      {"retransmitted_bytes", &Row::retransmitted_bytes, "Payload that the job sent again."},
      {"timeouts", &Row::timeouts, "Retransmission timeouts on the job's connections."},
      {"ecn_marks", &Row::ecn_marks, "The job's packets that a switch marked as congested."},
      {"pauses", &Row::pauses, "Times that PFC paused a link, whatever traffic caused it."},
      {"background_load", &Row::background_load,
       "The share of the host links' rate that other tenants achieved during the call."},
      {"bottleneck", &Row::bottleneck,
       "What the critical path spent most time on, in words, with its share of `time_us`."},
      {"memory", &Row::memory, "Native runs: where the vectors lie, `host` or `cuda`."},
      {"min_us", &Row::min_us, "Native runs: `time_us` of the fastest timed call."},
      {"max_us", &Row::max_us, "Native runs: `time_us` of the slowest timed call."},
      {"stddev_us", &Row::stddev_us, "Native runs: the standard deviation of the calls' times."},
      {"wrong", &Row::wrong, "Native runs: elements that differ from the expected result."},
      {"compute_us", &Row::compute_us,
       "Workloads: the time that a rank computes in a step, as a mean over ranks. With the next "
       "two it adds up to `time_us`, the step."},
      {"exposed_us", &Row::exposed_us,
       "Workloads: exposed communication, when a rank computes nothing and is in a call that all "
       "its ranks have entered."},
      {"waiting_us", &Row::waiting_us,
       "Workloads: the rest of the step, spent waiting for later ranks or pipeline stages."},
      {"shares", &Row::shares,
       "Workloads: each collective's exposed time over the step, as `name=share` words. In JSON, "
       "`operations` has more."},
      {"total_us", &Row::total_us, "Several jobs: the time of all this job's timed iterations."},
      {"alone_us", &Row::alone_us,
       "Several jobs: the same without the other jobs. With a neighbour: `time_us` without it."},
      {"slowdown", &Row::slowdown, "`total_us`, or with a neighbour `time_us`, over `alone_us`."},
      {"ecmp_draw", &Row::ecmp_draw,
       "1 if the time depends on which paths ECMP's hashes chose, so that another seed or repeat "
       "may give another."},
      {"first_rank_us", &Row::first_rank_us,
       "Rank 0's own exit minus its own arrival, which nccl-tests printed before 2.10."},
      {"low_us", &Row::low_us,
       "With a calibrated profile: where the range begins that should hold 80% of real runs."},
      {"high_us", &Row::high_us, "Where that range ends."},
      {"simulated_messages", &Row::simulated_messages,
       "The messages that were simulated one by one, over all calls. Shortcuts stand for the "
       "rest."},
      {"mfu", &Row::mfu,
       "Training: the model's operations, without recomputation, as a share of the GPUs' dense "
       "16-bit peak."},
      {"tokens_per_s", &Row::tokens_per_s, "Training: over all GPUs."},
      {"peak_memory_bytes", &Row::peak_memory_bytes, "Training: on the fullest GPU."},
      {"to_fit", &Row::to_fit,
       "Training: the ways to save memory that the scenario left open and the model needs, as "
       "`key=value` words and `short-group`."},
      {"doubt_us", &Row::doubt_us,
       "A workload or a trace: how far off its time may be, because its contention for links "
       "is only estimated."},
      {"messages_to_settle", &Row::messages_to_settle,
       "A step that keeps its doubt to save time: the least `workload.most_messages` at which the "
       "doubtful calls would be simulated."},
  };
  return fields;
}

std::string doubt_text(const Row& row) {
  const double doubt = row.doubt_us.value_or(0);
  const double time = row.time_us.value_or(0);
  if (time <= 0 || doubt * parts_for_doubts <= time) return {};
  return fmt::format("doubt {:.1f}%", 100 * doubt / time);
}

void PacketCounters::add(const PacketCounters& other, std::int64_t times) {
  for (const auto counter :
       {&PacketCounters::packets, &PacketCounters::drops, &PacketCounters::retransmitted_bytes,
        &PacketCounters::timeouts, &PacketCounters::ecn_marks, &PacketCounters::pauses}) {
    this->*counter += times * other.*counter;
  }
}

void record_counters(Row& row, const PacketCounters& before, const PacketCounters& after) {
  row.packets = after.packets - before.packets;
  row.drops = after.drops - before.drops;
  row.retransmitted_bytes = after.retransmitted_bytes - before.retransmitted_bytes;
  row.timeouts = after.timeouts - before.timeouts;
  row.ecn_marks = after.ecn_marks - before.ecn_marks;
  row.pauses = after.pauses - before.pauses;
}

CallTimes call_times(std::span<const Time> arrivals, std::span<const Time> exits) {
  const auto [first_arrival, last_arrival] = std::ranges::minmax(arrivals);
  const Time last_exit = std::ranges::max(exits);
  double seconds_inside = 0;
  for (std::size_t rank = 0; rank < exits.size(); ++rank) {
    seconds_inside += (exits[rank] - arrivals[rank]).seconds();
  }
  return {last_exit - first_arrival, last_exit - last_arrival,
          Time::from_seconds(seconds_inside / static_cast<double>(exits.size())),
          exits[0] - arrivals[0]};
}

std::vector<std::size_t> averaged_calls(std::span<const CallTimes> calls, bool takes_mean) {
  std::vector<std::size_t> order(calls.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [calls](std::size_t index) { return calls[index].total; });
  const std::ptrdiff_t skipped = takes_mean ? 0 : (std::ssize(order) - 1) / 2;
  return {order.begin() + skipped, order.end() - skipped};
}

std::size_t record_times(Row& row, const Job& job, int ranks, std::span<const CallTimes> calls) {
  const Time total = average_of(job, calls, &CallTimes::total);
  row.time_us = total.us();
  row.after_last_arrival_us = average_of(job, calls, &CallTimes::after_last_arrival).us();
  row.mean_rank_us = average_of(job, calls, &CallTimes::mean_rank).us();
  row.first_rank_us = average_of(job, calls, &CallTimes::first_rank).us();
  const double algbw = total > Time{} ? job.size().real() / total.us() / 1e3 : 0;
  row.algbw = algbw;
  row.busbw = algbw * bus_factor(job.collective, ranks);
  return averaged_calls(calls, false).front();
}

}  // namespace collsim
