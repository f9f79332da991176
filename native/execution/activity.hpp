#pragma once

#include <list>

#include "native/execution/planner.hpp"

namespace collsim::native {

/// A context's calls: their plans, and the one that is under way.
class Activity {
 public:
  Activity(Backend& backend, Planner& planner, std::uint32_t context, int cached_plans)
      : backend_(&backend),
        planner_(&planner),
        context_(context, backend.allocator()),
        capacity_(cached_plans) {}

  const Label& label() const { return context_.label; }
  std::size_t cached_plans() const { return cache_.size(); }
  void forget_plans();

  /// Readies a call. Compiling pays only from a shape's second call on, so the first runs live,
  /// unless it is known to `recur`. Both ways send the same messages.
  void prepare(const Invocation& invocation, bool recurs);
  /// Starts the prepared call, as often as wanted.
  void start();
  /// Returns whether anything happened.
  bool advance();
  bool on_device() const { return gpu_ != nullptr; }
  bool active() const { return current_ != nullptr; }
  /// Throws a LengthError, once, if the call that has finished met a message of another length.
  void check_lengths() {
    if (std::exchange(rest_->met_wrong_length, false)) throw LengthError();
  }

 private:
  struct Entry {
    Shape shape;
    Routine routine;
    std::unique_ptr<Execution> execution;
    bool settled = false;
  };

  /// Comes before a call on a GPU, until the application's earlier work there has finished.
  /// Ordering our streams behind that work would not do: peers and the MPI library read the buffers
  /// too.
  struct Gate final : Execution {
    void start(const Binding& /*binding*/) override { open = false; }
    bool advance() override { return false; }
    bool done() const override { return open; }
    void finished(int /*id*/) override { open = true; }

    bool open = false;
  };

  Execution& execution_for(const Shape& shape, bool recurs);
  void start_slice();

  Backend* backend_;
  Planner* planner_;
  Context context_;
  std::size_t capacity_;
  std::list<Entry> cache_;  ///< the most recently used first
  std::map<Shape, std::list<Entry>::iterator> index_;

  Binding binding_;
  DeviceLink* gpu_ = nullptr;
  Gate gate_;
  /// The whole slices, and then the rest.
  Execution* slice_ = nullptr;
  Execution* rest_ = nullptr;
  Count slices_ = 0;
  std::size_t slice_bytes_ = 0;
  Count started_ = 0;
  Execution* current_ = nullptr;
};

}  // namespace collsim::native
