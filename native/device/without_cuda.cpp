// Takes the place of native/cuda/ in a build without it.

#ifndef COLLSIM_CUDA

#include "common/error.hpp"
#include "native/device/device.hpp"

namespace collsim::native {

CurrentGpu::CurrentGpu(int /*index*/) {}

std::unique_ptr<Device> open_cuda_device() {
  throw RunError(
      "there is no usable CUDA device, since this build has no CUDA; use host memory, or configure "
      "with nvcc on the PATH and -DCOLLSIM_CUDA=ON");
}

void choose_cuda_device(int /*index_on_host*/) {
  open_cuda_device();
}

}  // namespace collsim::native

#endif
