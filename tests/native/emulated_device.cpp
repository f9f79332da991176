#include "tests/native/emulated_device.hpp"

#include <sys/mman.h>

#include <deque>
#include <functional>
#include <map>

#include "common/base/random.hpp"
#include "common/error.hpp"
#include "native/device/fused_sweep.hpp"
#include "native/shared/segment.hpp"

namespace collsim::native {
namespace {

template <class T, Op Which>
struct OnHost {
  static void run(const FusedSweep& sweep) {
    // Fewer blocks than the kernel asks for, so that its threads stride too.
    const std::size_t threads =
        std::size_t{std::min(blocks_for(sweep, sizeof(T)), 2U)} * threads_per_block;
    for (std::size_t thread = threads; thread-- > 0;)
      reduce_share<T, Which>(sweep, thread, threads);
  }
};

/// Memory at an address that the CPU cannot touch.
struct Allocation {
  Segment segment;
  std::size_t bytes;
};

/// By that address, for all the devices of the process.
std::map<const std::byte*, Allocation> allocations;

std::byte* hide(Segment segment, std::size_t bytes) {
  auto* address = static_cast<std::byte*>(
      mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  allocations.emplace(address, Allocation{std::move(segment), bytes});
  return address;
}

void forget(std::byte* address) {
  munmap(address, allocations.extract(address).mapped().bytes);
}

auto allocation_at(const std::byte* address) {
  auto found = allocations.upper_bound(address);
  if (found == allocations.begin()) return allocations.end();
  --found;
  return address < found->first + found->second.bytes ? found : allocations.end();
}

/// Where the bytes really lie.
std::byte* reveal(const std::byte* address, std::size_t bytes, bool must_be_on_device) {
  const auto found = allocation_at(address);
  if (found == allocations.end()) {
    if (must_be_on_device) throw RunError("a kernel was given host memory");
    return const_cast<std::byte*>(address);
  }
  const std::size_t offset = address - found->first;
  if (offset + bytes > found->second.bytes) throw RunError("an access runs past its allocation");
  return found->second.segment.data() + offset;
}

class EmulatedDevice final : public Device {
 public:
  explicit EmulatedDevice(bool shares) : shares_(shares) {}
  ~EmulatedDevice() override { EmulatedDevice::close_all(); }

  std::byte* allocate(Place place, std::size_t bytes) override {
    return place == Place::device ? hide(Segment::create("/dev/shm", bytes), bytes)
                                  : new std::byte[bytes];
  }
  void release(Place place, std::byte* memory) noexcept override {
    place == Place::device ? forget(memory) : delete[] memory;
  }

  void copy(Stream stream, std::byte* target, const std::byte* source, std::size_t bytes) override {
    queue(stream).emplace_back(
        [=] { std::memcpy(reveal(target, bytes, false), reveal(source, bytes, false), bytes); });
  }
  void reduce(Reduction reduction, const Sweep& sweep) override {
    std::vector<const std::byte*> sources(sweep.source_count);
    for (int i = 0; i < sweep.source_count; ++i)
      sources[i] = reveal(sweep.sources[i], sweep.bytes, true);
    queue(Stream::compute).emplace_back([=] {
      run_kernel_on_host(reduction, {reveal(sweep.target, sweep.bytes, true), sources.data(),
                                     sweep.source_count, sweep.bytes});
    });
  }
  void mark(Stream stream) override { queue(stream).emplace_back(); }
  bool passed(Stream stream) override {
    if (random_.below(2) == 0) return false;
    const std::function<void()> work = std::move(queue(stream).front());
    queue(stream).pop_front();
    if (work) work();
    return !work;
  }

  bool share(const std::byte* memory, Export& result) override {
    const auto& [base, allocation] = *allocation_at(memory);
    const Handle handle{allocation.bytes, ++handles_};
    const std::string path = allocation.segment.path();
    result = {
        {}, reinterpret_cast<std::uintptr_t>(base), static_cast<std::uint64_t>(memory - base)};
    std::memcpy(result.handle.data(), &handle, sizeof handle);
    path.copy(result.handle.data() + sizeof handle, path.size());
    return shares_ || handles_ % 4 != 0;
  }
  const std::byte* open(int /*owner*/, const Export& memory) override {
    Handle handle{};
    std::memcpy(&handle, memory.handle.data(), sizeof handle);
    if (!shares_ && handle.number % 4 == 2) return nullptr;
    const std::string path = memory.handle.data() + sizeof handle;
    std::byte*& address = opened_[{path, memory.base}];
    if (address == nullptr) address = hide(Segment::open(path, handle.bytes), handle.bytes);
    return address + memory.offset;
  }
  void close_all() override {
    for (const auto& [key, address] : std::exchange(opened_, {})) forget(address);
  }

 private:
  /// The allocation's path follows it.
  struct Handle {
    std::size_t bytes;
    std::size_t number;
  };

  /// An empty function is a mark.
  std::deque<std::function<void()>>& queue(Stream stream) {
    return queues_.at(static_cast<int>(stream));
  }

  bool shares_;
  std::size_t handles_ = 0;
  Random random_{Seed{}};
  std::array<std::deque<std::function<void()>>, streams> queues_;
  std::map<std::pair<std::string, std::uint64_t>, std::byte*> opened_;
};

}  // namespace

std::unique_ptr<Device> make_emulated_device(bool shares) {
  return std::make_unique<EmulatedDevice>(shares);
}

std::size_t emulated_allocations() {
  return allocations.size();
}

void run_kernel_on_host(Reduction reduction, const Sweep& sweep) {
  split_for_kernel(sweep, kernel_for<OnHost>(reduction));
}

}  // namespace collsim::native
