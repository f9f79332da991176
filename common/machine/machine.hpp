#pragma once

#include <memory>

#include "common/machine/protocol.hpp"

namespace collsim {

/// What reductions and copies cost on a processor. A pass over s sources takes
/// launch + (s + 1) * bytes / rate. A rank's passes run one at a time, and the rank learns of the
/// end of each `sync` later.
struct Processor {
  Time launch{};
  Time sync{};
  Rate rate = unlimited;  ///< of memory traffic, for one rank
};

enum class GpuGeneration : std::uint8_t { none, volta, ampere, hopper, blackwell };

/// In the order of host.mpi's options.
enum class MpiRules : std::uint8_t { tuned, node_aware, tuned_4_0 };

class Settings;

/// The costs of a host. The defaults are an ideal one, where only the network takes time.
struct HostCosts {
  /// Each send takes this much of the rank's CPU, one after another, before it starts to move.
  Time post{};
  /// The least time between two messages that leave one NIC.
  Time nic_gap{};
  /// Added to the fabric's latency for each message between nodes.
  Time nic_latency{};
  /// The share of its link's rate that a NIC achieves. Machine::rate includes it.
  double nic_share = 1;
  /// A larger message waits for its receive, and for a round trip.
  Bytes rendezvous{INT64_MAX};

  /// Between two ranks of a node. The rate holds for each rank in each direction.
  Time node_latency{};
  Rate node_rate = unlimited;
  /// The node's switch can reduce and multicast.
  bool switch_reduces = false;
  /// So can the network's switches.
  bool network_reduces = false;
  /// Each pair of ranks has a link with an equal part of `node_rate`.
  bool pairwise_links = false;
  /// For each rank in each direction. It carries the rank's network traffic and staging copies.
  Rate pcie_rate = unlimited;
  /// Of host memory, shared by all the CPU's passes and messages in the node.
  Rate memory_rate = unlimited;

  GpuGeneration generation = GpuGeneration::none;
  /// The rank's own processor: its GPU if it has one. The CPU serves Protocol::on_cpu.
  Processor device{};
  Processor cpu{};
  /// A copy between device and host takes this, plus its bytes at pcie_rate.
  Time staging{};

  /// The scenario's `host` keys, among which a GPU library finds its own. Null without GPUs.
  std::shared_ptr<const Settings> keys{};
  MpiRules mpi = MpiRules::tuned;

  bool has_gpus() const { return generation != GpuGeneration::none; }
};

/// What cost formulas know of a machine. They assume no contention and no lateness.
struct Machine {
  /// Across the idle fabric, from the job's first node to its last.
  Time latency = Time::from_us(2);
  Rate rate = Rate::from_gbps(100);  ///< of payload, for each NIC
  int nics = 1;                      ///< on each host
  int ranks_per_host = 1;            ///< that a host can hold; each has an equal part of the NICs
  HostCosts host{};
};

}  // namespace collsim
