#pragma once

#include "common/row.hpp"
#include "sim/communicator/envelope.hpp"

namespace collsim {

/// How one call went: a collective, a workload's step, or one pass through a trace.
struct CallRecord {
  std::vector<Time> arrivals;
  std::vector<Time> exits;
  std::int64_t messages = 0;
  Bytes bytes_sent;
  /// Of calls that were not simulated on the job's own network.
  std::int64_t skipped_messages = 0;
  PacketCounters skipped_packets;
  /// Likewise; see Processors::end_queue.
  std::optional<Time> queue_wait;
  CriticalPath path;  ///< of the last rank to leave
  /// Why the transport gave up, if it did. The rest is then incomplete.
  std::optional<std::string> abort_reason;
};

/// Keeps the record of the running call, and knows when nothing more can happen in it.
class CallLog {
 public:
  explicit CallLog(const RankContext& context)
      : scheduler_(context.scheduler), timeline_(context.timeline) {}

  /// Calls `arrive` with each rank after its delay; that has to `release` once. `ended` is called,
  /// as an event of its own, when every hold is released or the job has aborted.
  void begin(const std::vector<Time>& delays, Handler& arrive, Handler& ended);
  /// In place of `begin`, for a call whose whole record is known.
  void skip(CallRecord known, Handler& ended) {
    record = std::move(known);
    record.skipped_messages = record.messages;
    inside_ = 0;
    scheduler_->at(std::ranges::max(record.exits), ended);
  }
  /// The path of something that begins now by the clock alone.
  CriticalPath path_of_late_start() const;
  /// Returns that for a rank that arrives.
  CriticalPath enter(int rank);
  void leave(int rank, const CriticalPath& path);
  void count(const Message& message) {
    ++record.messages;
    record.bytes_sent += message.size;
  }

  /// Something that could wake a rank is under way, or is over.
  void hold() { ++under_way_; }
  void release() {
    if (--under_way_ == 0 && !record.abort_reason) scheduler_->after({}, *ended_);
  }
  void abort(const Message& message, const std::string& reason);
  bool all_have_left() const { return inside_ == 0; }

  CallRecord record;

 private:
  Scheduler* scheduler_;
  Timeline* timeline_;
  Handler* ended_ = nullptr;
  Time first_arrival_;
  std::int64_t inside_ = 0;
  std::int64_t under_way_ = 0;
};

}  // namespace collsim
