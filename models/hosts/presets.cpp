// docs/hosts.md gives the source of each figure.

#include "models/hosts/host_keys.hpp"

namespace collsim {
namespace {

using Implied = std::vector<std::pair<std::string, std::string>>;

/// Adds the library that GPU programs use, and the costs of software, which change little from one
/// GPU to the next.
Implied gpu_host(Implied hardware) {
  hardware.insert(hardware.end(), {{"job.algorithm", "nccl"},
                                   {"host.post", "0.32us"},
                                   {"host.message_rate", "1.1e7"},
                                   {"host.nic_latency", "2.4us"},
                                   {"host.rendezvous", "8KiB"},
                                   {"host.link_latency", "3.3us"},
                                   {"host.core_bandwidth", "20GB/s"},
                                   {"host.kernel_launch", "2.5us"},
                                   {"host.kernel_sync", "4.1us"},
                                   {"host.copy_latency", "6.5us"},
                                   {"host.kernel_hop", "0.6us"},
                                   {"host.proxy_hop", "2.1us"}});
  return hardware;
}

const Registered<HostPreset> ideal{{"ideal", "No overheads, no rendezvous, free reductions.", {}}};

const Registered<HostPreset> dgx_a100{{"dgx-a100", "8 A100 on NVSwitch, 8 NICs of 200Gbps.",
                                       gpu_host({{"fabric.bandwidth", "200Gbps"},
                                                 {"host.ranks", "8"},
                                                 {"host.nics", "8"},
                                                 {"host.gpu", "ampere"},
                                                 {"host.link_bandwidth", "240GB/s"},
                                                 {"host.pcie_bandwidth", "26.5GB/s"},
                                                 {"host.memory_bandwidth", "335GB/s"},
                                                 {"host.gpu_bandwidth", "1280GB/s"},
                                                 {"host.channel_bandwidth", "10GB/s"}})}};

const Registered<HostPreset> dgx_h100{{"dgx-h100",
                                       "8 H100 on an NVSwitch that reduces, 8 NICs of 400Gbps.",
                                       gpu_host({{"fabric.bandwidth", "400Gbps"},
                                                 {"host.ranks", "8"},
                                                 {"host.nics", "8"},
                                                 {"host.gpu", "hopper"},
                                                 {"host.nvls", "true"},
                                                 {"host.link_bandwidth", "370.8GB/s"},
                                                 {"host.pcie_bandwidth", "53GB/s"},
                                                 {"host.memory_bandwidth", "500GB/s"},
                                                 {"host.gpu_bandwidth", "2750GB/s"},
                                                 {"host.channel_bandwidth", "18.35GB/s"}})}};

const Registered<HostPreset> gh200{{"gh200",
                                    "4 Grace Hopper modules joined by NVLink, 4 NICs of 200Gbps.",
                                    gpu_host({{"fabric.bandwidth", "200Gbps"},
                                              {"host.ranks", "4"},
                                              {"host.nics", "4"},
                                              {"host.gpu", "hopper"},
                                              {"host.link_bandwidth", "370.8GB/s"},
                                              {"host.pcie_bandwidth", "370GB/s"},
                                              {"host.memory_bandwidth", "1640GB/s"},
                                              {"host.gpu_bandwidth", "3280GB/s"},
                                              {"host.channel_bandwidth", "18.35GB/s"}})}};

const Registered<HostPreset> cpu{{"cpu",
                                  "2 sockets of 64 cores, a rank on each core, 2 NICs of 100Gbps.",
                                  {{"fabric.bandwidth", "100Gbps"},
                                   {"host.ranks", "128"},
                                   {"host.nics", "2"},
                                   {"host.post", "0.18us"},
                                   {"host.message_rate", "1.1e7"},
                                   {"host.nic_latency", "0.7us"},
                                   {"host.rendezvous", "8KiB"},
                                   {"host.link_latency", "0.37us"},
                                   {"host.link_bandwidth", "10GB/s"},
                                   {"host.pcie_bandwidth", "26.5GB/s"},
                                   {"host.ranks_per_pcie_link", "64"},
                                   {"host.memory_bandwidth", "335GB/s"},
                                   {"host.core_bandwidth", "20GB/s"}}}};

}  // namespace
}  // namespace collsim
