// Each pass alone on small programs, and every algorithm's plans under the checker.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "algorithms/plan/analysis.hpp"
#include "algorithms/plan/passes.hpp"
#include "algorithms/plan/proof.hpp"
#include "algorithms/plan/recorder.hpp"
#include "tests/support/algorithm_names.hpp"
#include "tests/support/process.hpp"

namespace collsim {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Sort = PlanStep::Sort;

constexpr Span input{Span::input_buffer, 0, 8};
constexpr Span output{Span::output_buffer, 0, 8};

Plan plan_of(const std::function<Task(Comm)>& program, void (*pass)(Plan&) = nullptr) {
  Plan plan = record(program, Group::world(4, 1), 0);
  if (pass != nullptr) pass(plan);
  return plan;
}

/// The indices of the steps of one sort.
std::vector<int> find(const Plan& plan, Sort sort) {
  std::vector<int> found;
  for (int step = 0; step < std::ssize(plan.steps); ++step) {
    if (plan.steps[step].sort == sort) found.push_back(step);
  }
  return found;
}

const PlanStep& first(const Plan& plan, Sort sort) {
  return plan.steps[find(plan, sort).at(0)];
}

bool precedes(const Plan& plan, Sort earlier, Sort later) {
  return Precedence(plan).holds(find(plan, earlier).at(0), find(plan, later).back());
}

Task listen_to(Comm comm, int peer) {
  co_await comm.listen(peer);
}

TEST(Recorder, KeepsTasksApartAndSeesAWaitForOneThatHasAlreadyReturned) {
  const Plan plan = plan_of([](Comm comm) -> Task {
    const Request one = comm.spawn(listen_to(comm, 1));
    const Request two = comm.spawn(listen_to(comm, 2));
    co_await two;
    co_await one;
    co_await comm.notify(3);
  });
  const std::vector<int> receives = find(plan, Sort::receive);
  Precedence order(plan);
  EXPECT_FALSE(order.holds(receives[0], receives[1]));
  for (const int receive : receives) EXPECT_TRUE(order.holds(receive, find(plan, Sort::send)[0]));
}

TEST(Recorder, RefusesTickets) {
  const auto program = [](Comm comm) -> Task {
    comm.node().take_ticket();
    co_return;
  };
  EXPECT_THROW(plan_of(program), RunError);
}

TEST(RemoveCopies, SendsFromTheSourceAndReceivesIntoTheTarget) {
  const Plan plan = plan_of(
      [](Comm comm) -> Task {
        const Span packed = comm.scratch(8);
        const Span incoming = comm.scratch(8);
        co_await comm.copy(packed, input);
        co_await comm.exchange(1, packed.slice(2, 4), 1, incoming);
        co_await comm.copy(output, incoming);
      },
      remove_copies);
  EXPECT_THAT(find(plan, Sort::reduce), ElementsAre());
  EXPECT_EQ(first(plan, Sort::send).payload(), input.slice(2, 4));
  EXPECT_EQ(first(plan, Sort::receive).payload(), output);
}

TEST(RemoveCopies, KeepsTheCopyThatASwapInPlaceNeeds) {
  const auto copy_first = [](Comm comm) -> Task {
    const Span saved = comm.scratch(8);
    co_await comm.copy(saved, output);
    co_await comm.exchange(1, saved, 1, output);
  };
  const auto copy_last = [](Comm comm) -> Task {
    const Span incoming = comm.scratch(8);
    co_await comm.exchange(1, output, 1, incoming);
    co_await comm.copy(output, incoming);
  };
  EXPECT_EQ(find(plan_of(copy_first, remove_copies), Sort::reduce).size(), 1);
  EXPECT_EQ(find(plan_of(copy_last, remove_copies), Sort::reduce).size(), 1);
}

Task add_three(Comm comm, bool as_they_arrive) {
  const Blocks slots(comm.scratch(24), 3);
  std::vector<Request> received;
  for (int peer = 1; peer <= 3; ++peer) received.push_back(comm.receive(peer, slots[peer - 1]));
  for (int slot = 0; slot < 3 && !as_they_arrive; ++slot) co_await received[slot];
  for (int slot = 0; slot < 3; ++slot) {
    co_await received[slot];
    co_await comm.reduce(output, slot == 0 ? input : output, slots[slot]);
  }
}

TEST(FuseReductions, MakesOnePassWithTheSourcesInOrder) {
  const Plan plan = plan_of([](Comm comm) { return add_three(comm, false); }, fuse_reductions);
  const Blocks slots({Span::first_scratch_buffer, 0, 24}, 3);
  ASSERT_EQ(find(plan, Sort::reduce).size(), 1);
  EXPECT_THAT(first(plan, Sort::reduce).sources, ElementsAre(input, slots[0], slots[1], slots[2]));
}

TEST(FuseReductions, LeavesThoseThatOverlapATransfer) {
  const Plan plan = plan_of([](Comm comm) { return add_three(comm, true); }, fuse_reductions);
  EXPECT_EQ(find(plan, Sort::reduce).size(), 3);
}

TEST(DropWaits, FreesWhatTheDataDoNotNeedAndKeepsThePaceOfMessages) {
  const Plan plan = plan_of(
      [](Comm comm) -> Task {
        co_await comm.listen(1);
        co_await comm.copy(output, input);
        co_await comm.send(2, input);
      },
      drop_waits);
  EXPECT_FALSE(precedes(plan, Sort::receive, Sort::reduce));
  EXPECT_FALSE(precedes(plan, Sort::reduce, Sort::send));
  EXPECT_TRUE(precedes(plan, Sort::receive, Sort::send));
}

TEST(DropWaits, KeepsAWriteBehindARead) {
  const Plan plan = plan_of(
      [](Comm comm) -> Task {
        co_await comm.send(1, output);
        co_await comm.copy(output, input);
      },
      drop_waits);
  EXPECT_TRUE(precedes(plan, Sort::send, Sort::reduce));
}

Task relay(Comm comm, int peer, Count count) {
  const Span buffer = comm.scratch(100).slice(10, count);
  co_await comm.receive(peer, buffer);
  co_await comm.send(peer, buffer);
}

TEST(ReuseScratch, SharesOnlyBuffersWhoseLivesCannotOverlap) {
  const auto in_turn = [](Comm comm) -> Task {
    comm.scratch(1000);
    co_await relay(comm, 1, 8);
    co_await relay(comm, 2, 12);
  };
  const auto side_by_side = [](Comm comm) -> Task {
    const Request other = comm.spawn(relay(comm, 2, 12));
    co_await relay(comm, 1, 8);
    co_await other;
  };
  EXPECT_THAT(plan_of(in_turn, reuse_scratch).scratch, ElementsAre(12));
  EXPECT_THAT(plan_of(side_by_side, reuse_scratch).scratch, ElementsAre(8, 12));
}

TEST(FeedReductions, MarksAReceiveUnlessSomethingElseReadsIt) {
  const Plan plan = plan_of(
      [](Comm comm) -> Task {
        const Blocks slots(comm.scratch(16), 2);
        co_await comm.receive(1, slots[0]);
        co_await comm.receive(2, slots[1]);
        const std::array sources{input, slots[0], slots[1]};
        co_await comm.reduce(output, sources);
        co_await comm.send(3, slots[1]);
      },
      feed_reductions);
  const std::vector<int> receives = find(plan, Sort::receive);
  EXPECT_EQ(plan.steps[receives[0]].feeds, find(plan, Sort::reduce)[0]);
  EXPECT_EQ(plan.steps[receives[1]].feeds, PlanStep::none);
}

std::vector<Plan> record_all(const Choice& choice, const CheckCase& check_case) {
  std::vector<Plan> plans;
  plans.reserve(check_case.problem.ranks());
  for (int rank = 0; rank < check_case.problem.ranks(); ++rank) {
    plans.push_back(record(choice, check_case.problem, rank, check_case.in_place));
  }
  return plans;
}

TEST(PlanProof, FindsAMissingWaitAndAFalseFeed) {
  const Group world = Group::world(2, 1);
  const Machine machine;
  const CheckCase check_case{{{.count = 8}, &world, &machine}};
  const std::vector<Plan> plans = record_all(Choice::parse("ring"), check_case);
  std::vector<Plan> hasty = plans;
  hasty[0].steps[find(plans[0], Sort::reduce)[0]].after.clear();
  EXPECT_THROW(check(hasty, check_case), CheckFailure);
  std::vector<Plan> overfed = plans;
  overfed[0].steps[find(plans[0], Sort::receive)[1]].feeds = find(plans[0], Sort::reduce)[0];
  EXPECT_THROW(check(overfed, check_case), CheckFailure);
}

/// Each pass must hold alone, and after those before it.
void prove_passes(const Choice& choice, const CheckCase& check_case) {
  const std::vector<Plan> recorded = record_all(choice, check_case);
  const std::int64_t messages = check(choice, check_case);
  EXPECT_EQ(check(recorded, check_case), messages);
  std::vector<Plan> in_turn = recorded;
  for (const Pass& pass : all_passes()) {
    SCOPED_TRACE(pass.name);
    std::vector<Plan> alone = recorded;
    for (std::vector<Plan>* plans : {&alone, &in_turn}) {
      std::ranges::for_each(*plans, pass.run);
      EXPECT_EQ(check(*plans, check_case), messages);
    }
  }
}

TEST(PlanProof, HoldsForEveryAlgorithmAfterEachPass) {
  std::vector<std::string> names = self_contained_algorithms();
  names.insert(names.end(), {"direct:throttle=2:window=sliding:fusion=false", "tree:segments=3",
                             "direct:staging=true:throttle=3", "ring:segments=4"});
  Random random(Seed{});
  int proved = 0;
  for (const std::string& name : names) {
    for (const std::string& collective : keys::collective.option_names()) {
      for (const int ranks : {1, 2, 3, 4, 5, 6, 7, 8, 8, 12, 16}) {
        const Group world = Group::world(ranks, 1 + random.below(ranks));
        const Machine machine = capable_machine(world.most_on_a_node());
        Job job{.collective = collective_named(collective)};
        if (has_size(job.collective)) job.count = random.below(ranks % 3 == 0 ? ranks : 100'000);
        const CheckCase check_case{{job, &world, &machine}, random.below(2) == 0, {random.bits()}};
        const Choice asked = Choice::parse(name);
        if (asked.refusal(check_case.problem)) continue;
        const Choice choice = asked.resolve(check_case.problem);
        if (choice.takes_tickets()) continue;
        ASSERT_NO_THROW(prove_passes(choice, check_case))
            << fmt::format("{} {} of {} on {} ranks in {} nodes, in place: {}", choice.text(),
                           collective, job.count, ranks, world.node_count(), check_case.in_place);
        ++proved;
      }
    }
  }
  EXPECT_GT(proved, 500);
}

TEST(PlanCommand, PrintsBeforeAndAfterAndRefusesWhatHasNoPlan) {
  const Finished ring = run_collsim({"plan", "ring", "--ranks=3", "--size=1200"});
  EXPECT_EQ(ring.status, 0) << ring.err;
  // A ring of three has four steps, each with a send and a receive. The first two reduce.
  EXPECT_THAT(ring.out, HasSubstr("messages 8, feeding 0, reductions 2"));
  EXPECT_THAT(ring.out, HasSubstr("messages 8, feeding 2, reductions 2"));
  const Finished tickets = run_collsim({"plan", "arrival-leader", "--ranks-per-node=4"});
  EXPECT_EQ(tickets.status, 2);
  EXPECT_THAT(tickets.err, HasSubstr("order of arrival"));
  EXPECT_EQ(run_collsim({"plan", "ring", "--rank=4"}).status, 2);
}

TEST(Passes, AreForbiddenByAFlagOfTheAlgorithmOrOfAPart) {
  const auto left_out = [](const char* choice) {
    std::vector<std::string_view> names;
    for (const Pass& pass : all_passes()) {
      if (pass.forbidden_by(Choice::parse(choice)) != nullptr) names.push_back(pass.name);
    }
    return names;
  };
  EXPECT_THAT(left_out("direct:fusion=true:staging=false"), testing::IsEmpty());
  EXPECT_THAT(left_out("direct:fusion=false"), testing::ElementsAre("fuse-reductions"));
  EXPECT_THAT(left_out("hierarchical:between=direct/overlap=false"),
              testing::ElementsAre("drop-waits", "feed-reductions"));
}

}  // namespace
}  // namespace collsim
