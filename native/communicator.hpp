#pragma once

#include <mpi.h>

#include <memory>
#include <string_view>

#include "native/options.hpp"
#include "native/shared_error.hpp"

namespace collsim {
struct Choice;
class Rules;
}  // namespace collsim

namespace collsim::native {

class Activity;
class Engine;

/// A call that is compiled once and started many times, always on the same buffers. Ranks may start
/// their requests in different orders. Destroying an active one waits for it.
class Persistent {
 public:
  Persistent(Persistent&& other) noexcept;
  Persistent& operator=(Persistent&&) = delete;
  ~Persistent();

  /// Throws an InputError while the last start has not finished.
  void start();
  /// Advances the communicator's calls, and says whether this one has finished.
  bool test();
  void wait();

 private:
  friend class Communicator;
  Persistent(std::shared_ptr<Engine> engine, std::unique_ptr<Activity> activity);

  std::shared_ptr<Engine> engine_;
  std::unique_ptr<Activity> activity_;
};

/// Runs collsim's algorithms among the ranks of an MPI communicator.
///
/// The constructor, `use`, `follow`, `run` and `init` are collective: all ranks call them in the
/// same order, one thread at a time. A bad argument is an InputError, and nothing has then been
/// sent.
class Communicator {
 public:
  /// Throws a SharedError if a node has too little shared memory.
  explicit Communicator(MPI_Comm comm, const Options& options = {});

  int rank() const;
  int size() const;
  int nodes() const;
  /// Whether some host has more ranks than processors.
  bool crowded() const;
  /// Whether an error has left the ranks out of step, so that every further call throws.
  bool has_failed() const;
  /// Whether Options::background_progress was asked for and is possible.
  bool has_background_progress() const { return background_progress_; }

  /// An algorithm as a scenario names it, such as "direct:throttle=4", for the calls that follow.
  /// With an empty name, as at first, the library picks, and cuts long vectors into slices.
  void use(std::string_view algorithm);
  /// Where the library would pick, a rule of `collsim tune` decides instead, if one fits the call.
  void follow(const Rules& rules);
  /// The algorithm of the rule that decides this call, or null.
  const Choice* rule_for(const Invocation& invocation) const;
  /// Why the algorithm given to `use` cannot run the call, if it cannot.
  std::optional<std::string> refusal(const Invocation& invocation) const;
  /// What would run, with every parameter that was left open.
  std::string selection(const Invocation& invocation) const;

  void run(const Invocation& invocation);
  Persistent init(const Invocation& invocation);

  void allreduce(const void* input, void* output, Count count, Reduction reduction = {}) {
    run({.input = input,
         .output = output,
         .count = count,
         .reduction = reduction,
         .in_place = input == output});
  }
  /// On one node this is a counter barrier, and sends no message.
  void barrier();

  /// Collective. A node's ranks keep each other's device memory open from call to call, and this
  /// closes it. With Options::lend_device_buffers, call it before freeing a buffer. A communicator
  /// that ends after it frees its scratch at once.
  void forget_device_memory();

  /// Since the start.
  Traffic traffic() const;
  std::size_t cached_plans() const;

 private:
  std::shared_ptr<Engine> engine_;
  bool background_progress_;
  std::uint32_t last_context_ = 0;
};

}  // namespace collsim::native
