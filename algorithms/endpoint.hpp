#pragma once

#include <memory>
#include <span>
#include <vector>

#include "algorithms/group.hpp"
#include "algorithms/span.hpp"
#include "algorithms/task.hpp"
#include "common/base/inline_vector.hpp"
#include "common/base/pool.hpp"
#include "common/base/prefetch.hpp"
#include "common/machine/protocol.hpp"

namespace collsim {

class Comm;
struct Call;

/// Identifies an unfinished operation of one rank. Ids are reused.
using OperationId = std::uint32_t;

struct Posting {
  int peer = 0;  ///< a world rank
  int tag = 0;
  Span span;  ///< empty for a notification
  const Protocol* protocol = &plain_protocol;
};

/// One rank's end of a back end: the checker, the simulator, a recorder or real hardware.
///
/// This base runs the rank's coroutines and keeps its unfinished operations. A back end starts the
/// operations, calls `complete` as each one ends, and then `resume`.
class Endpoint {
 public:
  explicit Endpoint(int rank) : rank_(rank) {}
  Endpoint(const Endpoint&) = delete;
  Endpoint& operator=(const Endpoint&) = delete;
  virtual ~Endpoint() = default;

  int rank() const { return rank_; }

  /// Makes the task ready to run at the next `resume`.
  void begin_call(Task task);
  /// True once the call's task and all that it spawned have returned.
  bool returned() const { return live_strands_ == 0; }

  /// Returns whether a task became ready. Safe inside any `start_` function.
  bool complete(OperationId id) {
    if (shows_all_waits_) [[unlikely]]
      return complete_visibly(id);
    ++operations_[id].generation;
    operations_[id].next_free = std::exchange(first_free_, id);
    return wake(id);
  }
  /// Fetches what completing an operation and resuming the first task need into the cache.
  void prefetch() const {
    collsim::prefetch(operations_.begin(), 2 * cache_line);
    if (first_fiber_.next) collsim::prefetch(first_fiber_.next.address(), 6 * cache_line);
  }
  /// Runs the ready tasks until each waits or returns. Not re-entrant.
  void resume();

 protected:
  virtual void start_send(OperationId id, const Posting& posting) = 0;
  virtual void start_receive(OperationId id, const Posting& posting) = 0;
  /// Writes the reduction of the sources to the target. One source makes it a copy.
  virtual void start_reduce(OperationId id, Span target, std::span<const Span> sources,
                            const Protocol& protocol) = 0;
  /// A copy between the rank's device and host memory.
  virtual void start_staging(OperationId id, Span target, Span source) {
    start_reduce(id, target, {&source, 1}, plain_protocol);
  }
  /// Starts a kernel that stays resident. It moves no data.
  virtual void start_launch(OperationId id) { complete(id); }

  /// This rank's position among the arrivals of `group`, whose ranks share a node.
  virtual int take_ticket(const Group& group) = 0;
  /// Completes once the ticket at `position` of the current round has been taken.
  virtual void start_ticket_wait(OperationId id, const Group& group, int position) = 0;
  /// The holder's index in the group.
  virtual int ticket_holder(const Group& group, int position) = 0;

  virtual void on_scratch(Span /*buffer*/) {}
  /// A task has begun to wait for an unfinished operation.
  virtual void on_wait(OperationId /*id*/) {}
  /// A task is an operation too. These report its start and its end.
  virtual void on_spawn(OperationId /*task*/) {}
  virtual void on_return(OperationId task) { complete(task); }
  OperationId running_task() const { return running_; }
  /// From now on, `on_wait` also sees waits for finished operations, `on_complete` sees each one
  /// end, and no id is used twice.
  void show_all_waits() { shows_all_waits_ = true; }
  virtual void on_complete(OperationId /*id*/) {}
  /// Needs `show_all_waits`.
  bool is_complete(OperationId id) const { return operations_[id].next_free == id; }

  /// How many passes of a loop to run. If they are fewer than all, the end of each is reported.
  virtual Count passes_to_run(Count number, int /*depth*/) { return number; }
  virtual void on_end_of_pass() {}
  /// An algorithm is about to be run, by itself or as a part of another. Returning true leaves it
  /// out.
  virtual bool takes_over(const Comm& /*comm*/, Collective /*collective*/, const Call& /*call*/) {
    return false;
  }
  virtual bool may_merge_lanes(const Group& /*group*/) const { return true; }

  /// Ends the wait for an operation, but leaves it unfinished, so that `on_wait` sees later waits.
  bool wake(OperationId id) {
    Fiber* waiter = std::exchange(operations_[id].waiter, nullptr);
    if (waiter == nullptr || --waiter->operations_awaited > 0) return false;
    make_ready(*waiter);
    return true;
  }

 private:
  friend class Comm;
  friend class Passes;
  friend class Request;

  static constexpr OperationId none = UINT32_MAX;

  // The lists run through their items, since a simulation's speed is set by its cache misses.
  struct Fiber : Strand {
    Task task;
    OperationId operation = 0;      ///< completes when the task returns
    Fiber* next_in_list = nullptr;  ///< of the ready or the idle ones
  };
  struct Operation {
    std::uint32_t generation = 0;
    OperationId next_free = none;
    Fiber* waiter = nullptr;
  };

  OperationId new_operation() {
    if (first_free_ == none) [[unlikely]]
      return add_operation();
    return std::exchange(first_free_, operations_[first_free_].next_free);
  }
  OperationId add_operation();
  void make_ready(Fiber& fiber) {
    fiber.next_in_list = nullptr;
    (first_ready_ == nullptr ? first_ready_ : last_ready_->next_in_list) = &fiber;
    last_ready_ = &fiber;
  }
  void launch(OperationId id, Task task);
  void add_waiter(OperationId id, Strand& strand) {
    Fiber*& waiter = operations_[id].waiter;
    if (waiter != nullptr || shows_all_waits_) [[unlikely]] {
      if (!is_new_wait(id, strand)) return;
    }
    waiter = static_cast<Fiber*>(&strand);
    ++strand.operations_awaited;
    on_wait(id);
  }
  bool is_new_wait(OperationId id, const Strand& strand);
  bool complete_visibly(OperationId id);

  int rank_;
  int live_strands_ = 0;
  OperationId running_ = 0;
  int next_scratch_ = Span::first_scratch_buffer;
  OperationId first_free_ = none;
  bool shows_all_waits_ = false;
  InlineVector<Operation, 4> operations_;
  Fiber* first_ready_ = nullptr;
  Fiber* last_ready_ = nullptr;
  Fiber first_fiber_;
  Fiber* first_idle_ = &first_fiber_;
  std::vector<std::unique_ptr<Fiber>> more_fibers_;
};

}  // namespace collsim
