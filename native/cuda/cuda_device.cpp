#include <fmt/format.h>

#include <cstring>
#include <deque>
#include <map>
#include <vector>

#include "common/error.hpp"
#include "native/cuda/kernel.hpp"
#include "native/device/device.hpp"
#include "native/device/driver.hpp"

namespace collsim::native {
namespace {

static_assert(sizeof(cudaIpcMemHandle_t) == sizeof(Export::handle));

int device_count() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess && count > 0) return count;
  throw RunError(fmt::format(
      "there is no usable CUDA device ({}); use host memory, or a GPU node",
      has_cuda_driver() ? cudaGetErrorString(status) : "the NVIDIA driver is not installed"));
}

/// For a call that may fail. The application must not find our error in cudaGetLastError.
bool succeeded(cudaError_t status) {
  if (status != cudaSuccess) cudaGetLastError();
  return status == cudaSuccess;
}

int current_device() {
  device_count();
  int index = 0;
  check_cuda(cudaGetDevice(&index), "cudaGetDevice");
  return index;
}

/// Any thread may call it, whatever device that thread has chosen.
class CudaDevice final : public Device {
 public:
  CudaDevice() {
    // An event on the legacy stream waits for every blocking stream, per-thread ones included.
    streams_[index(Stream::application)] = cudaStreamLegacy;
    for (cudaStream_t& stream : streams_) {
      if (stream == cudaStreamLegacy) continue;
      check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cudaStreamCreate");
    }
  }

  ~CudaDevice() override {
    const CurrentGpu current(index_);
    for (const auto& [key, opened] : opened_) close(opened);
    for (const auto& marks : marks_)
      spare_events_.insert(spare_events_.end(), marks.begin(), marks.end());
    for (cudaEvent_t event : spare_events_) cudaEventDestroy(event);
    for (cudaStream_t stream : streams_) {
      if (stream != cudaStreamLegacy) cudaStreamDestroy(stream);
    }
  }

  std::byte* allocate(Place place, std::size_t bytes) override {
    const CurrentGpu current(index_);
    void* memory = nullptr;
    if (place == Place::device) {
      check_cuda(cudaMalloc(&memory, bytes), "cudaMalloc");
    } else {
      check_cuda(cudaMallocHost(&memory, bytes), "cudaMallocHost");
    }
    return static_cast<std::byte*>(memory);
  }

  void release(Place place, std::byte* memory) noexcept override {
    const CurrentGpu current(index_);
    succeeded(place == Place::device ? cudaFree(memory) : cudaFreeHost(memory));
  }

  void copy(Stream stream, std::byte* target, const std::byte* source, std::size_t bytes) override {
    const CurrentGpu current(index_);
    check_cuda(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, streams_[index(stream)]),
               "cudaMemcpyAsync");
  }

  void reduce(Reduction reduction, const Sweep& sweep) override {
    const CurrentGpu current(index_);
    check_cuda(launch_fused_kernel(reduction, sweep, streams_[index(Stream::compute)]),
               "the reduction kernel");
  }

  void mark(Stream stream) override {
    const CurrentGpu current(index_);
    if (spare_events_.empty()) {
      cudaEvent_t event = nullptr;
      check_cuda(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "cudaEventCreate");
      spare_events_.push_back(event);
    }
    check_cuda(cudaEventRecord(spare_events_.back(), streams_[index(stream)]), "cudaEventRecord");
    marks_[index(stream)].push_back(spare_events_.back());
    spare_events_.pop_back();
  }

  bool passed(Stream stream) override {
    const CurrentGpu current(index_);
    std::deque<cudaEvent_t>& marks = marks_[index(stream)];
    const cudaError_t status = cudaEventQuery(marks.front());
    if (status == cudaErrorNotReady) return false;
    check_cuda(status, "a copy or a kernel");
    spare_events_.push_back(marks.front());
    marks.pop_front();
    return true;
  }

  bool share(const std::byte* memory, Export& result) override {
    const CurrentGpu current(index_);
    const std::optional<DeviceAllocation> allocation = device_allocation_at(memory);
    if (!allocation || allocation->base == 0) return false;
    // A handle names a whole allocation.
    const std::uint64_t offset = reinterpret_cast<std::uintptr_t>(memory) - allocation->base;
    Shared& shared = shared_[allocation->base];
    if (shared.identity != allocation->identity) {
      shared.identity = allocation->identity;
      shared.possible =
          succeeded(cudaIpcGetMemHandle(&shared.handle, const_cast<std::byte*>(memory - offset)));
    }
    result = {{}, allocation->base, offset};
    std::memcpy(result.handle.data(), &shared.handle, sizeof shared.handle);
    return shared.possible;
  }

  const std::byte* open(int owner, const Export& memory) override {
    const CurrentGpu current(index_);
    if (opened_.size() >= most_opened) close_all();
    const auto [found, is_new] = opened_.try_emplace({owner, memory.base});
    Opened& opened = found->second;
    // Another handle for the same address: the owner has freed the old allocation.
    if (is_new || opened.handle != memory.handle) {
      close(opened);
      opened = {memory.handle, nullptr};
      cudaIpcMemHandle_t handle;
      std::memcpy(&handle, memory.handle.data(), sizeof handle);
      if (!succeeded(cudaIpcOpenMemHandle(&opened.base, handle, cudaIpcMemLazyEnablePeerAccess))) {
        opened.base = nullptr;
      }
    }
    return opened.base == nullptr ? nullptr : static_cast<std::byte*>(opened.base) + memory.offset;
  }

  void close_all() override {
    const CurrentGpu current(index_);
    check_cuda(cudaStreamSynchronize(streams_[index(Stream::inwards)]), "a copy from another rank");
    for (const auto& [key, opened] : opened_) close(opened);
    opened_.clear();
  }

 private:
  /// An open handle keeps its owner's memory from being reused.
  static constexpr std::size_t most_opened = 1024;

  struct Shared {
    std::optional<std::uint64_t> identity;
    cudaIpcMemHandle_t handle{};
    bool possible = false;
  };
  struct Opened {
    decltype(Export::handle) handle{};
    void* base = nullptr;
  };

  static int index(Stream stream) { return static_cast<int>(stream); }
  static void close(const Opened& opened) {
    if (opened.base != nullptr) succeeded(cudaIpcCloseMemHandle(opened.base));
  }

  int index_ = current_device();
  std::array<cudaStream_t, streams> streams_{};
  std::array<std::deque<cudaEvent_t>, streams> marks_;
  std::vector<cudaEvent_t> spare_events_;
  std::map<std::uint64_t, Shared> shared_;                  ///< by address
  std::map<std::pair<int, std::uint64_t>, Opened> opened_;  ///< by owner and address there
};

}  // namespace

CurrentGpu::CurrentGpu(int index) : before_(current_cuda_context()) {
  int now = -1;
  if (before_ != nullptr && succeeded(cudaGetDevice(&now)) && now == index) return;
  changed_ = succeeded(cudaSetDevice(index));
}

void check_cuda(cudaError_t status, const char* call) {
  if (status != cudaSuccess) {
    throw RunError(fmt::format("{} failed: {}", call, cudaGetErrorString(status)));
  }
}

std::unique_ptr<Device> open_cuda_device() {
  return std::make_unique<CudaDevice>();
}

void choose_cuda_device(int index_on_host) {
  check_cuda(cudaSetDevice(index_on_host % device_count()), "cudaSetDevice");
}

}  // namespace collsim::native
