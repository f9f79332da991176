#pragma once

#include "sim/importers/training/kernels.hpp"
#include "sim/importers/workloads/step_builder.hpp"

namespace collsim::training {

/// Adds one stage's work to a graph in the order of its program. Compute becomes a node only where
/// something waits for it.
class StageLine {
 public:
  /// A call of an operation that has no groups of two or more is absent, and costs nothing.
  using Call = std::optional<JobGraph::Call>;

  /// The CPU takes `dispatch` to launch a kernel or a call, which shows as that operation.
  StageLine(StepBuilder& builder, int launch_operation, Time dispatch)
      : builder_(&builder), launch_operation_(launch_operation), dispatch_(dispatch.seconds()) {}

  /// A pass has one draw of the jitter, and does not end before its kernels have been launched.
  void begin_pass();
  void end_pass();
  /// The CPU and the GPU wait for each other.
  void synchronise();

  void compute(int operation, Work work);
  /// The line waits for it.
  void call(const Call& call);
  /// The line goes on beside it.
  std::optional<NodeIndex> start(const Call& call, Count times = 1);
  void await(std::optional<NodeIndex> node);
  /// Ends the line with a node that follows all of it.
  void finish(int operation);

  /// Stores the body once.
  template <class Body>
  void repeat(int times, Body body) {
    const Work before = begin_repetition(times);
    body();
    end_repetition(times, before);
  }

 private:
  NodeIndex follow(NodeIndex node);
  void close_compute();
  /// A node that follows all of the line so far, and lies in the open repetition.
  NodeIndex anchor();
  /// The launches so far, if the CPU has fallen behind the GPU's compute.
  std::optional<NodeIndex> late_launches();
  Work begin_repetition(int times);
  void end_repetition(int times, Work before);

  StepBuilder* builder_;
  int launch_operation_;
  double dispatch_;

  /// The nodes that the next one follows, and the compute since.
  std::vector<NodeIndex> tails_;
  double open_seconds_ = 0;
  int open_operation_ = 0;
  /// The open repetition has no node yet.
  bool is_entering_ = false;
  int depth_ = 0;

  /// Of the open pass.
  std::uint32_t draw_ = 0;
  int depth_of_pass_ = -1;
  Work work_;
  NodeIndex last_launch_ = 0;
  double kernels_launched_ = 0;
};

}  // namespace collsim::training
