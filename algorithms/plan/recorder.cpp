#include "algorithms/plan/recorder.hpp"

#include "algorithms/plan/analysis.hpp"

namespace collsim {
namespace {

/// It wakes tasks but never completes an operation, so every wait shows and no id is used twice.
class Recorder final : public Endpoint {
 public:
  using Endpoint::Endpoint;

  Plan run(Task task) {
    begin_call(std::move(task));
    for (resume(); !returned(); resume()) {
      if (!end_waits()) throw RunError("the tasks of a rank wait for each other");
    }
    return std::move(plan_);
  }

 private:
  struct Record {
    /// The steps that stand for the finished operation. For a task that still runs, the steps that
    /// it has waited for.
    std::vector<int> steps;
    bool running = false;
  };
  struct Wait {
    OperationId task;
    OperationId operation;
  };

  Record& record_of(OperationId id) {
    if (id >= records_.size()) records_.resize(id + 1);
    return records_[id];
  }

  bool end_waits() {
    return std::erase_if(waits_, [this](const Wait& wait) {
             const Record& awaited = records_[wait.operation];
             if (awaited.running) return false;
             std::vector<int>& seen = records_[wait.task].steps;
             seen.insert(seen.end(), awaited.steps.begin(), awaited.steps.end());
             wake(wait.operation);
             return true;
           }) > 0;
  }

  int append(PlanStep step) {
    plan_.steps.push_back(std::move(step));
    return static_cast<int>(plan_.steps.size()) - 1;
  }

  /// All that the running task has waited for, as at most one step.
  std::vector<int> awaited_so_far() {
    std::vector<int>& seen = record_of(running_task()).steps;
    sort_and_deduplicate(seen);
    if (seen.size() > 1) seen = {append({.after = seen})};
    return seen;
  }

  void add(OperationId id, PlanStep step) {
    step.after = awaited_so_far();
    record_of(id).steps = {append(std::move(step))};
  }

  void start_send(OperationId id, const Posting& posting) override {
    add(id, {.sort = PlanStep::Sort::send,
             .sources = {posting.span},
             .peer = posting.peer,
             .tag = posting.tag,
             .on_cpu = posting.protocol->on_cpu});
  }
  void start_receive(OperationId id, const Posting& posting) override {
    add(id, {.sort = PlanStep::Sort::receive,
             .target = posting.span,
             .peer = posting.peer,
             .tag = posting.tag,
             .on_cpu = posting.protocol->on_cpu});
  }
  void start_reduce(OperationId id, Span target, std::span<const Span> sources,
                    const Protocol& protocol) override {
    add(id, {.sort = PlanStep::Sort::reduce,
             .target = target,
             .sources = {sources.begin(), sources.end()},
             .on_cpu = protocol.on_cpu});
  }
  void start_staging(OperationId id, Span target, Span source) override {
    add(id, {.sort = PlanStep::Sort::stage, .target = target, .sources = {source}});
  }
  void start_launch(OperationId id) override { record_of(id); }

  [[noreturn]] static void refuse_tickets() {
    throw RunError("it depends on the order of arrival, so it has no plan and runs directly");
  }
  int take_ticket(const Group& /*group*/) override { refuse_tickets(); }
  void start_ticket_wait(OperationId /*id*/, const Group& /*group*/, int /*position*/) override {
    refuse_tickets();
  }
  int ticket_holder(const Group& /*group*/, int /*position*/) override { refuse_tickets(); }

  void on_scratch(Span buffer) override { plan_.scratch.push_back(buffer.count); }
  void on_wait(OperationId id) override { waits_.push_back({running_task(), id}); }
  void on_spawn(OperationId task) override {
    Record spawned{awaited_so_far(), true};
    record_of(task) = std::move(spawned);
  }
  void on_return(OperationId task) override { records_[task].running = false; }

  Plan plan_;
  std::vector<Record> records_;  ///< by operation
  std::vector<Wait> waits_;
};

}  // namespace

Plan record(const std::function<Task(Comm)>& run, const Group& world, int rank) {
  Recorder recorder(rank);
  return recorder.run(run(Comm(recorder, world)));
}

Plan record(const Choice& choice, const Problem& problem, int rank, bool in_place) {
  const Call call = make_call(problem.job, rank, problem.ranks(), in_place);
  return record([&](Comm comm) { return choice.run(problem.job.collective, comm, call); },
                *problem.group, rank);
}

}  // namespace collsim
