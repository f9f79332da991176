#include "models/packet/transport.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "common/base/quantity_text.hpp"
#include "models/packet/buffers.hpp"

namespace collsim::packet {
namespace {

constexpr const char* by_transport = "the transport's";
/// Ethernet's shortest frame.
constexpr Bytes least_control_size{64};

std::vector<Option> all_congestion_controls() {
  std::vector<Option> options;
  for (const Transport* transport : Registry<Transport>::all()) {
    for (const Option& option : transport->congestion_controls) {
      if (std::ranges::count(options, option.name, &Option::name) == 0) options.push_back(option);
    }
  }
  std::ranges::sort(options, {}, &Option::name);
  return options;
}

const Key<std::string> transport_name{{.key = "network.transport",
                                       .kind = Kind::name,
                                       .help = "What carries messages. The flow model takes its "
                                               "header, back-pressure, queues and timers.",
                                       .fallback = "roce",
                                       .options = Registry<Transport>::options}};
const Key<std::string> congestion_control_name{{.key = "network.congestion_control",
                                                .kind = Kind::name,
                                                .help = "How a sender slows down.",
                                                .when_absent = by_transport,
                                                .options = all_congestion_controls,
                                                .only_with = {under_own_models()}}};
const Key<std::string> recovery{
    {.key = "network.recovery",
     .kind = Kind::name,
     .help = "What is sent again after a loss.",
     .when_absent = "go-back-n for roce on one path; otherwise selective",
     .options = fixed_options(
         {{"go-back-n", "Everything from the lost packet on. Reordering counts as loss."},
          {"selective", "Only the lost packets."}}),
     .only_with = {under_packet_model()}}};
const Key<Time> retransmission_timeout{
    {.key = "network.timeout",
     .kind = Kind::time,
     .help = "The retransmission timeout, as NCCL_IB_TIMEOUT sets it; for TCP, its minimum.",
     .when_absent = by_transport,
     .min = "1us",
     .max = "10000s",
     .only_with = {under_own_models()}}};
const Key<Time> first_timeout{
    {.key = "network.first_timeout",
     .kind = Kind::time,
     .help = "The wait before the first retry. It doubles up to network.timeout.",
     .when_absent = "for infiniband, network.timeout; otherwise the time through full queues, and "
                    "at least 1ms",
     .min = "1us",
     .max = "10000s",
     .only_with = {under_own_models(),
                   {"network.transport", {"efa", "infiniband", "roce", "slingshot"}}}}};
const Key<std::int64_t> retry_limit{
    {.key = "network.retries",
     .kind = Kind::integer,
     .help = "Full timeouts in a row that a connection survives. At the next, the job aborts.",
     .when_absent = by_transport,
     .min = "0",
     .max = "1000",
     .only_with = {under_own_models()}}};
const Key<std::int64_t> packets_per_ack{
    {.key = "network.ack_every",
     .kind = Kind::integer,
     .help = "Data packets that one acknowledgement covers while all goes well.",
     .when_absent = by_transport,
     .min = "1",
     .max = "64",
     .only_with = {under_packet_model()}}};
const Key<Bytes> window_size{
    {.key = "network.window",
     .kind = Kind::size,
     .help = "The most payload that a connection sends beyond its first unacknowledged byte.",
     .when_absent = "4MiB for TCP; otherwise 16MiB or four round trips' worth, whichever is more",
     .only_with = {under_own_models()}}};
/// NICs for sprayed and adaptive fabrics take packets out of order.
bool goes_back_n(const Settings& settings) {
  if (const std::optional<std::string> name = settings.find(recovery)) return *name == "go-back-n";
  return transport_of(settings).can_go_back_n && has_one_path(routing_of(settings));
}

}  // namespace

Option no_congestion_control() {
  return {"none", "It does not."};
}

Condition under_packet_model() {
  return {"network.model", {"packet"}};
}

Condition under_own_models() {
  return {"network.model", {"flow", "packet"}};
}

TransportSettings::TransportSettings(const Settings& settings, const PathScale& longest)
    : congestion_control(settings[congestion_control_name]),
      go_back_n(goes_back_n(settings)),
      retries(settings.count(retry_limit)),
      ack_every(settings.count(packets_per_ack)),
      buffer(buffers_of(settings, longest).buffer),
      full(packet_sizes(settings).full),
      multipath(!has_one_path(routing_of(settings))) {
  const Time through_full_queues = ((buffer + full) * longest.links) / longest.line_rate;
  // In a lossless fabric a queue also stands still while the next switch serves its other inputs.
  constexpr int inputs_ahead = 16;
  const Overflow overflow = overflow_of(settings);
  const bool is_lossless = overflow == Overflow::pause || overflow == Overflow::credits;
  reordering = multipath ? through_full_queues * (is_lossless ? inputs_ahead : 1) : Time{};
  const Time longest_answer = through_full_queues + (longest.round_trip * 3);
  timeout = settings.find(retransmission_timeout).value_or(longest_answer);
  const Time adapted = std::max(longest_answer, Time::from_us(1000));
  ramp = RetrySchedule::ramping(
      settings.find(first_timeout)
          .value_or(transport_of(settings).adapts_timeout ? adapted : timeout),
      timeout, retries);
  const std::optional<Bytes> given = settings.find(window_size);
  const double bytes = given ? given->real() : std::max(16.0 * (1 << 20), 4 * longest.pipe_bytes());
  window = static_cast<int>(std::clamp(bytes / settings[keys::mtu].real(), 1.0, 1e8));
}

Marking TransportSettings::fitted_marking(double min, double max, double probability) const {
  const double most = 0.8 * buffer.real();
  const double shrink = std::min(1.0, most / max);
  min = std::min(std::max(min * shrink, 2 * full.real()), most);
  max = std::max(max * shrink, min);
  return {{std::llround(min)}, {std::llround(max)}, probability};
}

const Transport& transport_of(const Settings& settings) {
  return Registry<Transport>::find(settings[transport_name]);
}

PacketSizes packet_sizes(const Settings& settings) {
  const Framing framing(settings);
  return {framing.mtu + framing.header, std::max(framing.header, least_control_size)};
}

SwitchPolicy switch_policy(const Settings& settings, const Stack& stack, const Fabric& fabric,
                           const PathScale& longest) {
  SwitchPolicy policy = buffers_of(settings, longest);
  if (const std::optional<Marking> usual = stack.marking()) {
    policy.marking = with_given_thresholds(settings, *usual);
  }
  policy.has_virtual_channels = has_virtual_channels(settings, fabric);
  return policy;
}

void check_transport(const Settings& settings) {
  const Transport& transport = transport_of(settings);
  const std::string control = settings[congestion_control_name];
  const auto refuse = [&](const Declaration& key, std::string_view what, std::string_view fix) {
    settings.refuse(key, fmt::format("{} has no {}; use {}, or leave the key out to follow the "
                                     "transport",
                                     transport.name, what, fix));
  };
  std::vector<std::string> controls;
  controls.reserve(transport.congestion_controls.size());
  for (const Option& option : transport.congestion_controls) controls.push_back(option.name);
  if (std::ranges::count(controls, control) == 0) {
    refuse(congestion_control_name, fmt::format("'{}'", control), join(controls, " or "));
  }
  if (goes_back_n(settings) && !transport.can_go_back_n) refuse(recovery, "go-back-N", "selective");
  if (const Bytes mtu = settings[keys::mtu]; settings.find(window_size).value_or(mtu) < mtu) {
    settings.refuse(window_size,
                    fmt::format("it cannot hold one packet; use at least {}", to_text(mtu)));
  }
  check_buffers(settings);
}

std::vector<std::string> transport_warnings(const Settings& settings) {
  if (!goes_back_n(settings) || has_one_path(routing_of(settings))) return {};
  return {
      fmt::format("fabric.routing={} reorders packets, which go-back-N takes for loss; NICs that "
                  "allow it have network.recovery=selective",
                  settings[keys::routing])};
}

}  // namespace collsim::packet
