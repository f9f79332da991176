// A call's rehearsals stand for other arrivals.

#include "sim/shortcuts/takes.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/support/simulate.hpp"
#include "tests/support/within.hpp"

namespace collsim::takes_test {
namespace {

/// Of two ranks, so that its lead is half of `early_us`.
Take take_of(std::int64_t early_us, std::int64_t length_us) {
  Outcome outcome;
  outcome.arrivals = {Time::from_us(-early_us), Time{}};
  outcome.exits.assign(2, Time::from_us(length_us));
  return {outcome, {}};
}

/// Four rounds of eight takes with leads from 260 to 470 us, which is one bin of a call of 1,024
/// us.
Takes takes_of(std::int64_t (*length_us)(int)) {
  Takes takes;
  takes.set_usual_length(Time::from_us(1024));
  for (int index = 0; index < 32; ++index) {
    const Take take = take_of(520 + (60 * (index % 8)), length_us(index % 8));
    takes.bin_of(take).add(take);
  }
  return takes;
}

Time spread_at(Takes& takes, std::int64_t lead_us) {
  const Takes::Bin& bin = takes.bin_of(Time::from_us(lead_us));
  return bin.longest - bin.shortest;
}

Overrides passes_of_tree(std::string_view compute, std::string_view size) {
  return {"fabric={topology: star, hosts: 1}",
          fmt::format(
              "workload.operations=[{{name: c, compute: {}}}, {{name: a, collective: allreduce, "
              "algorithm: nccl-tree, size: {}}}]",
              compute, size)};
}

TEST(Takes, ABinIsSplitWhereTheLeadDecidesTheLength) {
  Takes takes = takes_of([](int index) -> std::int64_t { return 800 - (50 * index); });
  EXPECT_EQ(spread_at(takes, 300), Time::from_us(800 - 450));
  takes.refine(takes.bin_of(Time::from_us(300)));
  EXPECT_EQ(spread_at(takes, 300), Time::from_us(800 - 650));
  EXPECT_EQ(takes.bin_of(Time::from_us(300)).longest, Time::from_us(800));
  EXPECT_EQ(takes.bin_of(Time::from_us(400)).longest, Time::from_us(600));
}

TEST(Takes, HalfOfABinIsNotTrustedForTheTakesThatItInherits) {
  Takes takes = takes_of([](int index) -> std::int64_t { return index < 4 ? 800 : 450; });
  EXPECT_EQ(takes.bin_of(Time::from_us(300)).doubt({}), Time::from_us(350 / 2));
  takes.refine(takes.bin_of(Time::from_us(300)));
  Takes::Bin& half = takes.bin_of(Time::from_us(300));
  for (int rehearsals = 0; rehearsals < 8; ++rehearsals) {
    EXPECT_EQ(half.doubt({}), Time::never());
    half.add(take_of(600, 780));
  }
  EXPECT_EQ(half.doubt({}), Time::from_us(20 / 2));
}

TEST(Takes, ALongerCallTellsApartRanksThatAreEarlier) {
  Takes takes;
  takes.set_usual_length(Time::from_us(100));
  for (const Take& take : {take_of(200, 900), take_of(900, 200)}) takes.bin_of(take).add(take);
  EXPECT_EQ(spread_at(takes, 50), Time::from_us(700));
  takes.set_usual_length(Time::from_us(1024));
  EXPECT_EQ(takes.bin_of(Time::from_us(100)).shortest, Time::from_us(900));
  EXPECT_EQ(takes.bin_of(Time::from_us(450)).longest, Time::from_us(200));
}

TEST(Takes, TheLastRankToArriveGetsTheExitOfTheLast) {
  const auto take_with_gap = [](std::int64_t gap_us) {
    Outcome outcome;
    outcome.arrivals = {Time::from_us(-10), Time::from_us(-10), Time{}};
    outcome.exits = {Time::from_us(100), Time::from_us(100), Time::from_us(100 + gap_us)};
    return Take(outcome, {});
  };
  const std::array arrivals{Time::from_us(50), Time::from_us(42), Time::from_us(42)};
  const ExitSwap swap = take_with_gap(10).swap_for(arrivals, 0);
  EXPECT_EQ((std::array{swap(0), swap(1), swap(2)}), (std::array{2, 1, 0}));
  EXPECT_EQ(take_with_gap(11).swap_for(arrivals, 0)(0), 0) << "more than any arrival has moved";
}

TEST(Takes, ARankThatIsSlowAgainStaysLate) {
  // With the exits of other arrivals as they are, these steps are 0.8 to 1% too fast.
  const Overrides base{"host.preset=dgx-h100",
                       "fabric={topology: rail, hosts: 4, bandwidth: 200G, routing: adaptive}",
                       "workload.model={hidden: 4096, layers: 4, sequence: 4096}",
                       "workload.zero=1"};
  for (const Overrides& more :
       {Overrides{"workload.parallelism.tensor=8", "workload={batch: 32, jitter: 30%}", "seed=58"},
        Overrides{"workload.parallelism.tensor=16", "workload={batch: 8, jitter: 5%}",
                  "workload.model.layers=2", "seed=26"},
        Overrides{"workload.parallelism.expert=16", "workload={batch: 1024, jitter: 15%}",
                  "workload.model={experts: 64, expert_hidden: 2048}", "fabric.bandwidth=400G",
                  "seed=33"}}) {
    const Row row = simulate(base + more);
    EXPECT_THAT(row.time_us.value_or(0),
                within(0.004, time_us(base + more + Overrides{"exact=true"})))
        << more.front();
    EXPECT_LT(row.simulated_messages, row.messages);
  }
}

TEST(Takes, ATreeEndsByWhichRankIsLate) {
  // A late root costs half of what a late leaf does, though the arrivals are as far apart.
  for (const char* seed : {"seed=1", "seed=3", "seed=4"}) {
    const Overrides job =
        passes_of_tree("1000us", "4MiB") +
        Overrides{"host.preset=mi300x",
                  "workload={passes: 300, jitter: 20%, slow_ranks: [0], slow_factor: 1.3}", seed};
    EXPECT_THAT(time_us(job), within(0.008, time_us(job + Overrides{"exact=true"}))) << seed;
  }
}

TEST(Takes, AShortTreeInsideANodeKeepsItsChannels) {
  const Overrides job =
      passes_of_tree("100us", "1MiB") + Overrides{"host.preset=mi250x", "workload.passes=10"};
  EXPECT_THAT(time_us(job), within(0.001, time_us(job + Overrides{"exact=true"})));
}

TEST(Takes, ExpertsBehindCollidingHandoversNeedFewRehearsals) {
  // The collisions spread the arrivals at each all-to-all over more than its length. With bins that
  // never change, 23% of the messages are simulated.
  const Row row = simulate(
      {"host.preset=dgx-h100", "seed=40",
       "fabric={topology: rail, hosts: 32, hosts_per_leaf: 4, bandwidth: 400G, routing: ecmp}",
       "workload.model={hidden: 4096, layers: 32, sequence: 4096}",
       "workload.model={experts: 64, expert_hidden: 2048}",
       "workload.parallelism={pipeline: 8, expert: 32}",
       "workload={batch: 1024, zero: 1, expert_overlap: true, most_doubt: 9%}"});
  EXPECT_LT(row.simulated_messages, row.messages.value_or(0) / 5);
}

}  // namespace
}  // namespace collsim::takes_test
