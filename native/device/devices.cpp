#include "native/device/devices.hpp"

#include <algorithm>
#include <mutex>

#include "native/device/call_memory.hpp"

namespace collsim::native {

Devices::Devices(HostLink& host, const Options& options)
    : host_(&host),
      make_device_(options.open_device),
      gpu_aware_mpi_(options.gpu_aware_mpi),
      lends_buffers_(options.lend_device_buffers),
      checks_host_calls_(CallMemory::may_be_on_a_gpu()) {}

Devices::~Devices() {
  if (links_.empty()) return;
  const bool lent =
      std::ranges::any_of(links_, [](const auto& each) { return each.second.has_lent(); });
  links_.clear();
  try {
    close_peers_memory();
  } catch (const RunError&) {  // NOLINT(bugprone-empty-catch): a failed GPU reads nothing more.
  }
  scratch_->peers_have_left = lent ? host_->watch_departures() : [] { return true; };
  retire(std::move(scratch_));
}

void Devices::retire(std::unique_ptr<Scratch> scratch) {
  // Never destroyed: at exit a peer may still hold some, and the driver takes it back in order.
  static auto* retired = new std::vector<std::unique_ptr<Scratch>>;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  if (scratch) retired->push_back(std::move(scratch));
  std::erase_if(*retired, [](const auto& each) { return each->peers_have_left(); });
}

DeviceLink* Devices::look_up(const Invocation& call) {
  const CallMemory memory(call, host_->ranks().rank);
  if (memory.obstacle != nullptr) throw InputError(memory.obstacle);
  if (call.memory == Memory::host) {
    if (memory.hidden_from_cpu) {
      throw InputError("a buffer lies on a GPU; set the call's memory to Memory::cuda");
    }
    return nullptr;
  }
  if (!memory.gpu && !links_.empty()) return &links_.rbegin()->second;
  const auto found = links_.find(memory.gpu);
  return found != links_.end() ? &found->second : &open(memory.gpu);
}

DeviceLink& Devices::open(std::optional<int> gpu) {
  retire(nullptr);
  std::unique_ptr<Device> device;
  const auto make = [&] {
    std::optional<CurrentGpu> current;
    if (gpu) current.emplace(*gpu);
    device = make_device_();
  };
  if (links_.empty()) {
    MPI_Comm all = host_->ranks().all.get();
    on_every_rank(all, make);
    gpu_aware_mpi_ = mpi_takes_device_memory(all, gpu_aware_mpi_);
  } else {
    make();
  }
  Device& kept = *scratch_->devices.emplace_back(std::move(device));
  return links_.try_emplace(gpu, kept, *host_, allocator(), gpu_aware_mpi_ == true, lends_buffers_)
      .first->second;
}

void Devices::close_peers_memory() {
  for (const auto& device : scratch_->devices) device->close_all();
}

void Devices::note_that_peers_closed() {
  for (auto& [gpu, link] : links_) link.forget_loans();
}

}  // namespace collsim::native
