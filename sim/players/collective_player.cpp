#include "sim/players/collective_player.hpp"

#include "sim/shortcuts/dry_rank.hpp"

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
  if (refusal) return refusal;
  if (!choice_.decisions) choice_ = choice_.resolve(problem_);
  if (choice_.takes_tickets()) {
    series_.simulate_at_least(series_.calls());
  } else {
    simulate_all_if_short();
  }
  return std::nullopt;
}

/// A shortcut may be off by a hop's time, which counts in a short call. It saves little there.
void CollectivePlayer::simulate_all_if_short() {
  constexpr Count few_messages = 20'000;
  const Group& world = *problem_.group;
  if (party_ == nullptr || world.size() > few_messages / 2) return;
  // The first rank of a tree or a chain is unlike the rest.
  DryRank sample(allocation_->context);
  const std::array places{0, world.size() / 2, world.size() - 1};
  for (const int place : places) sample.run(script_of(1), world, place);
  const Count messages = sample.messages() * world.size() / std::ssize(places);
  if (messages * series_.simulated() > few_messages) return;
  if (allocation_->shortcuts->tap() != nullptr) return;  // the job has company
  // Under `packet`, the bytes make a call dear, and it is worth making only once.
  if (allocation_->network->counters()) return;
  series_.simulate_at_least(few_messages / std::max<Count>(1, messages));
  ranks_.merge_no_lanes();
  allocation_->shortcuts->rehearse_in_full();
  whole_ = script_of(series_.simulated());
  shorter_ = script_of(series_.simulated() - 1);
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
  // Under `packet`, a cold call and three warm ones come before any is used again.
  const int rehearsed_anyway = allocation_->network->counters() ? 3 : 0;
  std::optional<CallRecord> record =
      shortcuts->skip_whole(*party_, whole_, arrivals, calls_left_ > rehearsed_anyway);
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
