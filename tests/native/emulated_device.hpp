#pragma once

#include "native/device/device.hpp"

namespace collsim::native {

/// A stand-in for a GPU, as strict as one. The CPU faults on its memory, work runs late and
/// streams run in any order, other processes open its memory by handle, and reductions run the real
/// kernel's code thread by thread. With `shares` false, every second handle is refused.
std::unique_ptr<Device> make_emulated_device(bool shares);
/// The process's own, and those of others that it has open.
std::size_t emulated_allocations();

/// Runs the fused kernel's threads one after another, on host memory.
void run_kernel_on_host(Reduction reduction, const Sweep& sweep);

}  // namespace collsim::native
