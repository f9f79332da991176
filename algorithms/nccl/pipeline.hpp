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
};

struct Pace {
  Count chunk;  ///< in elements
  int stages;   ///< along the longest way through the pipeline
};

Task run_stage(Comm comm, Stage stage, Pace pace);

}  // namespace collsim::nccl
