#pragma once

#include "native/options.hpp"

namespace collsim::native {

/// Where the buffers of one rank's call lie, as the GPUs' drivers tell it.
struct CallMemory {
  /// Looks only at the buffers that this rank uses.
  CallMemory(const Invocation& call, int rank);

  /// False where every pointer is the host's, so that nobody need ask.
  static bool may_be_on_a_gpu();

  bool some_on_host = false;
  /// The CUDA device that holds some of them, and whether the CPU cannot touch those.
  std::optional<int> gpu;
  bool hidden_from_cpu = false;
  /// Why collsim cannot work on them anywhere, or null.
  const char* obstacle = nullptr;

 private:
  void add(const void* buffer);
};

}  // namespace collsim::native
