#include "algorithms/nccl/channels.hpp"

namespace collsim::nccl {
namespace {

constexpr Bytes kib(double number) {
  return {static_cast<std::int64_t>(number * 1024)};
}

/// Latencies count relative to LL's.
constexpr Protocol resident(WireIndex wire, double payload_share) {
  return {.resident = true,
          .hop_in_node = ring_in_node[wire] / ring_in_node[ll],
          .hop_between_nodes = ring_network[wire] / ring_network[ll],
          .wire = wire,
          .payload_share = payload_share};
}

}  // namespace

// docs/nccl.md derives the speeds from NCCL's limits per channel.
const std::array<WireProtocol, 3> wire_protocols{
    {{"ll", kib(32), kib(4), 1.0 / 3, 0.125, {256}, resident(ll, 0.5)},
     {"ll128", kib(562.5), kib(5), 1, 0.4, {1920}, resident(ll128, 120.0 / 128)},
     {"simple", kib(512), kib(32), 2, 0.47, {INT64_MAX}, resident(simple, 1)}}};

const Parameter<std::string> protocol_parameter{
    {.key = "protocol",
     .kind = Kind::name,
     .help = "As NCCL_PROTO.",
     .when_absent = "NCCL's choice",
     .options = fixed_options({{"ll", "A flag with every 4 bytes."},
                               {"ll128", "A flag with every 120 bytes."},
                               {"simple", "A memory fence and a flag with every slice."}})}};
const Parameter<std::int64_t> channels_parameter{
    {.key = "channels",
     .kind = Kind::integer,
     .help = "Thread blocks, each with a share of the vector and connections of its own.",
     .when_absent = "NCCL's choice",
     .min = "1",
     .max = "64"}};
const Parameter<std::int64_t> rails_parameter{
    {.key = "rails",
     .kind = Kind::integer,
     .help = "The ranks of a node whose NICs the channels take in turn.",
     .when_absent = "one for each NIC",
     .min = "1",
     .max = "32"}};
const Parameter<Bytes> chunk_parameter{{.key = "chunk",
                                        .kind = Kind::size,
                                        .help = "What a channel moves in one step.",
                                        .when_absent = "NCCL's choice",
                                        .min = "1B",
                                        .max = "1GiB"}};
const Parameter<bool> exact_parameter{
    {.key = "exact",
     .kind = Kind::flag,
     .help = "Sends every chunk of every channel as a message of its own, which is slow to "
             "simulate.",
     .fallback = "false"}};

Channels::Channels(const Settings& parameters)
    : wire_index(static_cast<WireIndex>(
          std::ranges::find(wire_protocols, parameters.find(protocol_parameter).value_or("simple"),
                            &WireProtocol::name) -
          wire_protocols.begin())),
      wire(&wire_protocols[wire_index]),
      number(parameters.count(channels_parameter)),
      rails(parameters.count(rails_parameter)),
      chunk(parameters[chunk_parameter]),
      exact(parameters[exact_parameter]) {}

std::vector<Lane> Channels::lanes(int routes) const {
  std::vector<Lane> result;
  int first = 0;
  for (int index = 0; index < (exact ? number : std::min(number, routes)); ++index) {
    const int twins = exact ? 1 : static_cast<int>(divide_up(number - index, routes));
    result.push_back({index, index % routes, first, twins});
    first += twins;
  }
  return result;
}

Protocol Channels::protocol(const Group& group, const Lane& lane, int rail, double speed) const {
  Protocol result = wire->costs;
  result.channels = lane.channels;
  result.channel_speed = speed;
  result.rail = group.world_rank(group.ranks_on(0)[head(group, 0, rail)]);
  return result;
}

Task run_kernel(Comm comm, std::vector<Task> tasks) {
  co_await comm.launch();
  Requests running;
  for (Task& task : tasks) running.add(comm.spawn(std::move(task)));
  co_await running.all();
}

}  // namespace collsim::nccl
