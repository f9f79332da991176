#pragma once

#include "native/pmpi/errors.hpp"
#include "native/pmpi/executor.hpp"
#include "native/pmpi/report.hpp"

namespace collsim::native {

/// What one rank knows of a call, beyond its Invocation.
struct Circumstances {
  /// It can use its buffers as they are. This can differ between ranks.
  bool plain = true;
  /// A persistent request cannot be packed or staged.
  bool persistent = false;
};

/// What the preloaded library keeps for one of the application's communicators. It decides who runs
/// each call, from nothing but what all the ranks know.
class Accelerator : public std::enable_shared_from_this<Accelerator> {
 public:
  /// Null for a communicator that is left to the MPI library altogether.
  static Accelerator* of(MPI_Comm comm);

  explicit Accelerator(MPI_Comm comm);
  Accelerator(const Accelerator&) = delete;
  Accelerator& operator=(const Accelerator&) = delete;
  ~Accelerator();

  MPI_Comm comm() const { return comm_; }

  /// Collective. If the call is ours, sets its `memory`, passes `run` the communicator that is to
  /// run it, and returns true.
  template <class Run>
  bool offer(Invocation& call, Circumstances circumstances, Run run) {
    if (!wants(call, circumstances)) return false;
    const Borrowing borrowing{this};
    if (!takes(call, circumstances)) return false;
    run(executor_->ours(), call);
    return true;
  }

 private:
  /// Gives back an executor that was borrowed for one call.
  struct Borrowing {
    explicit Borrowing(Accelerator* borrower) : accelerator(borrower) {}
    Borrowing(const Borrowing&) = delete;
    Borrowing& operator=(const Borrowing&) = delete;
    ~Borrowing() {
      if (!accelerator->keeps_executor_) Executor::give_back(std::move(accelerator->executor_));
    }

    Accelerator* accelerator;
  };

  /// Whether the call may be ours. If so, there is an executor.
  bool wants(const Invocation& call, Circumstances circumstances);
  bool takes(Invocation& call, Circumstances circumstances);
  bool decide(Invocation& call, bool plain);
  bool is_faster(const Invocation& call);
  bool may_be_on_one_node();
  bool agree_on_memory(Invocation& call, bool plain);
  const Choice* rule_for(const Invocation& call);

  MPI_Comm comm_;
  int rank_;
  int ranks_;
  /// Its calls so far, a long one counting as several.
  Count use_ = 0;
  std::optional<bool> may_be_on_one_node_;
  std::shared_ptr<Executor> executor_;
  bool keeps_executor_ = false;
};

/// Collective. Empty if the call is left to the MPI library, and otherwise MPI's code for how it
/// ended. See Accelerator::offer.
template <class Run>
std::optional<int> offer(Collective collective, std::optional<Invocation> call, MPI_Comm comm,
                         Circumstances circumstances, Run run) noexcept {
  try {
    Accelerator* accelerator = call ? Accelerator::of(comm) : nullptr;
    const bool taken =
        call && accelerator != nullptr && accelerator->offer(*call, circumstances, run);
    count_call(collective, taken);
    return taken ? std::optional(MPI_SUCCESS) : std::nullopt;
  } catch (const std::exception& error) {
    return raise_error(comm, error);
  }
}

}  // namespace collsim::native
