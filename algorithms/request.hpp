#pragma once

#include "algorithms/endpoint.hpp"

namespace collsim {

/// An operation that has started. `co_await` it at once to block, or later to overlap it with other
/// work. Its buffers are off limits until then. A default Request is finished.
class [[nodiscard]] Request {
 public:
  Request() = default;

  bool await_ready() const {
    return endpoint_ == nullptr || endpoint_->operations_[id_].generation != generation_;
  }
  void await_suspend(Task::Handle task) const {
    Strand& strand = *task.promise().strand;
    strand.next = task;
    if (!await_ready()) endpoint_->add_waiter(id_, strand);
  }
  void await_resume() const {}

 private:
  friend class Comm;

  explicit Request(Endpoint& endpoint)
      : endpoint_(&endpoint),
        id_(endpoint.new_operation()),
        generation_(endpoint.operations_[id_].generation) {}

  Endpoint* endpoint_ = nullptr;
  OperationId id_ = 0;
  std::uint32_t generation_ = 0;
};

/// Two requests, awaited together.
struct [[nodiscard]] RequestPair {
  Request first;
  Request second;

  bool await_ready() const { return first.await_ready() && second.await_ready(); }
  [[gnu::flatten]] void await_suspend(Task::Handle task) const {
    first.await_suspend(task);
    second.await_suspend(task);
  }
  void await_resume() const {}
};

/// Collects requests. `co_await requests.all()` waits for them and leaves it empty, for reuse.
class Requests {
 public:
  void add(Request request) {
    if (!request.await_ready()) pending_.push_back(request);
  }
  void add(RequestPair pair) {
    add(pair.first);
    add(pair.second);
  }

  struct [[nodiscard]] All {
    std::vector<Request>* pending;

    bool await_ready() const { return pending->empty(); }
    void await_suspend(Task::Handle task) const {
      for (const Request& request : *pending) request.await_suspend(task);
    }
    void await_resume() const { pending->clear(); }
  };
  All all() { return {&pending_}; }

 private:
  std::vector<Request> pending_;
};

}  // namespace collsim
