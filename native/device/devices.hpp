#pragma once

#include "native/device/device_link.hpp"
#include "native/options.hpp"

namespace collsim::native {

/// The GPUs on which a communicator has met buffers, and its scratch memory.
class Devices {
 public:
  Devices(HostLink& host, const Options& options);
  Devices(const Devices&) = delete;
  Devices& operator=(const Devices&) = delete;
  /// Waits for nobody. Scratch that a peer may still have open is freed later, by the first
  /// communicator to open a device or to end after that peer has let go.
  ~Devices();

  /// The link of the GPU that holds the call's buffers, or null for a call on the host. The first
  /// call on a GPU is collective. Throws an InputError for buffers that are not what the call says.
  DeviceLink* link_for(const Invocation& call) {
    return call.memory == Memory::cuda || checks_host_calls_ ? look_up(call) : nullptr;
  }
  Allocator& allocator() { return scratch_->allocator; }

  void close_peers_memory();
  /// Every peer has called `close_peers_memory`.
  void note_that_peers_closed();

  bool poll() {
    bool moved = false;
    for (auto& [gpu, link] : links_) moved = link.poll() || moved;
    return moved;
  }

 private:
  struct Scratch {
    std::vector<std::unique_ptr<Device>> devices;
    Allocator allocator;
    /// Set once the communicator has ended.
    std::function<bool()> peers_have_left;
  };

  /// Frees the ended communicators' scratch that no peer holds, and adds to the rest.
  static void retire(std::unique_ptr<Scratch> scratch);
  DeviceLink* look_up(const Invocation& call);
  DeviceLink& open(std::optional<int> gpu);

  HostLink* host_;
  std::function<std::unique_ptr<Device>()> make_device_;
  std::optional<bool> gpu_aware_mpi_;
  bool lends_buffers_;
  bool checks_host_calls_;
  std::unique_ptr<Scratch> scratch_ = std::make_unique<Scratch>();
  /// By CUDA's index. The empty one is for a rank whose first call had no buffer on a GPU.
  std::map<std::optional<int>, DeviceLink> links_;
};

}  // namespace collsim::native
