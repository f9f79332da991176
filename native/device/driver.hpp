#pragma once

#include <cstdint>
#include <optional>

// Questions for the CUDA driver, which is found at run time. So a build without CUDA can still tell
// device memory when it sees it.
namespace collsim::native {

bool has_cuda_driver();

struct DeviceAllocation {
  std::uint64_t base = 0;
  std::uint64_t identity = 0;  ///< never used again in the process
  int device = 0;
  bool managed = false;  ///< the CPU and every GPU may touch it
};

/// Empty for host memory, and while the process has not started CUDA.
std::optional<DeviceAllocation> device_allocation_at(const void* address);

/// The calling thread's. Null if it has none.
void* current_cuda_context();

}  // namespace collsim::native
