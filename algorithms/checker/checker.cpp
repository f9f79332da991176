#include "algorithms/checker/checker.hpp"

#include <fmt/format.h>

#include <deque>
#include <list>
#include <tuple>

#include "algorithms/blocked_ranks.hpp"
#include "algorithms/checker/checked_memory.hpp"
#include "algorithms/checker/specification.hpp"
#include "algorithms/ticket_office.hpp"

namespace collsim {
namespace {

std::string_view name_of(Flaw flaw) {
  switch (flaw) {
    case Flaw::wrong_contribution:
      return "wrong contribution";
    case Flaw::doubled_contribution:
      return "doubled contribution";
    case Flaw::unmatched_message:
      return "unmatched message";
    case Flaw::buffer_in_flight:
      return "buffer reused while in flight";
    case Flaw::deadlock:
      return "deadlock";
    case Flaw::bad_buffer:
      break;
  }
  return "bad buffer";
}

class CheckedRank;

/// An operation that has started and that its rank has not yet seen complete.
struct Step {
  enum class Sort : std::uint8_t { send, receive, reduce, ticket };

  CheckedRank* rank = nullptr;
  OperationId id = 0;
  int number = 0;
  Sort sort = Sort::reduce;
  Posting posting;
  Contents payload;
  RankSet heard_from;  ///< the ranks known to have arrived, carried by a message
  bool possible = false;
  bool awaited = false;

  bool is_message() const { return sort == Sort::send || sort == Sort::receive; }
  std::string text() const {
    if (sort == Sort::send) return fmt::format("its send to rank {}", posting.peer);
    if (sort == Sort::receive) return fmt::format("its receive from rank {}", posting.peer);
    return sort == Sort::reduce ? "a reduction or copy" : "a ticket";
  }
};

/// What the ranks share.
struct World {
  std::deque<CheckedRank> ranks;
  /// By source, destination and tag. A queue holds sends or receives, never both.
  std::map<std::tuple<int, int, int>, std::list<Step*>> unmatched;
  /// Steps that are possible and awaited, so that they may complete next.
  std::vector<Step*> moves;
  TicketOffice tickets;
  bool tickets_are_declared = false;
  std::int64_t messages = 0;
};

class CheckedRank final : public Endpoint {
 public:
  CheckedRank(World& world, int rank, const Call& call, Specification specification)
      : Endpoint(rank),
        world_(world),
        output_(call.output),
        specification_(std::move(specification)),
        memory_(rank, call, specification_.input),
        heard_from_(rank, rank + 1) {}

  void finish(const Step& step) {
    const OperationId id = step.id;
    memory_.release(step.number);
    heard_from_.merge(step.heard_from);
    steps_.erase(id);
    complete(id);
  }

  /// Throws for a message whose peer has returned, so that it can never match.
  void check_matched() const {
    for (const auto& [id, step] : steps_) {
      if (step.possible || !step.is_message()) continue;
      if (returned() || world_.ranks[step.posting.peer].returned()) {
        memory_.fail(Flaw::unmatched_message, step.number, step.text() + " is never matched");
      }
    }
  }

  std::string blockage() const {
    for (const auto& [id, step] : steps_) {
      if (!step.awaited) continue;
      return fmt::format("rank {}, step {}: waits for {}", rank(), step.number, step.text());
    }
    return fmt::format("rank {} waits for a task", rank());
  }

  void check_result() const {
    for (const auto& [id, step] : steps_) {
      memory_.fail(Flaw::buffer_in_flight, step.number,
                   "the call returns without waiting for " + step.text());
    }
    memory_.expect(last_step_, output_, specification_.output);
    if (const std::optional<int> absent = specification_.waits_for.first_not_in(heard_from_)) {
      memory_.fail(Flaw::wrong_contribution, last_step_,
                   fmt::format("the call can return before rank {} has arrived", *absent));
    }
  }

 private:
  Step& add_step(OperationId id, Step::Sort sort, const Posting& posting = {}) {
    return steps_[id] = {this, id, ++last_step_, sort, posting, {}, {}};
  }

  void allow(Step& step) {
    step.possible = true;
    if (step.awaited) world_.moves.push_back(&step);
  }

  void match(Step& step, int source, int destination) {
    const auto queue = world_.unmatched.try_emplace({source, destination, step.posting.tag}).first;
    std::list<Step*>& waiting = queue->second;
    if (waiting.empty() || waiting.front()->sort == step.sort) {
      waiting.push_back(&step);
      return;
    }
    Step& send = step.sort == Step::Sort::send ? step : *waiting.front();
    Step& receive = step.sort == Step::Sort::send ? *waiting.front() : step;
    waiting.pop_front();
    if (waiting.empty()) world_.unmatched.erase(queue);
    if (send.posting.span.count != receive.posting.span.count) {
      receive.rank->memory_.fail(
          Flaw::unmatched_message, receive.number,
          fmt::format("it expects {} elements, but rank {} sends {} in step {}",
                      receive.posting.span.count, source, send.posting.span.count, send.number));
    }
    receive.rank->memory_.write(receive.posting.span, send.payload);
    receive.heard_from = std::exchange(send.heard_from, {});
    allow(send);
    allow(receive);
  }

  void start_send(OperationId id, const Posting& posting) override {
    Step& step = add_step(id, Step::Sort::send, posting);
    memory_.claim(step.number, posting.span, CheckedMemory::Access::read);
    step.payload = memory_.read(step.number, posting.span);
    step.heard_from = heard_from_;
    ++world_.messages;
    match(step, rank(), posting.peer);
  }

  void start_receive(OperationId id, const Posting& posting) override {
    Step& step = add_step(id, Step::Sort::receive, posting);
    memory_.claim(step.number, posting.span, CheckedMemory::Access::write);
    match(step, posting.peer, rank());
  }

  void start_reduce(OperationId id, Span target, std::span<const Span> sources,
                    const Protocol& /*protocol*/) override {
    Step& step = add_step(id, Step::Sort::reduce);
    memory_.reduce(step.number, target, sources);
    allow(step);
  }

  int take_ticket(const Group& group) override {
    if (!world_.tickets_are_declared) {
      throw RunError(fmt::format(
          "rank {} takes a ticket, so the algorithm must declare .takes_tickets = true; "
          "a native run would otherwise replay one order of arrival",
          rank()));
    }
    const TicketOffice::Ticket ticket = world_.tickets.take(group, rank());
    for (const auto& waiter : ticket.released) {
      allow(world_.ranks[waiter.rank].steps_.at(waiter.operation));
    }
    return ticket.position;
  }

  void start_ticket_wait(OperationId id, const Group& group, int position) override {
    Step& step = add_step(id, Step::Sort::ticket);
    if (world_.tickets.wait(group, position, {rank(), id})) allow(step);
  }

  int ticket_holder(const Group& group, int position) override {
    return world_.tickets.holder(group, position, rank());
  }

  void on_scratch(Span buffer) override { memory_.add_scratch(buffer); }

  void on_wait(OperationId id) override {
    const auto found = steps_.find(id);
    if (found == steps_.end()) return;  // a spawned task
    Step& step = found->second;
    step.awaited = true;
    if (step.possible) allow(step);
  }

  World& world_;
  Span output_;
  Specification specification_;
  CheckedMemory memory_;
  RankSet heard_from_;
  std::map<OperationId, Step> steps_;
  int last_step_ = 0;
};

/// Makes the possible moves in a random order. Under some schedules a rank arrives only when
/// nothing else can happen, as a late rank does.
void run_to_standstill(World& world, Seed schedule) {
  Random random(schedule);
  std::vector<int> absent = random.order(static_cast<int>(world.ranks.size()));
  const double chance_of_arrival = random.below(3) / 2.0;
  while (!absent.empty() || !world.moves.empty()) {
    if (!absent.empty() && (world.moves.empty() || random.uniform() < chance_of_arrival)) {
      world.ranks[absent.back()].resume();
      absent.pop_back();
      continue;
    }
    std::swap(world.moves[random.below(static_cast<int>(world.moves.size()))], world.moves.back());
    CheckedRank& rank = *world.moves.back()->rank;
    const Step& step = *world.moves.back();
    world.moves.pop_back();
    rank.finish(step);
    rank.resume();
  }
}

}  // namespace

CheckFailure::CheckFailure(Flaw found, const std::string& details)
    : RunError(fmt::format("{}: {}", name_of(found), details)), flaw(found) {}

Machine capable_machine(int ranks_on_a_node) {
  Machine machine{.nics = ranks_on_a_node, .ranks_per_host = ranks_on_a_node};
  machine.host.generation = GpuGeneration::hopper;
  machine.host.switch_reduces = true;
  machine.host.node_rate = Rate::from_gbps(2400);
  return machine;
}

std::int64_t check(const Choice& choice, const CheckCase& check_case) {
  const Collective collective = check_case.problem.job.collective;
  return check([&](Comm comm, Call call) { return choice.run(collective, comm, call); }, check_case,
               choice.takes_tickets());
}

std::int64_t check(const std::function<Task(Comm, Call)>& run, const CheckCase& check_case,
                   bool takes_tickets) {
  const Problem& problem = check_case.problem;
  World world;
  world.tickets_are_declared = takes_tickets;
  for (int rank = 0; rank < problem.ranks(); ++rank) {
    const Call call = make_call(problem.job, rank, problem.ranks(), check_case.in_place);
    CheckedRank& endpoint =
        world.ranks.emplace_back(world, rank, call, specify(problem.job, rank, problem.ranks()));
    endpoint.begin_call(run(Comm(endpoint, *problem.group), call));
  }
  run_to_standstill(world, check_case.schedule);

  std::vector<std::string> blocked;
  for (const CheckedRank& rank : world.ranks) {
    rank.check_matched();
    if (!rank.returned()) blocked.push_back(rank.blockage());
  }
  if (!blocked.empty()) throw CheckFailure(Flaw::deadlock, list_blocked_ranks(blocked));
  for (const CheckedRank& rank : world.ranks) rank.check_result();
  return world.messages;
}

}  // namespace collsim
