#pragma once

#include <array>
#include <memory>

#include "native/reduction/reduction.hpp"

namespace collsim::native {

/// Where memory lies. Pinned memory is the host's, and a device copies to and from it by itself.
enum class Place : std::uint8_t { host, pinned, device };

/// What another process needs to read a piece of device memory.
struct Export {
  std::array<char, 64> handle{};
  std::uint64_t base = 0;  ///< the allocation's address in its own process
  std::uint64_t offset = 0;
};

/// The little that collsim needs of a GPU. Errors are RunErrors.
class Device {
 public:
  /// Work on one stream runs in order. Streams overlap. The last takes only marks, which pass once
  /// the work that the application had queued on its default and blocking streams has finished.
  enum class Stream : std::uint8_t { compute, outwards, inwards, application };
  static constexpr int streams = 4;

  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  virtual std::byte* allocate(Place place, std::size_t bytes) = 0;
  virtual void release(Place place, std::byte* memory) noexcept = 0;

  /// These return at once.
  virtual void copy(Stream stream, std::byte* target, const std::byte* source,
                    std::size_t bytes) = 0;
  /// On the compute stream.
  virtual void reduce(Reduction reduction, const Sweep& sweep) = 0;
  /// Puts a mark behind the stream's work.
  virtual void mark(Stream stream) = 0;
  /// Whether the stream has passed its oldest mark, which is then gone.
  virtual bool passed(Stream stream) = 0;

  /// False for memory that cannot be shared, such as managed memory or a pool's.
  virtual bool share(const std::byte* memory, Export& result) = 0;
  /// Null if this device cannot reach it.
  virtual const std::byte* open(int owner, const Export& memory) = 0;
  /// What is open stays so until this. Its owner must not free it before.
  virtual void close_all() = 0;

  /// Waits for the work on a stream that has no marks.
  void drain(Stream stream) {
    mark(stream);
    while (!passed(stream)) {
    }
  }
};

/// Makes a CUDA device the calling thread's for a while. Afterwards the thread has the context that
/// it had, or none if it had none: choosing the former device again would start a context there.
class CurrentGpu {
 public:
  explicit CurrentGpu(int index);
  CurrentGpu(const CurrentGpu&) = delete;
  CurrentGpu& operator=(const CurrentGpu&) = delete;
  ~CurrentGpu();

 private:
  void* before_ = nullptr;
  bool changed_ = false;
};

/// The thread's current CUDA device. Throws a RunError that says why if there is none.
std::unique_ptr<Device> open_cuda_device();
/// Makes the host's devices current in turn, by the rank's index on its host.
void choose_cuda_device(int index_on_host);

}  // namespace collsim::native
