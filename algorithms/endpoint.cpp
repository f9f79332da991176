#include "algorithms/endpoint.hpp"

#include <fmt/format.h>

#include "common/error.hpp"

namespace collsim {

void Endpoint::begin_call(Task task) {
  next_scratch_ = Span::first_scratch_buffer;
  launch(new_operation(), std::move(task));
}

void Endpoint::launch(OperationId id, Task task) {
  if (first_idle_ == nullptr)
    first_idle_ = more_fibers_.emplace_back(std::make_unique<Fiber>()).get();
  Fiber* fiber = std::exchange(first_idle_, first_idle_->next_in_list);
  fiber->task = std::move(task);
  fiber->task.begin_on(*fiber);
  fiber->operation = id;
  make_ready(*fiber);
  ++live_strands_;
  on_spawn(id);
}

bool Endpoint::complete_visibly(OperationId id) {
  operations_[id].next_free = id;
  on_complete(id);
  return wake(id);
}

OperationId Endpoint::add_operation() {
  operations_.push_back({});
  return operations_.size() - 1;
}

bool Endpoint::is_new_wait(OperationId id, const Strand& strand) {
  if (shows_all_waits_ && is_complete(id)) {
    on_wait(id);
    return false;
  }
  const Fiber* waiter = operations_[id].waiter;
  if (waiter != nullptr && waiter != &strand) {
    throw RunError(fmt::format("two tasks of rank {} wait for the same request", rank_));
  }
  return waiter == nullptr;
}

void Endpoint::resume() {
  while (first_ready_ != nullptr) {
    Fiber& fiber = *std::exchange(first_ready_, first_ready_->next_in_list);
    running_ = fiber.operation;
    while (fiber.next && fiber.operations_awaited == 0) fiber.next.resume();
    if (fiber.next) continue;
    fiber.task = {};
    fiber.next_in_list = std::exchange(first_idle_, &fiber);
    --live_strands_;
    on_return(fiber.operation);
  }
}

}  // namespace collsim
