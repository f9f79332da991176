#include "algorithms/nccl/setup.hpp"

#include <fmt/format.h>

#include <charconv>

#include "common/config/settings.hpp"
#include "common/machine/host_declarations.hpp"

namespace collsim::nccl {
namespace setup_keys {
namespace {

/// Reads 2.18, 2.18.5, 2.9.9+cuda11.2, and nccl-tests' 22902 or 2804.
int minor_version(std::string_view text) {
  const bool dotted = text.starts_with("2.");
  const std::string_view digits = text.substr(dotted ? 2 : 0);
  int number = -1;
  const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), number).ptr;
  const std::string_view rest = digits.substr(end - digits.data());
  if (dotted && number >= 0 && number < 100 && (rest.empty() || rest[0] == '.')) return number;
  if (!dotted && rest.empty()) {
    if (number / 1000 == 2) return number % 1000 / 100;
    if (number / 10000 == 2) return number % 10000 / 100;
  }
  throw InputError(fmt::format("'{}' is no version of NCCL 2; write one such as 2.18", text));
}

Declaration channel_count(const std::string& name, std::string help) {
  return for_gpus({.key = "host.nccl." + name,
                   .kind = Kind::integer,
                   .help = std::move(help),
                   .when_absent = "by NCCL's rules",
                   .min = "1",
                   .max = "64"});
}

Declaration on_by_default(const std::string& name, std::string help) {
  return for_gpus({.key = "host.nccl." + name,
                   .kind = Kind::flag,
                   .help = std::move(help),
                   .fallback = "true"});
}

const Key<std::string> version{for_gpus(
    {.key = "host.nccl.version",
     .help = "The release whose rules choose the algorithm, protocol, channels and chunk. One "
             "before 2.8 or after 2.30 follows the nearer of those.",
     .fallback = "2.30",
     .canonical = [](std::string_view text) { return fmt::format("2.{}", minor_version(text)); }})};
const Key<std::string> cpu{
    for_gpus({.key = "host.nccl.cpu",
              .kind = Kind::name,
              .help = "The maker of the host's CPU, which NCCL's choice takes into account.",
              .fallback = "intel",
              // In the order of Cpu.
              .options = fixed_options({{"intel", ""}, {"amd", ""}, {"arm", ""}})})};
const Key<std::string> plugin{
    for_gpus({.key = "host.nccl.plugin",
              .kind = Kind::name,
              .help = "The network plugin.",
              .fallback = "none",
              // In the order of Plugin.
              .options = fixed_options(
                  {{"none", "NCCL's own InfiniBand and RoCE, or a plugin that changes no setting."},
                   {"aws", "aws-ofi-nccl on AWS, which allows only Simple without GPUDirect."}})})};
const Key<Time> plugin_latency{for_gpus(
    time_key("host.nccl.plugin_latency",
             "The latency that the network plugin reports. It changes only NCCL's choice."))};
const Key<bool> nvlink{on_by_default(
    "nvlink", "The host's GPUs are joined by NVLink. Over PCIe, NCCL has no LL128 and no PXN.")};
const Key<bool> gpudirect{on_by_default(
    "gpudirect", "NICs read and write GPU memory. Otherwise data passes through the host's.")};
const Key<bool> pxn{on_by_default(
    "pxn", "A send may leave through another GPU's NIC. False is NCCL_PXN_DISABLE=1.")};
const Key<bool> collnet{
    on_by_default("collnet", "As NCCL_COLLNET_ENABLE, on a fabric whose switches reduce.")};
const Key<std::int64_t> cross_nic{for_gpus(
    {.key = "host.nccl.cross_nic",
     .kind = Kind::integer,
     .help = "As NCCL_CROSS_NIC. A ring leaves a node by another NIC than it entered: 0 never, 1 "
             "where it can, 2 where that is faster.",
     .fallback = "2",
     .min = "0",
     .max = "2"})};
const Key<Bytes> buffer{for_gpus({.key = "host.nccl.buffer",
                                  .kind = Kind::size,
                                  .help = "As NCCL_BUFFSIZE: a connection's 8 slots under Simple.",
                                  .fallback = "4MiB",
                                  .min = "32KiB",
                                  .max = "1GiB"})};
const Key<Bytes> send_chunk{
    for_gpus({.key = "host.nccl.send_chunk",
              .kind = Kind::size,
              .help = "As NCCL_P2P_NET_CHUNKSIZE: the chunk of ncclSend in a job on several nodes.",
              .when_absent = "by NCCL's rules",
              .min = "4KiB",
              .max = "128MiB"})};
const Key<std::int64_t> channels{
    channel_count("channels", "The channels of a large ring or tree: a log's \"coll channels\".")};
const Key<std::int64_t> nvls_channels{channel_count("nvls_channels", "A log's \"nvls channels\".")};
const Key<std::int64_t> p2p_channels{
    channel_count("p2p_channels", "Those that all sends share: a log's \"p2p channels\".")};
const Key<std::int64_t> channels_per_peer{
    channel_count("channels_per_peer", "A log's \"p2p channels per peer\".")};

}  // namespace
}  // namespace setup_keys

Setup::Setup(const Machine& machine) {
  if (!machine.host.keys) return;
  const Settings& keys = *machine.host.keys;
  const auto count = [&keys](const Key<std::int64_t>& key) -> std::optional<int> {
    if (!keys.find(key)) return std::nullopt;
    return keys.count(key);
  };
  version = setup_keys::minor_version(keys[setup_keys::version]);
  cpu = static_cast<Cpu>(keys.index_of(setup_keys::cpu.key));
  plugin = static_cast<Plugin>(keys.index_of(setup_keys::plugin.key));
  plugin_latency = keys[setup_keys::plugin_latency];
  nvlink = keys[setup_keys::nvlink];
  gpudirect = keys[setup_keys::gpudirect];
  pxn = keys[setup_keys::pxn] && nvlink && gpudirect && version >= 12;
  collnet = keys[setup_keys::collnet];
  cross_nic = static_cast<CrossNic>(keys[setup_keys::cross_nic]);
  buffer = keys[setup_keys::buffer];
  network_send_chunk = keys.find(setup_keys::send_chunk);
  channels = count(setup_keys::channels);
  nvls_channels = count(setup_keys::nvls_channels);
  p2p_channels = count(setup_keys::p2p_channels);
  channels_per_peer = count(setup_keys::channels_per_peer);
}

bool has_gpudirect(const Machine& machine) {
  return !machine.host.keys || (*machine.host.keys)[setup_keys::gpudirect];
}

}  // namespace collsim::nccl
