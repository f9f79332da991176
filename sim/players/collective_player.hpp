#pragma once

#include "sim/communicator/ranks.hpp"
#include "sim/players/activity.hpp"
#include "sim/players/call_series.hpp"

namespace collsim {

/// One collective on all of a job's ranks.
class CollectivePlayer final : public Activity, private Ranks::Listener {
 public:
  /// `calls` is how many the job will make. Under `timing`, each may be a series.
  CollectivePlayer(Allocation& allocation, const Job& job, Choice choice, const Timing& timing = {},
                   std::int64_t calls = 1);

  std::optional<std::string> prepare() override;
  std::string selected() const override { return choice_.text(); }
  double expected_seconds() const override { return choice_.cost(problem_) * series_.simulated(); }

  void begin_call(const std::vector<Time>& delays, Seed draws, Handler& ended) override;
  void check_finished() const override { ranks_.check_finished(); }
  void end_call() override { series_.average(log.record); }

 private:
  Task run(Comm comm, int calls);
  Script script_of(int calls);
  void simulate_all_if_short();
  std::optional<CallRecord> skip(const std::vector<Time>& delays);
  void arrive(std::uint64_t index);
  void left(int /*communicator*/, int rank, const CriticalPath& path) override {
    log.leave(rank, path);
  }

  Allocation* allocation_;
  Problem problem_;
  Choice choice_;
  CallSeries series_;
  /// The series, and the same without its last call.
  Script whole_;
  Script shorter_;
  std::int64_t calls_left_;
  Shortcuts::Party* party_ = nullptr;
  Ranks ranks_;
  MemberHandler<CollectivePlayer, &CollectivePlayer::arrive> arrive_{*this};
};

}  // namespace collsim
