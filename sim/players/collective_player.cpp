#include "sim/players/collective_player.hpp"

namespace collsim {

CollectivePlayer::CollectivePlayer(Allocation& allocation, const Job& job, Choice choice,
                                   const Timing& timing, std::int64_t calls)
    : Activity(allocation.context),
      allocation_(&allocation),
      problem_{.job = job,
               .group = &allocation.world,
               .machine = &allocation.machine,
               .site = &allocation.site},
      choice_(std::move(choice)),
      series_(timing, allocation, job, choice_),
      whole_(script_of(series_.simulated())),
      shorter_(script_of(series_.simulated() - 1)),
      calls_left_(calls),
      ranks_(allocation.context, problem_.ranks(), allocation.host.costs.rendezvous, log, *this) {
  ranks_.add_communicator(job.element_size, 0);
  if (allocation.shortcuts) party_ = &allocation.shortcuts->add_party(0, allocation.world);
}

std::optional<std::string> CollectivePlayer::prepare() {
  std::optional<std::string> refusal = choice_.refusal(problem_);
  if (!refusal) choice_ = choice_.resolve(problem_);
  return refusal;
}

Task CollectivePlayer::run(Comm comm, int calls) {
  return series_.run(choice_, comm, make_call(problem_.job, comm.rank(), problem_.ranks(), false),
                     calls);
}

Script CollectivePlayer::script_of(int calls) {
  return {.run = [this, calls](Comm comm) { return run(comm, calls); },
          .element_size = problem_.job.element_size,
          .issue = series_.issue()};
}

std::optional<CallRecord> CollectivePlayer::skip(const std::vector<Time>& delays) {
  Shortcuts* shortcuts = allocation_->shortcuts.get();
  if (party_ == nullptr || choice_.takes_tickets() || choice_.is_exact() ||
      !shortcuts->allows(*party_, 0)) {
    return std::nullopt;
  }
  std::vector<Time> arrivals = delays;
  for (Time& arrival : arrivals) arrival += allocation_->context.scheduler->now();
  std::optional<CallRecord> record =
      shortcuts->skip_whole(*party_, whole_, arrivals, calls_left_ > 0);
  if (!record || !series_.needs_interval()) return record;
  const std::optional<Time> end = shortcuts->last_exit(*party_, shorter_, arrivals);
  if (!end) return std::nullopt;
  series_.set_last_but_one(*end);
  return record;
}

void CollectivePlayer::begin_call(const std::vector<Time>& delays, Seed /*draws*/, Handler& ended) {
  --calls_left_;
  if (std::optional<CallRecord> known = skip(delays)) {
    log.skip(std::move(*known), ended);
    return;
  }
  // All at once, so that neighbours lie side by side in memory.
  for (int rank = 0; rank < problem_.ranks(); ++rank) ranks_.endpoint(0, rank);
  log.begin(delays, arrive_, ended);
}

void CollectivePlayer::arrive(std::uint64_t index) {
  const auto rank = static_cast<int>(index);
  const Comm comm(ranks_.endpoint(0, rank), *problem_.group);
  ranks_.enter(0, rank, run(comm, series_.simulated()), log.enter(rank));
  log.release();
}

}  // namespace collsim
