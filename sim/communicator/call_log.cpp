#include "sim/communicator/call_log.hpp"

#include <fmt/format.h>

#include "sim/explain/timeline.hpp"

namespace collsim {

void CallLog::begin(const std::vector<Time>& delays, Handler& arrive, Handler& ended) {
  ended_ = &ended;
  record = {};
  record.exits.resize(delays.size());
  first_arrival_ = scheduler_->now() + std::ranges::min(delays);
  under_way_ = inside_ = std::ssize(delays);
  for (std::size_t rank = 0; rank < delays.size(); ++rank) {
    record.arrivals.push_back(scheduler_->now() + delays[rank]);
    scheduler_->at(record.arrivals.back(), arrive, rank);
  }
}

CriticalPath CallLog::enter(int rank) {
  if (timeline_ != nullptr) timeline_->entered(rank);
  return path_of_late_start();
}

CriticalPath CallLog::path_of_late_start() const {
  CriticalPath path;
  path.add(Cause::late_arrival, scheduler_->now() - first_arrival_);
  return path;
}

void CallLog::leave(int rank, const CriticalPath& path) {
  if (timeline_ != nullptr) timeline_->left(rank);
  record.exits[rank] = scheduler_->now();
  if (--inside_ == 0) record.path = path;
}

void CallLog::abort(const Message& message, const std::string& reason) {
  if (record.abort_reason) return;
  record.abort_reason =
      fmt::format("rank {} could not reach rank {} after {:.6g} us: {}", message.from, message.to,
                  (scheduler_->now() - first_arrival_).us(), reason);
  scheduler_->after({}, *ended_);
}

}  // namespace collsim
