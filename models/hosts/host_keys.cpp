#include "models/hosts/host_keys.hpp"

#include <array>
#include <cmath>

#include "common/machine/host_declarations.hpp"
#include "models/hosts/job_costs.hpp"

namespace collsim {
namespace {

Declaration count_key(std::string key, std::string help, std::string max) {
  return {.key = std::move(key),
          .kind = Kind::integer,
          .help = std::move(help),
          .fallback = "1",
          .min = "1",
          .max = std::move(max)};
}

const Key<std::string> preset{{.key = "host.preset",
                               .kind = Kind::name,
                               .help = "Defaults for the other host keys, fabric.bandwidth and "
                                       "job.algorithm. A key that is given overrides it.",
                               .fallback = "ideal",
                               .options = Registry<HostPreset>::options}};
const Key<std::int64_t> ranks_per_host{count_key("host.ranks", "Ranks (GPUs) per host.", "4096")};
const Key<std::string> gpu{
    {.key = "host.gpu",
     .kind = Kind::name,
     .help = "Whether ranks are GPUs, and of which generation.",
     .fallback = "none",
     // In the order of GpuGeneration.
     .options = fixed_options(
         {{"none", ""}, {"volta", ""}, {"ampere", ""}, {"hopper", ""}, {"blackwell", ""}})}};

const Key<Time> post{time_key("host.post", "The rank's CPU time to post one send.")};
const Key<double> message_rate{{.key = "host.message_rate",
                                .kind = Kind::number,
                                .help = "Messages that a NIC can send in a second.",
                                .when_absent = "unlimited",
                                .min = "1",
                                .max = "1e12"}};
const Key<Time> nic_latency{time_key(
    "host.nic_latency", "What the two hosts add to the latency of a message between them.")};
const Key<Bytes> rendezvous{
    {.key = "host.rendezvous",
     .kind = Kind::size,
     .help = "A larger message waits for its receive, and for a round trip.",
     .when_absent = "no message does"}};
const Key<std::int64_t> queue_pair_count{
    count_key("network.queue_pairs",
              "Connections over which each message is split, in whole packets. ECMP hashes each "
              "one by itself.",
              "128")};

const Key<Time> link_latency{
    time_key("host.link_latency", "Of a message between two ranks of a host.")};
const Key<Rate> link_bandwidth{rate_key("host.link_bandwidth",
                                        "What a rank can send to, and receive from, the others on "
                                        "its host: NVLink, or copies through shared memory.")};
const Key<std::string> link_topology{for_gpus(
    {.key = "host.link_topology",
     .kind = Kind::name,
     .help = "How NVLink joins a host's GPUs.",
     .fallback = "switch",
     // In the order of PeerLinks.
     .options = fixed_options(
         {{"switch", "Through an NVSwitch, so that one peer can have all of host.link_bandwidth."},
          {"pairwise", "A link for each pair, with an equal part of host.link_bandwidth."}})})};
const Key<std::int64_t> nvlink_domain{for_gpus(count_key(
    "host.nvlink_domain",
    "Hosts that share one NVLink fabric, counted from host 0. Their GPUs reach each other without "
    "the NICs.",
    "4096"))};
const Key<bool> switch_reduces{for_gpus({.key = "host.nvls",
                                         .kind = Kind::flag,
                                         .help = "The host's NVSwitch can reduce and multicast.",
                                         .fallback = "false"})};
const Key<bool> network_reduces{
    for_gpus({.key = "fabric.sharp",
              .kind = Kind::flag,
              .help = "The switches reduce, as with SHARP. NCCL uses them for an allreduce.",
              .fallback = "false"})};
const Key<Rate> pcie_bandwidth{rate_key("host.pcie_bandwidth",
                                        "Of a PCIe link, in each direction. It carries its ranks' "
                                        "network traffic, and copies between device and host.")};
const Key<std::int64_t> pcie_ranks{
    count_key("host.ranks_per_pcie_link", "Ranks that share one PCIe link.", "4096")};
const Key<Rate> memory_bandwidth{rate_key(
    "host.memory_bandwidth",
    "Of host memory, reads plus writes, shared by all the CPU's reductions, copies and messages.")};
const Key<Rate> core_bandwidth{rate_key(
    "host.core_bandwidth",
    "The memory traffic, reads plus writes, of one rank that reduces or copies on the CPU.")};

const Key<Rate> gpu_bandwidth{for_gpus(
    rate_key("host.gpu_bandwidth",
             "The memory traffic, reads plus writes, of a kernel that reduces or copies."))};
const Key<Time> launch{for_gpus(time_key("host.kernel_launch", "To launch one kernel."))};
const Key<Time> sync{
    for_gpus(time_key("host.kernel_sync", "From the end of a kernel until the rank knows of it."))};
const Key<Time> call_issue{
    for_gpus({.key = "host.call_issue",
              .kind = Kind::time,
              .help = "The CPU's time to queue one of NCCL's calls. With job.timing=queued, no "
                      "call takes less.",
              .fallback = "5us",
              .max = "10s"})};
const Key<Time> staging{
    for_gpus(time_key("host.copy_latency", "The fixed cost of a copy between device and host."))};

const Key<double> nic_efficiency{{.key = "host.nic_efficiency",
                                  .kind = Kind::share,
                                  .help = "The share of its link's rate that a NIC achieves.",
                                  .fallback = "1",
                                  .min = "0.001",
                                  .max = "1"}};
const Key<double> nic_spread{
    {.key = "host.nic_spread",
     .kind = Kind::share,
     .help = "NICs and paths differ, and a job goes at the pace of its slowest. This is what each "
             "doubling of its nodes, beyond two, adds to a byte's time on a host's link.",
     .fallback = "0",
     .min = "0",
     .max = "1"}};
const Key<Bytes> cache_size{{.key = "host.cache",
                             .kind = Kind::size,
                             .help = "The vectors of all a host's ranks stay in its caches while "
                                     "they add up to no more than this.",
                             .fallback = "16MiB"}};
const Key<double> cache_gain{{.key = "host.cache_speedup",
                              .kind = Kind::number,
                              .help = "How much faster the CPU reduces, copies and passes messages "
                                      "inside the host for vectors in its caches.",
                              .fallback = "1",
                              .min = "1",
                              .max = "1000"}};
const Key<std::string> mpi_style{
    {.key = "host.mpi",
     .kind = Kind::name,
     .help = "What the algorithm `mpi` stands for in a simulation.",
     .fallback = "tuned",
     .options =
         fixed_options({{"tuned", "The rules of Open MPI's tuned component, which ignore nodes."},
                        {"node-aware", "The same, but an allreduce meets inside each node first."},
                        {"tuned-4.0", "The rules of Open MPI 4.0, which 4.1 replaced."}})}};

/// Libraries read their own keys from these.
std::shared_ptr<const Settings> host_keys_of(const Settings& settings) {
  auto kept = std::make_shared<Settings>();
  for (const auto& [key, assignment] : settings.assignments()) {
    if (key.starts_with("host.")) kept->set(key, assignment);
  }
  return kept;
}

GpuGeneration generation_of(const Settings& settings) {
  return static_cast<GpuGeneration>(settings.index_of(gpu.key));
}

HostCosts costs_of(const Settings& settings) {
  const auto rate = [&settings](const Key<Rate>& key) {
    return settings.find(key).value_or(unlimited);
  };
  const std::optional<double> messages_per_second = settings.find(message_rate);
  HostCosts costs{
      .post = settings[post],
      .nic_gap = messages_per_second ? Time::from_seconds(1 / *messages_per_second) : Time{},
      .nic_latency = settings[nic_latency],
      .nic_share = settings[nic_efficiency],
      .rendezvous = settings.find(rendezvous).value_or(HostCosts{}.rendezvous),
      .node_latency = settings[link_latency],
      .node_rate = rate(link_bandwidth),
      .pcie_rate = rate(pcie_bandwidth),
      .memory_rate = rate(memory_bandwidth),
      .generation = generation_of(settings),
      .device = {.rate = rate(core_bandwidth)},
      .cpu = {.rate = rate(core_bandwidth)},
      .mpi = static_cast<MpiRules>(settings.index_of(mpi_style.key))};
  if (costs.has_gpus()) {
    costs.switch_reduces = settings[switch_reduces];
    costs.network_reduces = settings[network_reduces];
    costs.pairwise_links = settings[link_topology] == "pairwise";
    costs.device = {settings[launch], settings[sync], rate(gpu_bandwidth)};
    costs.staging = settings[staging];
    costs.keys = host_keys_of(settings);
  }
  return costs;
}

}  // namespace

double pace_of_slowest(const Settings& settings, int nodes) {
  return 1 / (1 + (settings[nic_spread] * std::max(0.0, std::log2(nodes) - 1)));
}

HostSpec::HostSpec(const Settings& settings)
    : ranks(settings.count(ranks_per_host)),
      ranks_per_pcie_link(settings.count(pcie_ranks)),
      queue_pairs(settings.count(queue_pair_count)),
      cache(settings[cache_size]),
      cache_speedup(settings[cache_gain]),
      costs(costs_of(settings)) {
  if (!costs.has_gpus()) return;
  peer_links = static_cast<PeerLinks>(settings.index_of(link_topology.key));
  hosts_per_domain = settings.count(nvlink_domain);
  if (peer_links == PeerLinks::switched) return;
  constexpr int most_pairwise = 64;
  if (hosts_per_domain > 1 || costs.switch_reduces) {
    settings.refuse(link_topology,
                    "GPUs without an NVSwitch have no NVLink to other hosts, and no switch that "
                    "reduces; set host.nvlink_domain=1 and host.nvls=false");
  }
  if (ranks > most_pairwise) {
    settings.refuse(link_topology, "more than 64 GPUs cannot be joined pairwise; use switch");
  }
}

HostLayout HostSpec::layout(int nics) const {
  return {.ranks = ranks,
          .nics = nics,
          .has_gpus = costs.has_gpus(),
          .ranks_per_pcie_link = ranks_per_pcie_link,
          .peer_links = peer_links,
          .hosts_per_domain = hosts_per_domain,
          .peer_rate = costs.node_rate,
          .pcie_rate = costs.pcie_rate,
          .core_rate = costs.cpu.rate,
          .memory_rate = costs.memory_rate};
}

HostSpec HostSpec::for_vectors_of(Bytes size) const {
  if (cache_speedup == 1 || size.count == 0) return *this;
  const double hits = std::min(1.0, cache.real() / (size.real() * ranks));
  const double gain = 1 / (1 - hits + (hits / cache_speedup));
  HostSpec result = *this;
  result.costs.cpu.rate = costs.cpu.rate * gain;
  result.costs.memory_rate = costs.memory_rate * gain;
  if (!costs.has_gpus()) {
    result.costs.device = result.costs.cpu;
    result.costs.node_rate = costs.node_rate * gain;
  }
  return result;
}

}  // namespace collsim
