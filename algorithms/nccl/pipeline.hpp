#pragma once

#include "algorithms/nccl/plan.hpp"

namespace collsim::nccl {

struct Connection {
  int peer;
  int lane;
  KernelTransport transport;
};

/// One rank's place in a pipeline. Chunk by chunk, it reduces its own data with what comes in,
/// keeps the result, and passes it on. It may lack any of these, but not both spans.
struct Stage {
  std::vector<Connection> from{};
  Span own{};
  Span kept{};
  std::vector<Connection> to{};
  /// Higher than that of every stage that it feeds, and at most Pace::stages.
  int height = 0;
};

struct Pace {
  Count chunk;  ///< in elements
  int stages;
  bool exact;
};

/// Unless exact, a pipeline has only as many chunks as it takes to fill and drain it. One of each
/// stage's messages is then charged for the whole steady state in between, and the others for one
/// true chunk. That message is one earlier at each next stage, so all links carry theirs at the
/// same time, as in the steady state, and no chain of waits passes through two of them.
Task run_stage(Comm comm, Stage stage, Pace pace);

}  // namespace collsim::nccl
