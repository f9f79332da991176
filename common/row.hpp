#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "common/job/job.hpp"

namespace collsim {

namespace status {
inline constexpr const char* ok = "ok";
inline constexpr const char* aborted = "aborted";
inline constexpr const char* inapplicable = "inapplicable";
inline constexpr const char* failed = "failed";
}  // namespace status

/// What one of a workload's collectives took in a step. Times are means over the job's ranks.
struct OperationShare {
  std::string name;
  std::string collective;
  std::string selected;
  std::int64_t calls = 0;  ///< on the rank that makes most
  /// With all the ranks of a call present. Of that, `exposed_us` had no compute beside it.
  double busy_us = 0;
  double exposed_us = 0;
  double share = 0;  ///< `exposed_us` over the step
};

/// One result, simulated or native. `row_fields` says what each member means.
struct Row {
  static constexpr int format_version = 1;
  using Whole = std::optional<std::int64_t>;
  using Real = std::optional<double>;

  std::vector<std::pair<std::string, Value>> point;
  std::string collective, algorithm, selected;
  Whole nodes, ranks, size_bytes, repeat;
  std::string status, reason;
  Real time_us, after_last_arrival_us, mean_rank_us, algbw, busbw;
  Whole messages, bytes_sent;
  Whole packets, drops, retransmitted_bytes, timeouts, ecn_marks, pauses;
  Real background_load;
  std::string bottleneck;
  std::string memory;
  Real min_us, max_us, stddev_us;
  Whole wrong;
  Real compute_us, exposed_us, waiting_us;
  std::string shares;
  Real total_us, alone_us, slowdown;
  Whole ecmp_draw;
  Real first_rank_us, low_us, high_us;
  Whole simulated_messages;
  Real mfu, tokens_per_s;
  Whole peak_memory_bytes;
  std::string to_fit;
  Real doubt_us;
  Whole messages_to_settle;
  std::vector<OperationShare> operations;
};

/// A step starts again for a doubt above one of so many parts of its time, unless that is too
/// costly.
inline constexpr std::int64_t parts_for_doubts = 70;

/// For people: how far off the row's time may be. Empty unless it has kept too much doubt.
std::string doubt_text(const Row& row);

struct RowField {
  std::string_view name;
  std::variant<std::string Row::*, Row::Whole Row::*, Row::Real Row::*> member;
  std::string_view help;

  /// Empty where the row has no value. Numbers read back exactly.
  std::string text_in(const Row& row) const;
};

/// Every field but `point` and `operations`, in output order.
std::span<const RowField> row_fields();

/// What the packet model counts. `row_fields` says what each member means.
struct PacketCounters {
  std::int64_t packets = 0, drops = 0, retransmitted_bytes = 0, timeouts = 0, ecn_marks = 0,
               pauses = 0;

  /// Adds the other's counts, so many times over.
  void add(const PacketCounters& other, std::int64_t times = 1);
};

/// Sets the row's counters to what happened between the two readings.
void record_counters(Row& row, const PacketCounters& before, const PacketCounters& after);

/// The times of one call.
struct CallTimes {
  Time total;
  Time after_last_arrival;
  Time mean_rank;
  Time first_rank;
};

CallTimes call_times(std::span<const Time> arrivals, std::span<const Time> exits);

/// The calls that a row's times are the mean of, fastest first: all, or the one or two in the
/// middle.
std::vector<std::size_t> averaged_calls(std::span<const CallTimes> calls, bool takes_mean);

/// Sets the row's times to the calls' averages, and its bandwidths from those. Returns the index of
/// the middle call (the faster of two), whose counters belong in the row.
std::size_t record_times(Row& row, const Job& job, int ranks, std::span<const CallTimes> calls);

}  // namespace collsim
