#pragma once

// What NCCL finds when it starts: its own version, the CPU, the network plugin and its environment.

#include <optional>

#include "common/machine/machine.hpp"

namespace collsim::nccl {

enum class Cpu : std::uint8_t { intel, amd, arm };
enum class Plugin : std::uint8_t { none, aws };
enum class CrossNic : std::uint8_t { never, always, if_faster };

struct Setup {
  /// The defaults, for a machine without GPUs.
  explicit Setup(const Machine& machine);

  int version = 30;  ///< the number after "2."
  Cpu cpu = Cpu::intel;
  Plugin plugin = Plugin::none;
  Time plugin_latency{};
  bool nvlink = true;
  bool gpudirect = true;
  bool pxn = true;
  bool collnet = true;
  CrossNic cross_nic = CrossNic::if_faster;
  Bytes buffer{4 << 20};
  std::optional<Bytes> network_send_chunk{};
  /// What a log states, in place of what NCCL's rules would give.
  std::optional<int> channels{};
  std::optional<int> nvls_channels{};
  std::optional<int> p2p_channels{};
  std::optional<int> channels_per_peer{};
};

bool has_gpudirect(const Machine& machine);

}  // namespace collsim::nccl
