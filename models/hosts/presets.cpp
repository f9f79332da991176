// docs/hosts.md gives the source of each figure.

#include "models/hosts/host_keys.hpp"

namespace collsim {
namespace {

using Implied = std::vector<std::pair<std::string, std::string>>;

/// The base with some figures replaced or added.
Implied changed(Implied base, const Implied& changes) {
  for (const auto& change : changes) {
    std::erase_if(base, [&](const auto& entry) { return entry.first == change.first; });
    base.push_back(change);
  }
  return base;
}

/// The library that GPU programs use, and the costs of software, which change little from one GPU
/// to the next.
const Implied gpu_software{{"job.algorithm", "nccl"},         {"host.post", "0.32us"},
                           {"host.message_rate", "1.1e7"},    {"host.nic_latency", "2.4us"},
                           {"host.rendezvous", "8KiB"},       {"host.link_latency", "3.3us"},
                           {"host.core_bandwidth", "20GB/s"}, {"host.kernel_launch", "2.5us"},
                           {"host.kernel_sync", "4.1us"},     {"host.copy_latency", "6.5us"},
                           {"host.kernel_hop", "0.6us"},      {"host.proxy_hop", "2.1us"},
                           {"host.proxy_step", "1.5us"}};

const Implied a100_host = changed(gpu_software, {{"fabric.bandwidth", "200Gbps"},
                                                 {"host.ranks", "8"},
                                                 {"host.nics", "8"},
                                                 {"host.gpu", "ampere"},
                                                 {"host.link_bandwidth", "240GB/s"},
                                                 {"host.pcie_bandwidth", "26.5GB/s"},
                                                 {"host.memory_bandwidth", "335GB/s"},
                                                 {"host.gpu_bandwidth", "1670GB/s"},
                                                 {"host.channel_bandwidth", "10GB/s"}});

const Implied h100_host = changed(gpu_software, {{"fabric.bandwidth", "400Gbps"},
                                                 {"host.ranks", "8"},
                                                 {"host.nics", "8"},
                                                 {"host.gpu", "hopper"},
                                                 {"host.nvls", "true"},
                                                 {"host.link_bandwidth", "370.8GB/s"},
                                                 {"host.pcie_bandwidth", "53GB/s"},
                                                 {"host.memory_bandwidth", "500GB/s"},
                                                 {"host.gpu_bandwidth", "2750GB/s"},
                                                 {"host.channel_bandwidth", "18.35GB/s"},
                                                 {"host.kernel_launch", "4.5us"},
                                                 {"host.kernel_sync", "2.1us"},
                                                 {"host.kernel_hop", "0.8us"}});

const Implied b200_host = changed(h100_host, {{"host.gpu", "blackwell"},
                                              {"host.link_bandwidth", "721.8GB/s"},
                                              {"host.memory_bandwidth", "590GB/s"},
                                              {"host.gpu_bandwidth", "6560GB/s"},
                                              {"host.channel_bandwidth", "20GB/s"},
                                              {"host.kernel_launch", "7.5us"},
                                              {"host.kernel_hop", "1.2us"}});

/// RCCL is taken for NCCL without LL128, choosing by the tables of a GPU of the same years.
const Implied rccl_software =
    changed(gpu_software, {{"host.ranks", "8"}, {"host.nccl.protocols", "no-ll128"}});

const Implied on_efa{{"network.transport", "efa"},         {"host.nccl.plugin", "aws"},
                     {"host.nccl.plugin_latency", "75us"}, {"host.nccl.buffer", "8MiB"},
                     {"host.nccl.send_chunk", "512KiB"},   {"fabric.bandwidth", "100Gbps"},
                     {"host.nic_latency", "20us"},         {"host.proxy_hop", "20us"}};

const Registered<HostPreset> ideal{{"ideal", "No overheads, no rendezvous, free reductions.", {}}};

const Registered<HostPreset> dgx_a100{
    {"dgx-a100", "8 A100 of 80 GB on NVSwitch, 8 NICs of 200Gbps.", a100_host}};

const Registered<HostPreset> dgx_h100{
    {"dgx-h100", "8 H100 on an NVSwitch that reduces, 8 NICs of 400Gbps.", h100_host}};

const Registered<HostPreset> dgx_h200{
    {"dgx-h200", "The same with H200, whose memory is faster.",
     changed(h100_host, {{"host.gpu_bandwidth", "3940GB/s"}, {"host.gpu_memory", "140GiB"}})}};

const Registered<HostPreset> dgx_b200{
    {"dgx-b200", "8 B200 on an NVSwitch that reduces, 8 NICs of 400Gbps.", b200_host}};

const Registered<HostPreset> gb200_nvl72{
    {"gb200-nvl72", "4 B200 and 4 NICs of 400Gbps. The 18 hosts of a rack share one NVLink fabric.",
     changed(b200_host, {{"host.ranks", "4"},
                         {"host.nics", "4"},
                         {"host.nvlink_domain", "18"},
                         {"host.memory_bandwidth", "840GB/s"},
                         {"host.gpu_memory", "185GiB"},
                         {"host.gpu_tflops", "2500"},
                         {"host.nccl.cpu", "arm"}})}};

const Registered<HostPreset> gh200{
    {"gh200", "4 Grace Hopper modules with NVLinks for each pair, 4 NICs of 200Gbps.",
     changed(gpu_software, {{"fabric.bandwidth", "200Gbps"},
                            {"host.ranks", "4"},
                            {"host.nics", "4"},
                            {"host.gpu", "hopper"},
                            {"host.link_topology", "pairwise"},
                            {"host.link_bandwidth", "370.8GB/s"},
                            {"host.pcie_bandwidth", "370GB/s"},
                            {"host.memory_bandwidth", "1640GB/s"},
                            {"host.gpu_bandwidth", "3280GB/s"},
                            {"host.gpu_memory", "96GiB"},
                            {"host.channel_bandwidth", "18.35GB/s"}})}};

const Registered<HostPreset> mi250x{
    {"mi250x", "4 MI250X, whose 8 dies are the ranks, and 4 NICs of 200Gbps, as on Frontier.",
     changed(rccl_software, {{"fabric.bandwidth", "200Gbps"},
                             {"host.nics", "4"},
                             {"host.gpu", "ampere"},
                             {"host.link_bandwidth", "77GB/s"},
                             {"host.pcie_bandwidth", "26.5GB/s"},
                             {"host.memory_bandwidth", "168GB/s"},
                             {"host.gpu_bandwidth", "1340GB/s"},
                             {"host.gpu_memory", "64GiB"},
                             {"host.gpu_tflops", "191.5"},
                             {"host.channel_bandwidth", "10GB/s"},
                             {"host.proxy_step", "6.5us"},
                             {"host.nccl.cpu", "amd"}})}};

const Registered<HostPreset> mi300x{
    {"mi300x", "8 MI300X with a link for each pair, 8 NICs of 400Gbps.",
     changed(rccl_software, {{"fabric.bandwidth", "400Gbps"},
                             {"host.nics", "8"},
                             {"host.gpu", "hopper"},
                             {"host.link_topology", "pairwise"},
                             {"host.link_bandwidth", "345GB/s"},
                             {"host.pcie_bandwidth", "53GB/s"},
                             {"host.memory_bandwidth", "500GB/s"},
                             {"host.gpu_bandwidth", "4350GB/s"},
                             {"host.gpu_memory", "192GiB"},
                             {"host.gpu_tflops", "1307"},
                             {"host.channel_bandwidth", "18.35GB/s"}})}};

const Registered<HostPreset> aws_p4d{
    {"aws-p4d", "8 A100 of 40 GB on NVSwitch, 4 EFAs of 100Gbps.",
     changed(changed(a100_host, on_efa), {{"host.nics", "4"},
                                          {"host.gpu_memory", "40GiB"},
                                          {"host.gpu_bandwidth", "1280GB/s"},
                                          {"host.proxy_hop", "75us"}})}};

const Registered<HostPreset> aws_p5{
    {"aws-p5", "8 H100 on an NVSwitch that reduces, 32 EFAs of 100Gbps.",
     changed(changed(h100_host, on_efa),
             {{"host.nics", "32"}, {"host.proxy_step", "2us"}, {"host.nccl.cpu", "amd"}})}};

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
