// Takes the place of CUDA's runtime and driver, and of the kernel, on a host with two GPUs. It does
// the worst that CUDA's documentation allows: queued work runs only when something must wait for
// it, and what is undefined ends the process. The CPU faults on device memory.
//
// COLLSIM_MOCK_LACKS=pinned or ipc makes those calls fail.

#include <cuda.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "native/cuda/kernel.hpp"

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
struct CUctx_st {
  bool started = false;
};

struct CUstream_st {
  int gpu = 0;
  std::deque<std::function<void()>> work;
  std::size_t finished = 0;

  std::size_t queued() const { return finished + work.size(); }
  void run_until(std::size_t count) {
    for (; finished < count; ++finished, work.pop_front()) work.front()();
  }
};

struct CUevent_st {
  int gpu = 0;
  std::vector<std::pair<CUstream_st*, std::size_t>> awaited;
};

namespace {

constexpr int gpus = 2;
constexpr std::size_t page = 4096;

std::array<CUctx_st, gpus> contexts;
thread_local CUctx_st* context = nullptr;
std::array<CUstream_st, gpus> legacy_streams;
std::array<CUstream_st, gpus> per_thread_streams;

enum class Origin : std::uint8_t { plain, pool, managed, peer };

/// Its file starts with a page that counts the processes which have it open.
struct Allocation {
  Origin origin;
  int gpu;
  int file;
  std::size_t bytes;
  std::uint64_t identity;
  char* mapping;

  std::atomic<int>& openers() const { return *reinterpret_cast<std::atomic<int>*>(mapping); }
};

struct Handle {
  int process;
  int file;
  std::size_t bytes;
  std::uint64_t identity;
};

std::map<const char*, Allocation> allocations;

void require(bool holds, const char* otherwise) {
  if (holds) return;
  std::fprintf(stderr, "mock CUDA: %s\n", otherwise);
  std::abort();
}

bool lacks(std::string_view what) {
  const char* value = std::getenv("COLLSIM_MOCK_LACKS");
  return value != nullptr && what == value;
}

/// As the runtime does, it starts the first GPU for a thread that has chosen none.
int current_gpu() {
  if (context == nullptr) cudaSetDevice(0);
  return static_cast<int>(context - contexts.data());
}

CUstream_st& stream_of(cudaStream_t stream) {
  if (stream == nullptr || stream == cudaStreamLegacy) return legacy_streams.at(current_gpu());
  if (stream == cudaStreamPerThread) return per_thread_streams.at(current_gpu());
  require(stream->gpu == current_gpu(), "a stream of another GPU than the current one");
  return *stream;
}

cudaError_t map(void** address, Origin origin, std::size_t bytes, int file) {
  static std::uint64_t identities = 0;
  auto* mapping =
      static_cast<char*>(mmap(nullptr, page + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
  *address = mmap(nullptr, bytes, origin == Origin::managed ? PROT_READ | PROT_WRITE : PROT_NONE,
                  MAP_SHARED, file, page);
  allocations[static_cast<char*>(*address)] = {origin, current_gpu(), file,
                                               bytes,  ++identities,  mapping};
  return cudaSuccess;
}

cudaError_t allocate(void** address, Origin origin, std::size_t bytes) {
  const int file = memfd_create("gpu", 0);
  require(ftruncate(file, static_cast<off_t>(page + bytes)) == 0, "no memory");
  return map(address, origin, bytes, file);
}

cudaError_t unmap(void* address) {
  const Allocation gone = allocations.extract(static_cast<char*>(address)).mapped();
  munmap(address, gone.bytes);
  munmap(gone.mapping, page + gone.bytes);
  close(gone.file);
  return cudaSuccess;
}

/// Null for the host's memory.
const std::pair<const char* const, Allocation>* allocation_at(const void* address) {
  auto found = allocations.upper_bound(static_cast<const char*>(address));
  if (found == allocations.begin()) return nullptr;
  --found;
  return address < found->first + found->second.bytes ? &*found : nullptr;
}

char* reveal(const void* address) {
  auto* at = static_cast<char*>(const_cast<void*>(address));
  const auto* found = allocation_at(address);
  return found == nullptr ? at : found->second.mapping + page + (at - found->first);
}

std::int32_t* for_a_kernel(const void* address) {
  const auto* found = allocation_at(address);
  require(found != nullptr &&
              (found->second.origin == Origin::managed || found->second.gpu == current_gpu()),
          "a kernel was given memory that is not its GPU's");
  return reinterpret_cast<std::int32_t*>(reveal(address));
}

}  // namespace

cudaError_t collsim::native::launch_fused_kernel(Reduction reduction, const Sweep& sweep,
                                                 cudaStream_t stream) {
  require(reduction.type == Type::int32 && reduction.op == Op::sum, "only sums of int32");
  std::vector<const std::int32_t*> sources(sweep.source_count);
  for (int i = 0; i < sweep.source_count; ++i) sources[i] = for_a_kernel(sweep.sources[i]);
  stream_of(stream).work.emplace_back(
      [sources, target = for_a_kernel(sweep.target), count = sweep.bytes / 4] {
        for (std::size_t i = 0; i < count; ++i) {
          std::int32_t sum = 0;
          for (const std::int32_t* source : sources) sum += source[i];
          target[i] = sum;
        }
      });
  return cudaSuccess;
}

extern "C" {

CUresult cuPointerGetAttribute(void* result, CUpointer_attribute attribute, CUdeviceptr address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's own form of an address
  const auto* found = allocation_at(reinterpret_cast<const void*>(address));
  if (found == nullptr) return CUDA_ERROR_INVALID_VALUE;
  const auto& [base, allocation] = *found;
  const auto answer = [&](CUpointer_attribute asked, auto value) {
    if (attribute == asked) *static_cast<decltype(value)*>(result) = value;
  };
  answer(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_MEMORYTYPE_DEVICE);
  answer(CU_POINTER_ATTRIBUTE_BUFFER_ID, allocation.identity);
  answer(CU_POINTER_ATTRIBUTE_IS_MANAGED, allocation.origin == Origin::managed);
  answer(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, allocation.gpu);
  answer(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, base);
  return CUDA_SUCCESS;
}
CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** results,
                                CUdeviceptr address) {
  for (unsigned i = 0; i < count; ++i) cuPointerGetAttribute(results[i], attributes[i], address);
  return CUDA_SUCCESS;
}
CUresult cuCtxGetCurrent(CUcontext* result) {
  *result = context;
  return CUDA_SUCCESS;
}
CUresult cuCtxSetCurrent(CUcontext chosen) {
  context = chosen;
  return CUDA_SUCCESS;
}
CUresult cuDevicePrimaryCtxGetState(CUdevice gpu, unsigned* /*flags*/, int* active) {
  *active = contexts.at(gpu).started ? 1 : 0;
  return CUDA_SUCCESS;
}

cudaError_t cudaGetLastError() {
  return cudaSuccess;
}
const char* cudaGetErrorString(cudaError_t /*error*/) {
  return "the mock lacks it";
}
cudaError_t cudaGetDeviceCount(int* count) {
  *count = gpus;
  return cudaSuccess;
}
cudaError_t cudaGetDevice(int* gpu) {
  *gpu = context == nullptr ? 0 : current_gpu();
  return cudaSuccess;
}
cudaError_t cudaSetDevice(int gpu) {
  context = &contexts.at(gpu);
  context->started = true;
  return cudaSuccess;
}
cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  *free = *total = std::size_t{1} << 34;
  for (const auto& [base, each] : allocations)
    *free -= each.origin == Origin::peer ? 0 : each.bytes;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** address, size_t bytes) {
  return allocate(address, Origin::plain, bytes);
}
cudaError_t cudaMallocAsync(void** address, size_t bytes, cudaStream_t /*stream*/) {
  return allocate(address, Origin::pool, bytes);
}
cudaError_t cudaMallocManaged(void** address, size_t bytes, unsigned /*flags*/) {
  return allocate(address, Origin::managed, bytes);
}
cudaError_t cudaFree(void* address) {
  current_gpu();
  require(allocation_at(address)->second.openers() == 0,
          "memory was freed while a peer has it open");
  return unmap(address);
}
cudaError_t cudaMallocHost(void** address, size_t bytes) {
  if (lacks("pinned")) return cudaErrorMemoryAllocation;
  *address = std::malloc(bytes);
  return cudaSuccess;
}
cudaError_t cudaFreeHost(void* address) {
  std::free(address);
  return cudaSuccess;
}

cudaError_t cudaIpcGetMemHandle(cudaIpcMemHandle_t* result, void* address) {
  const Allocation& allocation = allocations.at(static_cast<char*>(address));
  if (allocation.origin != Origin::plain) return cudaErrorInvalidValue;
  const Handle handle{getpid(), allocation.file, allocation.bytes, allocation.identity};
  *result = {};
  std::memcpy(result, &handle, sizeof handle);
  return cudaSuccess;
}
cudaError_t cudaIpcOpenMemHandle(void** address, cudaIpcMemHandle_t given, unsigned /*flags*/) {
  if (lacks("ipc")) return cudaErrorPeerAccessUnsupported;
  Handle handle{};
  std::memcpy(&handle, &given, sizeof handle);
  const std::string path =
      "/proc/" + std::to_string(handle.process) + "/fd/" + std::to_string(handle.file);
  const int file = open(path.c_str(), O_RDWR);
  require(file >= 0, "a handle of freed memory was opened");
  map(address, Origin::peer, handle.bytes, file);
  ++allocation_at(*address)->second.openers();
  return cudaSuccess;
}
cudaError_t cudaIpcCloseMemHandle(void* address) {
  --allocation_at(address)->second.openers();
  return unmap(address);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  require(flags == cudaStreamNonBlocking, "only non-blocking streams");
  *stream = new CUstream_st{current_gpu(), {}};
  return cudaSuccess;
}
cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  delete stream;
  return cudaSuccess;
}
cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  stream_of(stream).run_until(stream_of(stream).queued());
  return cudaSuccess;
}
cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* argument) {
  stream_of(stream).work.emplace_back([=] { function(argument); });
  return cudaSuccess;
}
cudaError_t cudaMemsetAsync(void* target, int value, size_t bytes, cudaStream_t stream) {
  stream_of(stream).work.emplace_back([=] { std::memset(reveal(target), value, bytes); });
  return cudaSuccess;
}
cudaError_t cudaMemcpyAsync(void* target, const void* source, size_t bytes, cudaMemcpyKind /*kind*/,
                            cudaStream_t stream) {
  stream_of(stream).work.emplace_back([=] { std::memcpy(reveal(target), reveal(source), bytes); });
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  *event = new CUevent_st{current_gpu(), {}};
  return cudaSuccess;
}
cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  CUstream_st* on = &stream_of(stream);
  require(event->gpu == current_gpu(), "an event of another GPU than its stream's");
  event->awaited = {{on, on->queued()}};
  if (on == &legacy_streams.at(event->gpu)) {
    CUstream_st* blocking = &per_thread_streams.at(event->gpu);
    event->awaited.emplace_back(blocking, blocking->queued());
  }
  return cudaSuccess;
}
cudaError_t cudaEventQuery(cudaEvent_t event) {
  current_gpu();
  if (event->awaited.empty()) return cudaSuccess;
  event->awaited.back().first->run_until(event->awaited.back().second);
  event->awaited.pop_back();
  return cudaErrorNotReady;
}
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
