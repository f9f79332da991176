#pragma once

#include "native/device/device_link.hpp"
#include "native/options.hpp"

namespace collsim::native {

/// Carries out one rank's operations, on the host or on its device.
class Backend {
 public:
  /// Collective.
  Backend(MPI_Comm comm, const Options& options);

  /// Collective. Needed before any operation on a device.
  void open_device();
  void close_peers_memory() {
    if (device_) device_->close_all();
  }

  HostLink& host() { return host_; }
  const Ranks& ranks() const { return host_.ranks(); }
  Allocator& allocator() { return allocator_; }
  const Traffic& traffic() const { return traffic_; }

  void send(Transfer& transfer, bool on_device) {
    ++traffic_.messages;
    traffic_.bytes += static_cast<std::int64_t>(transfer.bytes);
    on_device&& transfer.bytes > 0 ? device_link_->send(transfer) : host_.send(transfer);
  }
  void receive(Transfer& transfer, bool on_device) {
    on_device&& transfer.bytes > 0 ? device_link_->receive(transfer) : host_.receive(transfer);
  }
  void reduce(Operation operation, Reduction reduction, const Sweep& sweep, bool on_device) {
    if (on_device) {
      device_link_->reduce(operation, reduction, sweep);
      return;
    }
    reduce_on_host(reduction, sweep);
    operation.finish();
  }
  /// A copy to `place` from the other side. Without a device, both sides are the host.
  void stage(Operation operation, const Sweep& sweep, Place place);

  bool poll() {
    const bool moved = host_.poll();
    return (device_link_ && device_link_->poll()) || moved;
  }

 private:
  HostLink host_;
  std::function<std::unique_ptr<Device>()> make_device_;
  std::optional<bool> gpu_aware_mpi_;
  std::unique_ptr<Device> device_;
  Allocator allocator_;
  std::unique_ptr<DeviceLink> device_link_;
  Traffic traffic_;
};

}  // namespace collsim::native
