#include "native/device/driver.hpp"

#include <array>

#include "native/device/device.hpp"
#include "native/device/symbols.hpp"

namespace collsim::native {
namespace {

/// The driver's binary interface, from cuda.h.
struct CudaDriver {
  enum Attribute : std::uint8_t {
    memory_type = 2,
    buffer_id = 7,
    is_managed = 8,
    device_ordinal = 9,
    range_start = 11
  };
  static constexpr unsigned memory_type_host = 1;

  CudaDriver() {
    void* library = dlopen("libcuda.so.1", RTLD_LAZY);
    if (library == nullptr) return;
    find_symbol(library, "cuPointerGetAttributes", get_attributes);
    find_symbol(library, "cuCtxGetCurrent", get_context);
    find_symbol(library, "cuCtxSetCurrent", set_context);
  }

  int (*get_attributes)(unsigned count, int* attributes, void** results,
                        std::uintptr_t address) = nullptr;
  int (*get_context)(void** context) = nullptr;
  int (*set_context)(void* context) = nullptr;
};

const CudaDriver& cuda_driver() {
  static const CudaDriver driver;
  return driver;
}

}  // namespace

bool has_cuda_driver() {
  return cuda_driver().get_attributes != nullptr;
}

std::optional<DeviceAllocation> device_allocation_at(const void* address) {
  if (!has_cuda_driver()) return std::nullopt;
  DeviceAllocation allocation;
  unsigned type = 0;  // stays so for memory that CUDA does not know
  unsigned managed = 0;
  std::array<int, 5> attributes{CudaDriver::memory_type, CudaDriver::buffer_id,
                                CudaDriver::is_managed, CudaDriver::device_ordinal,
                                CudaDriver::range_start};
  std::array<void*, 5> results{&type, &allocation.identity, &managed, &allocation.device,
                               &allocation.base};
  const int status =
      cuda_driver().get_attributes(attributes.size(), attributes.data(), results.data(),
                                   reinterpret_cast<std::uintptr_t>(address));
  if (status != 0 || type == 0 || type == CudaDriver::memory_type_host) return std::nullopt;
  allocation.managed = managed != 0;
  return allocation;
}

void* current_cuda_context() {
  void* context = nullptr;
  if (has_cuda_driver()) cuda_driver().get_context(&context);
  return context;
}

CurrentGpu::~CurrentGpu() {
  if (changed_) cuda_driver().set_context(before_);
}

}  // namespace collsim::native
