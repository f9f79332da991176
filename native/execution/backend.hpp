#pragma once

#include "native/device/devices.hpp"

namespace collsim::native {

/// Carries out one rank's operations, on the host or on its device.
class Backend {
 public:
  /// Collective.
  Backend(MPI_Comm comm, const Options& options);

  Devices& devices() { return devices_; }
  /// The GPU of the device operations and the scratch that follow.
  void use(DeviceLink& link) {
    device_link_ = &link;
    allocator().use(link.device());
  }

  HostLink& host() { return host_; }
  const Ranks& ranks() const { return host_.ranks(); }
  Allocator& allocator() { return devices_.allocator(); }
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
    return devices_.poll() || moved;
  }

 private:
  HostLink host_;
  Devices devices_;
  DeviceLink* device_link_ = nullptr;
  Traffic traffic_;
};

}  // namespace collsim::native
