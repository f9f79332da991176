#pragma once

#include "sim/communicator/ranks.hpp"
#include "sim/players/activity.hpp"
#include "sim/players/call_series.hpp"

namespace collsim {

/// One collective on all of a job's ranks.
class CollectivePlayer final : public Activity, private Ranks::Listener {
 public:
  CollectivePlayer(Allocation& allocation, const Job& job, Choice choice, const Timing& timing = {})
      : Activity(allocation.context),
        problem_{.job = job,
                 .group = &allocation.world,
                 .machine = &allocation.machine,
                 .site = &allocation.site},
        choice_(std::move(choice)),
        series_(timing, allocation, job),
        ranks_(allocation.context, problem_.ranks(), allocation.host.costs.rendezvous, log, *this) {
    ranks_.add_communicator(job.element_size);
    // All at once, so that neighbours lie side by side in memory.
    for (int rank = 0; rank < problem_.ranks(); ++rank) ranks_.endpoint(0, rank);
  }

  std::optional<std::string> prepare() override {
    std::optional<std::string> refusal = choice_.refusal(problem_);
    if (!refusal) choice_ = choice_.resolve(problem_);
    return refusal;
  }
  std::string selected() const override { return choice_.text(); }
  double expected_seconds() const override { return choice_.cost(problem_) * series_.simulated(); }

  void begin_call(const std::vector<Time>& delays, Seed /*draws*/, Handler& ended) override {
    log.begin(delays, arrive_, ended);
  }
  void check_finished() const override { ranks_.check_finished(); }
  void end_call() override { series_.average(log.record); }

 private:
  void arrive(std::uint64_t index) {
    const auto rank = static_cast<int>(index);
    const Comm comm(ranks_.endpoint(0, rank), *problem_.group);
    const Call call = make_call(problem_.job, rank, problem_.ranks(), false);
    ranks_.enter(0, rank, series_.run(choice_, comm, call), log.enter(rank));
    log.release();
  }
  void left(int /*communicator*/, int rank, const CriticalPath& path) override {
    log.leave(rank, path);
  }

  Problem problem_;
  Choice choice_;
  CallSeries series_;
  Ranks ranks_;
  MemberHandler<CollectivePlayer, &CollectivePlayer::arrive> arrive_{*this};
};

}  // namespace collsim
