#pragma once

#include "common/machine/protocol.hpp"
#include "models/hosts/device_links.hpp"

namespace collsim {

/// The time that ranks' CPUs and GPUs take. Each function that is given a handler calls it when the
/// rank learns that the work is done.
class Processors {
 public:
  Processors(Scheduler& scheduler, DeviceLinks& links, HostCosts costs, int ranks)
      : scheduler_(&scheduler), links_(&links), costs_(std::move(costs)), busy_(ranks) {}

  /// When a send that the rank posts now can start to move.
  Time post(int rank, const Protocol& protocol) {
    if (protocol.kernel || costs_.post == Time{}) return scheduler_->now();
    return occupy(rank, busy_[rank].posting, costs_.post);
  }

  /// Whether reductions and copies take no time of their own. A running kernel reduces data as it
  /// passes through, far faster than any link delivers it.
  bool passes_are_free(const Protocol& protocol) const {
    if (protocol.kernel) return true;
    if (is_on_cpu(protocol)) return costs_.cpu.rate == unlimited && costs_.memory_rate == unlimited;
    return costs_.device.rate == unlimited && costs_.device.launch + costs_.device.sync == Time{};
  }
  /// A reduction or copy with this much memory traffic.
  void pass(int rank, Bytes traffic, const Protocol& protocol, Handler& done,
            std::uint64_t argument);
  void stage(int rank, Bytes size, bool to_host, Handler& done, std::uint64_t argument);
  void launch(int rank, Handler& done, std::uint64_t argument);

  /// From now on, ranks do not wait for the kernels that they launch. Each queues one every
  /// `issue`. Without one, they wait again.
  void queue_kernels(std::optional<Time> issue) { issue_ = issue; }
  /// The wait for the last queued kernel, if there was one. The queues are then empty.
  std::optional<Time> end_queue();

 private:
  /// Until when.
  struct Busy {
    Time posting;
    Time device;
    Time issuing = Time::never();  ///< while its queue is empty
  };

  bool is_on_cpu(const Protocol& protocol) const { return protocol.on_cpu || !costs_.has_gpus(); }
  Time occupy(int rank, Time& busy_until, Time length) {
    if (LinkTap* tap = links_->tap()) tap->occupies(rank, length);
    return busy_until = std::max(busy_until, scheduler_->now()) + length;
  }

  Scheduler* scheduler_;
  DeviceLinks* links_;
  HostCosts costs_;
  std::vector<Busy> busy_;
  std::optional<Time> issue_;
};

}  // namespace collsim
