#include "algorithms/nccl/installation.hpp"

#include "algorithms/nccl/setup.hpp"
#include "common/config/settings.hpp"
#include "common/machine/host_declarations.hpp"

namespace collsim::nccl {
namespace site_keys {
namespace {

const Key<Time> kernel_hop{for_gpus(time_key("host.kernel_hop",
                                             "From one of NCCL's kernels to a peer in the host, "
                                             "under LL. Its other protocols take multiples."))};
const Key<Time> proxy_hop{
    for_gpus(time_key("host.proxy_hop",
                      "What two hosts add to the latency of NCCL's data between them, under LL. "
                      "Its other protocols take multiples."))};
const Key<Time> proxy_step{for_gpus(
    time_key("host.proxy_step",
             "What the CPU thread that serves a GPU spends on each of NCCL's network messages."))};
const Key<Rate> channel_bandwidth{
    for_gpus(rate_key("host.channel_bandwidth",
                      "What one of NCCL's channels can move in a ring under LL128. Trees and other "
                      "protocols take multiples."))};

Declaration factor(const std::string& name, const std::string& of_what) {
  return for_gpus({.key = "host.nccl." + name,
                   .kind = Kind::number,
                   .help = "Multiplies " + of_what + ".",
                   .fallback = "1",
                   .min = "0.001",
                   .max = "1000"});
}

const Key<std::string> protocols{for_gpus(
    {.key = "host.nccl.protocols",
     .kind = Kind::name,
     .help = "The protocols that NCCL chooses among.",
     .fallback = "all",
     .options = fixed_options({{"all", ""},
                               {"no-ll128", "As on hosts without NVLink."},
                               {"simple", "As where a network plugin sets NCCL_PROTO."}})})};
const Key<double> ll128_hop{factor("ll128_hop", "LL128's latency inside a host")};
const Key<double> simple_hop{factor("simple_hop", "Simple's latency inside a host")};
const Key<double> ll128_proxy{
    factor("ll128_proxy", "what the hosts add to LL128's latency between them")};
const Key<double> simple_proxy{
    factor("simple_proxy", "what the hosts add to Simple's latency between them")};
const Key<double> ll_speed{factor("ll_speed", "a channel's rate under LL")};
const Key<double> simple_speed{factor("simple_speed", "a channel's rate under Simple")};
const Key<double> tree_speed{factor("tree_speed", "a channel's rate in a tree")};
const Key<double> tree_hop{factor("tree_hop", "the latency inside a host in a tree")};
const Key<double> tree_proxy{
    factor("tree_proxy", "what the hosts add to the latency between them in a tree")};

/// By wire. Null where the key that it would multiply is defined for that wire.
using Factors = std::array<const Key<double>*, 3>;
constexpr Factors hop{nullptr, &ll128_hop, &simple_hop};
constexpr Factors proxy{nullptr, &ll128_proxy, &simple_proxy};
constexpr Factors speed{&ll_speed, nullptr, &simple_speed};

}  // namespace
}  // namespace site_keys

namespace {

bool is_in_tree(const Plan& plan) {
  return plan.pattern == Pattern::tree || plan.pattern == Pattern::collnet_chain;
}

double wire_factor(const Settings& keys, const site_keys::Factors& factors, Wire wire) {
  return factors[wire] == nullptr ? 1 : keys[*factors[wire]];
}

/// A send under Simple is a plain copy, so a thread block is no slower at it than in a ring's step,
/// up to the network's figure. And it copies to a peer no slower than into a NIC's slots.
Rate send_rate(const Plan& plan, Rate usual) {
  const WireFormat& format = wire_formats[plan.wire];
  const Rate to_peer = usual * format.send_speed;
  if (plan.wire != simple) return to_peer;
  const Rate to_network = std::min(usual * format.ring_speed, network_send_rate);
  return plan.pattern == Pattern::network_send ? to_network : std::max(to_peer, to_network);
}

/// With the time that a thread block loses for each chunk or block.
Rate channel_rate_in(const Settings& keys, const Plan& plan, Time hop) {
  const std::optional<Rate> usual = keys.find(site_keys::channel_bandwidth);
  if (plan.pattern == Pattern::peer_send || plan.pattern == Pattern::network_send) {
    return usual ? send_rate(plan, *usual) : unlimited;
  }
  const WireFormat& format = wire_formats[plan.wire];
  const double speed =
      (is_in_tree(plan) ? format.tree_speed * keys[site_keys::tree_speed] : format.ring_speed) *
      wire_factor(keys, site_keys::speed, plan.wire);
  const Rate rate = usual ? *usual * (speed * plan.thread_share) : unlimited * speed;
  const auto losing = [rate](Time time, Bytes each) {
    if (time == Time{} || each.count == 0) return rate;
    return Rate{1 / ((1 / rate.bytes_per_second) + (time.seconds() / each.real()))};
  };
  // NCCL's estimate allows PAT's kernel 2.8 us to work out each block's way.
  if (plan.pattern == Pattern::pat) {
    return losing(keys[site_keys::kernel_hop] * (2.8 / ring_in_node[ll]), plan.block);
  }
  // LL128 has no warp set aside to wait and to post, so a hop's time is lost with every chunk.
  return is_in_tree(plan) && plan.wire == ll128 ? losing(hop, plan.chunk) : rate;
}

}  // namespace

KernelTransport transport_on(const Machine& machine, const Plan& plan) {
  const Pattern pattern = plan.pattern;
  const Wire wire = plan.wire;
  const WireFormat& format = wire_formats[wire];
  const bool in_tree = is_in_tree(plan);
  const bool goes_round = pattern == Pattern::ring && !plan.is_chain;
  KernelTransport transport{
      .channel_buffer = wire == simple ? plan.simple_buffer : format.chunk * slots_of_connection,
      .slots = slots_of_connection,
      .payload_share = format.payload_share};
  if (in_tree || plan.is_chain) transport.cut_through = format.first_part;
  if (goes_round) transport.channels_at_nic = std::max(1, plan.channels / plan.rails);
  if (pattern == Pattern::pat) {
    transport.piece = plan.chunk;
    transport.pieces_in_flight = slots_in_flight;
  }
  if (!machine.host.keys) return transport;

  const Settings& keys = *machine.host.keys;
  const auto by_pattern = [&](const Key<double>& of_tree) { return in_tree ? keys[of_tree] : 1; };
  // Under Simple a ring's chunk has two slices. Each ends with a memory fence and is a network
  // message, even if it is empty.
  const double slices = goes_round && wire == simple ? 2 : 1;
  // NCCL allows 25 us for all of NVLS in a node. Less a launch, that is 8.3 us each way.
  const bool is_switched = pattern == Pattern::nvls || pattern == Pattern::collnet_nvls;
  const double peer_us = is_switched ? 8.3 : ring_in_node[wire] * slices;
  transport.peer_latency = keys[site_keys::kernel_hop] * by_pattern(site_keys::tree_hop) *
                           (peer_us / ring_in_node[ll] * wire_factor(keys, site_keys::hop, wire));
  transport.proxy_latency =
      keys[site_keys::proxy_hop] * by_pattern(site_keys::tree_proxy) *
      (ring_network[wire] / ring_network[ll] * wire_factor(keys, site_keys::proxy, wire));
  transport.relay_latency = keys[site_keys::kernel_hop];
  constexpr Bytes least_slice{32 << 10};
  transport.proxy_step = keys[site_keys::proxy_step] * (plan.block <= least_slice ? slices : 1);
  transport.through_host = !has_gpudirect(machine);
  if (!has_heads(pattern))
    transport.channel_rate = channel_rate_in(keys, plan, transport.peer_latency);
  return transport;
}

bool is_enabled(const Machine& machine, Wire wire) {
  if (wire == simple || !machine.host.keys) return true;
  const std::string allowed = (*machine.host.keys)[site_keys::protocols];
  return allowed == "all" || (wire == ll && allowed == "no-ll128");
}

}  // namespace collsim::nccl
