#pragma once

#include <functional>
#include <optional>
#include <string>

#include "common/job/job.hpp"
#include "common/machine/machine.hpp"
#include "native/device/device.hpp"

namespace collsim::native {

enum class Memory : std::uint8_t { host, cuda };

/// One rank's arguments to a collective. algorithms/call.hpp says what each buffer holds. All but
/// the addresses must be the same on every rank.
struct Invocation {
  Collective collective = Collective::allreduce;
  const void* input = nullptr;
  void* output = nullptr;
  Count count = 0;  ///< of the whole vector
  Reduction reduction{};
  /// `output` is as long as the whole vector and holds the input, each block in its own place. A
  /// rank that has no output still gives `input`.
  bool in_place = false;
  int root = 0;  ///< of a broadcast or a reduce
  /// A call on CUDA memory runs on the GPU that holds it, after the work that is queued on that
  /// GPU's default and blocking streams. Work on non-blocking streams must have finished before the
  /// call.
  Memory memory = Memory::host;
  Seed seed{};  ///< draws a permutation's partners
};

/// The same on every rank.
struct Options {
  /// Above 0, a host's ranks are treated as nodes of this many, which talk by MPI.
  int ranks_per_node = 0;
  /// For blocking calls. The least recently used plan makes room.
  int cached_plans = 64;
  bool run_passes = true;
  /// A thread advances persistent requests while the application is elsewhere. Between nodes that
  /// needs MPI_THREAD_MULTIPLE.
  bool background_progress = false;
  /// What the algorithms' open choices go by. By default, a typical host of today.
  std::optional<HostCosts> host{};
  /// By default, the MPI library is asked.
  std::optional<bool> gpu_aware_mpi{};
  std::string shared_memory_folder = default_shared_memory_folder();
  std::function<std::unique_ptr<Device>()> open_device = open_cuda_device;
  /// A node's ranks read each other's device buffers where they lie, which saves a copy for each
  /// message. The caller must then call `forget_device_memory` before it frees one.
  bool lend_device_buffers = false;
  /// Without it a node's ranks also talk by MPI, with the same algorithms and the same results.
  bool shared_memory = true;

  static std::string default_shared_memory_folder() {
    const char* folder = std::getenv("COLLSIM_SHM_DIR");
    return folder != nullptr && *folder != '\0' ? folder : "/dev/shm";
  }
};

/// What a rank has sent, counted as a simulation counts it.
struct Traffic {
  std::int64_t messages = 0;
  std::int64_t bytes = 0;
};

}  // namespace collsim::native
