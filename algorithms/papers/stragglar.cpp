// StragglAR, after Devraj et al. (arXiv 2505.23523): while they wait for a rank that is known to be
// late, the other P-1 reduce-scatter. The straggler then finishes one chunk a round with its
// holder, and the number of ranks that have a finished chunk doubles with each round. That takes P
// + log2 P - 2 rounds of n/(P-1) bytes, which tends to half of ring's.

#include <fmt/format.h>

#include <deque>
#include <numeric>

#include "algorithms/patterns/tree_shapes.hpp"
#include "algorithms/selection.hpp"

namespace collsim::stragglar_algorithm {
namespace {

const Parameter<std::int64_t> straggler{{.key = "straggler",
                                         .kind = Kind::integer,
                                         .help = "The rank that is expected to be late.",
                                         .when_absent = "the highest",
                                         .min = "0",
                                         .max = std::to_string(max_ranks - 1)}};
const Parameter<std::string> early{
    part_declaration("early", "The reduce-scatter among the punctual ranks.", "ring")};

/// The schedule has a turn for each rank in each round.
constexpr int most_ranks = 4096;

/// Who meets whom in each round. Seat P-1 is the straggler's, and seat c holds chunk c.
class Schedule {
 public:
  static constexpr int none = -1;
  struct Turn {
    std::int16_t partner = none;
    /// The highest finished chunk that the seat has, which is the one it passes on.
    std::int16_t newest = none;
  };
  using Round = std::vector<Turn>;

  explicit Schedule(int seats) : chunks_(seats - 1), depth_(doublings_to_reach(seats)) {
    Round round(seats);
    for (int now = 0; now < chunks_ + depth_ - 1; ++now) {
      if (now < chunks_) pair(round, now, chunks_);
      if (now < depth_) {
        spread(round, now);
      } else {
        trade(round, now);
      }
      rounds_.push_back(round);
      for (Turn& turn : round) {
        const int partner = std::exchange(turn.partner, none);
        if (partner != none) turn.newest = std::max(turn.newest, rounds_.back()[partner].newest);
      }
      if (now < chunks_) round[now].newest = round[chunks_].newest = static_cast<std::int16_t>(now);
    }
  }

  static const Schedule& of(int seats) {
    thread_local std::map<int, Schedule> made;
    return made.try_emplace(seats, seats).first->second;
  }
  const std::vector<Round>& rounds() const { return rounds_; }

 private:
  static void pair(Round& round, int one, int other) {
    round[one].partner = static_cast<std::int16_t>(other);
    round[other].partner = static_cast<std::int16_t>(one);
  }

  /// Until every seat has a chunk. A seat that meets the straggler soon must get the chunk that
  /// will be everywhere by then.
  void spread(Round& round, int now) const {
    if (now > 0) pair(round, now - 1, now - 1 + depth_);
    int empty = (2 * depth_) - 1;
    for (int seat = 0; seat < chunks_; ++seat) {
      if (round[seat].newest == none || round[seat].partner != none) continue;
      while (round[empty].newest != none) ++empty;
      pair(round, seat, empty++);
    }
  }

  /// Half of the seats have the oldest chunk that is not yet everywhere, and each meets one of the
  /// other half. Those next in line for the straggler take as old a chunk as they can.
  void trade(Round& round, int now) const {
    const int oldest = now - depth_;
    const int end_of_line = std::min(now + depth_, chunks_);
    std::vector<std::deque<int>> by_age(depth_);
    for (int seat = 0; seat <= chunks_; ++seat) {
      const bool in_line = seat > now && seat < end_of_line;
      if (round[seat].partner == none && !in_line) {
        by_age[round[seat].newest - oldest].push_back(seat);
      }
    }
    const auto match = [&](int seat, int age) {
      pair(round, seat, by_age[age].front());
      by_age[age].pop_front();
    };
    for (int seat = now + 1; seat < end_of_line; ++seat) {
      match(seat, round[seat].newest == oldest ? 1 : 0);
    }
    for (int age = 1; age < depth_; ++age) {
      for (const int seat : by_age[age]) match(seat, 0);
    }
  }

  int chunks_;
  int depth_;
  std::vector<Round> rounds_;
};

Task allreduce(Comm comm, Call call) {
  const int chunks = comm.size() - 1;
  const auto late = static_cast<int>(call.parameters->find(straggler).value_or(chunks));
  const auto rank_in = [=](int seat) { return (late + 1 + seat) % (chunks + 1); };
  const int seat = wrap(comm.rank() - late - 1, comm.size());
  const bool is_late = seat == chunks;
  const Blocks input(call.input, chunks);
  const Blocks output(call.output, chunks);
  const Span partial = comm.scratch(is_late ? 0 : input[seat].count);
  if (!is_late) {
    std::vector<int> punctual(chunks);
    for (int other = 0; other < chunks; ++other) punctual[other] = rank_in(other);
    const Choice& part = call.choice->part(early);
    co_await part.run(Collective::reduce_scatter, comm.subgroup(punctual),
                      call.on(call.input, partial));
  }

  Requests sums;
  int now = 0;
  for (const Schedule::Round& round : Schedule::of(comm.size()).rounds()) {
    const auto [partner, newest] = round[seat];
    if (now < chunks && (is_late || seat == now)) {
      const Span own = is_late ? input[now] : partial;
      const Span other = comm.scratch(own.count);
      co_await comm.exchange(rank_in(partner), own, rank_in(partner), other);
      sums.add(comm.reduce(output[now], is_late ? other : own, is_late ? own : other));
    } else if (partner != Schedule::none) {
      const auto passed = [&](int chunk, int to) {
        return chunk == Schedule::none || to == chunks ? Span() : output[chunk];
      };
      co_await sums.all();
      co_await comm.exchange(rank_in(partner), passed(newest, partner), rank_in(partner),
                             passed(round[partner].newest, seat));
    }
    ++now;
  }
  co_await sums.all();
}

/// The nodes are as in the schedule if the straggler is the highest rank, and nearly so otherwise.
Problem while_waiting(const Problem& problem) {
  std::vector<int> punctual(problem.ranks() - 1);
  std::iota(punctual.begin(), punctual.end(), 0);
  return problem.part(Collective::reduce_scatter, problem.group->subgroup(punctual),
                      problem.job.count);
}

/// Follows the schedule, in which each seat waits for its partner and for the chunks that it adds.
double cost(const Problem& problem, const Settings& /*parameters*/) {
  const int chunks = problem.ranks() - 1;
  const double bytes = problem.block(chunks);
  const Burst burst = problem.shift(bytes, problem.ranks() / 2);
  const double exchange = problem.time(burst);
  const double sum = problem.pass(bytes, 2, 2);
  std::vector<double> free_at(problem.ranks());
  double stragglers_sums = 0;
  int now = 0;
  for (const Schedule::Round& round : Schedule::of(problem.ranks()).rounds()) {
    for (int seat = 0; seat <= chunks; ++seat) {
      const int partner = round[seat].partner;
      if (partner < seat) continue;
      free_at[seat] = free_at[partner] = std::max(free_at[seat], free_at[partner]) + exchange;
    }
    if (now < chunks) {
      free_at[now] += sum;
      stragglers_sums =
          std::max(free_at[now], stragglers_sums + problem.pass_interval(bytes, 2, 2));
      free_at[chunks] += problem.stall(burst, exchange, sum);
    }
    if (++now == chunks) free_at[chunks] = stragglers_sums;
  }
  return problem.choice->part(early).cost(while_waiting(problem)) + std::ranges::max(free_at);
}

Choice early_part(const Settings& parameters) {
  return part_named(parameters.find(early).value_or("ring"));
}

std::optional<std::string> refuse(const Problem& problem, const Settings& parameters) {
  const int ranks = problem.ranks();
  if (ranks != highest_bit(ranks) || ranks > most_ranks) {
    return fmt::format("stragglar needs a power of two of ranks up to {}, not {}", most_ranks,
                       ranks);
  }
  if (parameters.find(straggler).value_or(0) >= ranks) {
    return fmt::format("straggler={} is no rank of {}; they count from 0", parameters[straggler],
                       ranks);
  }
  if (ranks == 1) return std::nullopt;
  const std::optional<std::string> reason = early_part(parameters).refusal(while_waiting(problem));
  return reason ? "early: " + *reason : reason;
}

Choice choose(const Problem& problem, const Settings& parameters) {
  Choice asked = Choice::of("stragglar", parameters);
  if (problem.ranks() == 1) return asked;
  return asked.with_part(early, early_part(parameters).resolve(while_waiting(problem)));
}

const Registered<Algorithm> stragglar{
    {.name = "stragglar",
     .help = "The punctual ranks reduce-scatter while they wait for one that is known to be late. "
             "After it arrives, about half of ring's bytes remain.",
     .source = "after Devraj et al., arXiv 2505.23523",
     .parameters = {&straggler, &early},
     .methods = {{Collective::allreduce, allreduce, cost}},
     .restriction = "a power of two of ranks, up to 4,096",
     .refuse = refuse,
     .choose = choose,
     .blind_pick = false,
     .works_ahead = true,
     .parts = {&early}}};

}  // namespace
}  // namespace collsim::stragglar_algorithm
