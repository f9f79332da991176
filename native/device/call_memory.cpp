#include "native/device/call_memory.hpp"

#include "native/device/driver.hpp"
#include "native/device/other_vendors.hpp"

namespace collsim::native {

CallMemory::CallMemory(const Invocation& call, int rank) {
  using enum Collective;
  if (call.count == 0 || !has_size(call.collective)) return;
  const bool is_root = rank == call.root;
  const bool has_output = call.output != nullptr &&
                          (is_root || (call.collective != reduce && call.collective != gather));
  const bool has_input =
      (is_root || call.collective != broadcast) && !(call.in_place && has_output);
  if (has_output) add(call.output);
  if (has_input && call.input != nullptr) add(call.input);
}

bool CallMemory::may_be_on_a_gpu() {
  return has_cuda_driver() || may_meet_other_vendors();
}

void CallMemory::add(const void* buffer) {
  const std::optional<DeviceAllocation> allocation = device_allocation_at(buffer);
  if (!allocation) {
    if (is_other_vendors_memory(buffer)) {
      obstacle = "a buffer lies on an AMD or Intel GPU; collsim takes host memory and CUDA's";
    } else {
      some_on_host = true;
    }
  } else if (allocation->managed) {
    gpu = gpu.value_or(allocation->device);
  } else {
    if (hidden_from_cpu && gpu != allocation->device) {
      obstacle = "the input and the output lie on different GPUs; put both on one";
    }
    gpu = allocation->device;
    hidden_from_cpu = true;
  }
}

}  // namespace collsim::native
