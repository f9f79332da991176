// The checker must catch broken algorithms, and the communicator must mean what it says.

#include "algorithms/checker/checker.hpp"

#include <gmock/gmock.h>

#include <set>

#include "algorithms/patterns/tree_shapes.hpp"

namespace collsim {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Body = Task (*)(Comm, Call);

struct Trial {
  Collective collective = Collective::allreduce;
  std::vector<int> nodes{2};
  bool in_place = false;
  int schedule = 0;
  bool declares_tickets = true;
};

std::int64_t run(Body body, const Trial& trial = {}) {
  const Algorithm algorithm{.name = "test",
                            .help = "",
                            .source = "",
                            .methods = {{trial.collective, body, nullptr}},
                            .takes_tickets = trial.declares_tickets};
  const Group group = Group::world(trial.nodes);
  const Machine machine;
  const Job job{.collective = trial.collective, .count = has_size(trial.collective) ? 8 : 0};
  return check({&algorithm},
               {{job, &group, &machine}, trial.in_place, Seed{}.child(trial.schedule)});
}

std::string error_of(Body body, const Trial& trial = {}) {
  try {
    run(body, trial);
  } catch (const RunError& error) {
    return error.what();
  }
  return "no error";
}

/// A correct allreduce for two ranks.
Task swap_and_add(Comm comm, Call call) {
  const Span incoming = comm.scratch(call.count);
  co_await comm.exchange(comm.neighbour(1), call.input, comm.neighbour(1), incoming);
  co_await comm.reduce(call.output, call.input, incoming);
}

Task keep_own_data(Comm comm, Call call) {
  co_await comm.copy(call.output, call.input);
}

TEST(Checker, AcceptsACorrectAlgorithmAndCountsItsMessages) {
  EXPECT_EQ(run(swap_and_add), 2);
  EXPECT_EQ(run(swap_and_add, {.in_place = true}), 2);
}

TEST(Checker, FindsAWrongContribution) {
  EXPECT_EQ(
      error_of(keep_own_data),
      "wrong contribution: rank 0, step 1: at the end output[0..8) holds nothing from rank 1");
  const Body misplaced = [](Comm comm, Call call) -> Task {
    const Span incoming = comm.scratch(4);
    co_await comm.exchange(comm.neighbour(1), call.input.slice(4, 4), comm.neighbour(1), incoming);
    co_await comm.reduce(call.output.slice(0, 4), call.input.slice(0, 4), incoming);
  };
  EXPECT_THAT(error_of(misplaced),
              HasSubstr("step 3: output[0..4) combines element 0 with element 4"));
  const Body half_done = [](Comm comm, Call call) {
    return swap_and_add(comm, call.on(call.input.slice(0, 4), call.output.slice(0, 4)));
  };
  EXPECT_THAT(error_of(half_done), HasSubstr("output[4..8) was never written"));
  EXPECT_THAT(error_of(swap_and_add, {.collective = Collective::permutation}),
              HasSubstr("data of rank 0 that does not belong there"));
}

TEST(Checker, FindsADoubledContribution) {
  const Body twice = [](Comm comm, Call call) -> Task {
    co_await swap_and_add(comm, call);
    if (comm.rank() == 1) co_await comm.reduce(call.output, call.output, call.input);
  };
  EXPECT_EQ(error_of(twice),
            "doubled contribution: rank 1, step 4: output[0..8) counts rank 1 twice");
}

TEST(Checker, FindsAnUnmatchedMessage) {
  const Body extra_send = [](Comm comm, Call call) -> Task {
    co_await swap_and_add(comm, call);
    if (comm.rank() == 1) co_await comm.send(0, call.output);
  };
  EXPECT_EQ(error_of(extra_send),
            "unmatched message: rank 1, step 4: its send to rank 0 is never matched");
  const Body too_short = [](Comm comm, Call call) -> Task {
    co_await (comm.rank() == 0 ? comm.send(1, call.input) : comm.receive(0, comm.scratch(7)));
  };
  EXPECT_THAT(error_of(too_short), HasSubstr("expects 7 elements, but rank 0 sends 8"));
}

TEST(Checker, FindsABufferReusedWhileInFlight) {
  const Body receive_over_send = [](Comm comm, Call call) -> Task {
    co_await comm.exchange(comm.neighbour(1), call.input, comm.neighbour(1), call.output);
  };
  const Trial permutation{.collective = Collective::permutation};
  EXPECT_EQ(run(receive_over_send, permutation), 2);
  EXPECT_THAT(
      error_of(receive_over_send, {.collective = Collective::permutation, .in_place = true}),
      HasSubstr("step 2: output[0..8) is read while step 1 is still writing"));
  const Body never_waits = [](Comm comm, Call call) -> Task {
    co_await swap_and_add(comm, call);
    std::ignore = comm.copy(comm.scratch(8), call.output);
  };
  EXPECT_THAT(error_of(never_waits), HasSubstr("returns without waiting for a reduction or copy"));
}

TEST(Checker, FindsADeadlock) {
  const Body both_send_first = [](Comm comm, Call call) -> Task {
    co_await comm.send(comm.neighbour(1), call.input);
    co_await comm.receive(comm.neighbour(1), call.output);
  };
  EXPECT_EQ(error_of(both_send_first),
            "deadlock: rank 0, step 1: waits for its send to rank 1; "
            "rank 1, step 1: waits for its send to rank 0");
}

TEST(Checker, FindsABadBufferOrPeer) {
  EXPECT_THAT(error_of([](Comm comm, Call call) -> Task { co_await comm.receive(0, call.input); }),
              HasSubstr("the input is the caller's"));
  EXPECT_THAT(
      error_of([](Comm comm, Call call) -> Task { co_await comm.send(0, call.input.slice(1, 8)); }),
      HasSubstr("input[1..9) lies outside its buffer"));
  EXPECT_THAT(error_of([](Comm comm, Call call) -> Task { co_await comm.send(2, call.input); }),
              HasSubstr("names peer 2, outside 0 to 1"));
}

TEST(Checker, FindsABarrierThatLetsARankLeaveEarly) {
  const Body one_round = [](Comm comm, Call /*call*/) -> Task {
    const Request heard = comm.listen(comm.neighbour(-1));
    co_await comm.notify(comm.neighbour(1));
    co_await heard;
  };
  EXPECT_EQ(run(one_round, {Collective::barrier, {2}}), 2);
  EXPECT_THAT(error_of(one_round, {Collective::barrier, {3}}),
              HasSubstr("rank 0, step 2: the call can return before rank 1 has arrived"));
}

TEST(Checker, KnowsWhatEveryCollectiveMustDeliver) {
  for (const std::string& name : keys::collective.option_names()) {
    for (const bool in_place : {false, true}) {
      EXPECT_THAT(error_of([](Comm /*comm*/, Call /*call*/) -> Task { co_return; },
                           {collective_named(name), {3}, in_place}),
                  HasSubstr("wrong contribution"))
          << name;
    }
  }
}

/// Rank 0 sends its halves in order, and rank 1 posts its receives in the opposite order.
Task crossed_halves(Comm first, Comm second, Call call) {
  const Blocks halves(call.output, 2);
  Requests pending;
  if (first.rank() == 0) {
    co_await first.copy(call.output, call.input);
    pending.add(first.send(1, halves[0]));
    pending.add(second.send(1, halves[1]));
  } else {
    pending.add(second.receive(0, halves[1]));
    pending.add(first.receive(0, halves[0]));
  }
  co_await pending.all();
}

TEST(Comm, MatchesInPostingOrderWithinALaneOnly) {
  const Trial broadcast{.collective = Collective::broadcast};
  EXPECT_THAT(
      error_of([](Comm comm, Call call) { return crossed_halves(comm, comm, call); }, broadcast),
      HasSubstr("element 4 in place of element 0"));
  const Body nested_lanes = [](Comm comm, Call call) {
    return crossed_halves(comm.lane(0), comm.lane(0).lane(0), call);
  };
  EXPECT_EQ(run(nested_lanes, broadcast), 2);
}

TEST(Comm, RunsSpawnedTasksBesideTheirParent) {
  // The ranks start the halves in opposite orders, which would deadlock one after the other.
  const Body body = [](Comm comm, Call call) -> Task {
    const auto half = [&](int index) {
      return swap_and_add(comm.lane(index),
                          call.on(Blocks(call.input, 2)[index], Blocks(call.output, 2)[index]));
    };
    const Request other = comm.spawn(half(comm.rank()));
    co_await half(1 - comm.rank());
    co_await other;
  };
  for (int schedule = 0; schedule < 20; ++schedule) EXPECT_EQ(run(body, {.schedule = schedule}), 4);
}

TEST(Comm, OverlapsAReductionWithATransfer) {
  const Body body = [](Comm comm, Call call) -> Task {
    const Blocks input(call.input, 2);
    const Blocks output(call.output, 2);
    const Blocks incoming(comm.scratch(call.count), 2);
    Requests reductions;
    for (int half = 0; half < 2; ++half) {
      co_await comm.exchange(comm.neighbour(1), input[half], comm.neighbour(1), incoming[half]);
      reductions.add(comm.reduce(output[half], input[half], incoming[half]));
    }
    co_await reductions.all();
  };
  EXPECT_EQ(run(body, {.in_place = true}), 4);
}

TEST(Comm, NumbersSubgroupsInTheirOwnOrder) {
  // Two nodes of two ranks: along the rails, then in the nodes, with their ranks reversed.
  const Body body = [](Comm comm, Call call) -> Task {
    EXPECT_EQ(comm.rail().rank(), comm.rank() / 2);
    const Comm reversed = comm.node().subgroup({1, 0});
    EXPECT_EQ(reversed.rank(), 1 - (comm.rank() % 2));
    co_await swap_and_add(comm.rail(), call);
    co_await swap_and_add(reversed, call.on(call.output, call.output));
  };
  EXPECT_EQ(run(body, {.nodes = {2, 2}}), 8);
  EXPECT_THAT(error_of([](Comm comm, Call call) { return keep_own_data(comm.rail(), call); },
                       {.nodes = {2, 1}}),
              HasSubstr("names rail 1, outside 0 to 0"));
}

TEST(Comm, GivesTicketsInTheOrderOfArrivalAndTheCheckerTriesEveryOrder) {
  static std::vector<int> arrivals;
  const Body body = [](Comm comm, Call call) -> Task {
    EXPECT_EQ(comm.take_ticket(), std::ssize(arrivals));
    arrivals.push_back(comm.rank());
    for (int position = 0; position < comm.size(); ++position) {
      const int holder = co_await comm.ticket_holder(position);
      EXPECT_EQ(holder, arrivals.at(position));
    }
    if (comm.rank() != 0) co_await comm.receive(comm.rank() - 1, call.output);
    if (comm.rank() == 0) co_await comm.copy(call.output, call.input);
    if (comm.rank() != 2) co_await comm.send(comm.rank() + 1, call.output);
  };
  std::set<std::vector<int>> orders;
  for (int schedule = 0; schedule < 60; ++schedule) {
    run(body, {Collective::broadcast, {3}, false, schedule});
    orders.insert(std::exchange(arrivals, {}));
  }
  EXPECT_EQ(orders.size(), 6);
  EXPECT_THAT(error_of(body, {Collective::broadcast, {2, 1}}),
              HasSubstr("tickets need shared memory"));
}

TEST(Checker, RefusesATicketThatTheAlgorithmDoesNotDeclare) {
  const Body takes_one = [](Comm comm, Call call) {
    comm.take_ticket();
    return swap_and_add(comm, call);
  };
  EXPECT_EQ(error_of(takes_one), "no error");
  EXPECT_THAT(error_of(takes_one, {.declares_tickets = false}), HasSubstr(".takes_tickets = true"));
}

TEST(Call, DrawsAPermutationWithoutFixedPointsFromTheSeed) {
  const auto targets = [](std::uint64_t seed) {
    const Job job{.collective = Collective::permutation, .count = 1, .seed = {seed}};
    std::vector<int> result;
    for (int rank = 0; rank < 20; ++rank) {
      const int to = make_call(job, rank, 20, false).partners.to;
      EXPECT_NE(to, rank);
      EXPECT_EQ(partners_of(job, to, 20).from, rank);
      result.push_back(to);
    }
    return result;
  };
  const std::vector<int> first = targets(1);
  EXPECT_NE(targets(2), first);
  EXPECT_EQ(targets(1), first);
}

TEST(Job, HasTheBusFactorsOfNcclTests) {
  std::vector<double> factors;
  for (const char* name : {"allreduce", "reduce-scatter", "allgather", "alltoall", "gather",
                           "broadcast", "reduce", "permutation"}) {
    factors.push_back(bus_factor(collective_named(name), 4));
  }
  EXPECT_THAT(factors, ElementsAre(1.5, 0.75, 0.75, 0.75, 0.75, 1, 1, 1));
}

TEST(TreeShapes, TheDoubleBinaryTreeSpansAllMembersAndSharesTheLoad) {
  EXPECT_EQ(binary_tree(8, 14), (TreeLinks{0, {4, 12}}));
  EXPECT_EQ(binary_tree(12, 14), (TreeLinks{8, {10, 13}}));
  for (int size = 1; size <= 70; ++size) {
    for (int member = 0; member < size; ++member) {
      int children = 0;
      for (int tree = 0; tree < 2; ++tree) {
        const auto links = [&](int of) { return double_binary_tree(tree, of, size); };
        for (const int child : links(member).children) {
          if (child == TreeLinks::none) continue;
          ++children;
          EXPECT_EQ(links(child).parent, member);
        }
        int depth = 0;
        for (int at = member; links(at).parent != TreeLinks::none; at = links(at).parent) {
          ASSERT_EQ(std::ranges::count(links(links(at).parent).children, at), 1);
          ASSERT_LE(++depth, doublings_to_reach(size));
        }
      }
      EXPECT_LE(children, size % 2 == 0 ? 2 : 3);
    }
  }
}

}  // namespace
}  // namespace collsim
