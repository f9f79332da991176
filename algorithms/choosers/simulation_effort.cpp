#include "algorithms/choosers/simulation_effort.hpp"

#include <cmath>
#include <set>

namespace collsim {
namespace {

/// Runs one rank without the others. Whenever it waits, all that it has started ends.
class SendCounter final : public Endpoint {
 public:
  using Endpoint::Endpoint;

  double count(Task task, double enough) {
    begin_call(std::move(task));
    double effort = 0;
    for (resume(); !returned() && effort <= enough; resume()) {
      // Flows that share a NIC change each other's rates, which makes each of them dearer.
      effort += std::exchange(sends_, 0) * std::sqrt(static_cast<double>(peers_.size()));
      peers_.clear();
      for (const OperationId id : std::exchange(open_, {})) complete(id);
    }
    return effort;
  }

 private:
  void start_send(OperationId id, const Posting& posting) override {
    ++sends_;
    peers_.insert(posting.peer);
    open_.push_back(id);
  }
  void start_receive(OperationId id, const Posting& /*posting*/) override { open_.push_back(id); }
  void start_reduce(OperationId id, Span /*target*/, std::span<const Span> /*sources*/,
                    const Protocol& /*protocol*/) override {
    complete(id);
  }

  [[noreturn]] static void refuse_tickets() {
    throw RunError("an algorithm that takes tickets must set takes_tickets");
  }
  int take_ticket(const Group& /*group*/) override { refuse_tickets(); }
  void start_ticket_wait(OperationId /*id*/, const Group& /*group*/, int /*position*/) override {
    refuse_tickets();
  }
  int ticket_holder(const Group& /*group*/, int /*position*/) override { refuse_tickets(); }

  int sends_ = 0;
  std::set<int> peers_;
  std::vector<OperationId> open_;
};

}  // namespace

double simulation_effort(const Choice& choice, const Problem& problem, double enough) {
  // Two ranks stand for half of the group each. The root would be no fair sample.
  const double half = problem.ranks() / 2.0;
  double effort = 0;
  for (const int rank : {(problem.ranks() + 1) / 3, problem.ranks() - 1}) {
    SendCounter counter(rank);
    const Call call = make_call(problem.job, rank, problem.ranks(), false);
    const Comm comm(counter, *problem.group);
    effort += half * counter.count(choice.run(problem.job.collective, comm, call), enough / half);
  }
  return std::max<double>(effort, problem.ranks());
}

}  // namespace collsim
