#include "models/packet/transport.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "common/base/quantity_text.hpp"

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

Condition with_marks() {
  return {"network.congestion_control", [] {
            std::set<std::string> names;
            for (const Transport* transport : Registry<Transport>::all()) {
              names.insert(transport->marked_controls.begin(), transport->marked_controls.end());
            }
            return Condition::Values(names.begin(), names.end());
          }};
}

const Key<std::string> transport_name{
    {.key = "network.transport",
     .kind = Kind::name,
     .help = "What carries messages. Every model takes its header from it.",
     .fallback = "roce",
     .options = Registry<Transport>::options}};
const Key<Bytes> buffer_size{
    {.key = "network.buffer",
     .kind = Kind::size,
     .help = "Each switch output port's. Under InfiniBand, each input port's credits.",
     .fallback = "1MiB",
     .max = "1GiB",
     .only_with = {under_packet_model()}}};
const Key<bool> pfc{
    {.key = "network.pfc",
     .kind = Kind::flag,
     .help = "Whether a full queue pauses the links that feed it, instead of dropping. Each input "
             "port has headroom, on top of the buffer, for what arrives until the pause holds.",
     .when_absent = by_transport,
     .only_with = {under_packet_model()}}};
const Key<Bytes> pfc_threshold{{.key = "network.pfc_threshold",
                                .kind = Kind::size,
                                .help = "PFC also pauses an input that has more than this queued "
                                        "in the switch, until a fifth of it has gone.",
                                .when_absent = "only a full output queue pauses",
                                .min = "64B",
                                .max = "1GiB",
                                .only_with = {under_packet_model(), {"network.pfc", {"true"}}}}};
const Key<bool> trimming{
    {.key = "network.trimming",
     .kind = Kind::flag,
     .help = "Whether a full queue forwards the header of a packet that it has no room for.",
     .when_absent = "true if the transport can use it",
     .only_with = {under_packet_model(), {"network.pfc", {"false"}}}}};
const Key<std::string> congestion_control_name{{.key = "network.congestion_control",
                                                .kind = Kind::name,
                                                .help = "How a sender slows down.",
                                                .when_absent = by_transport,
                                                .options = all_congestion_controls,
                                                .only_with = {under_packet_model()}}};
const Key<std::string> recovery{
    {.key = "network.recovery",
     .kind = Kind::name,
     .help = "What is sent again after a loss.",
     .when_absent = by_transport,
     .options = fixed_options(
         {{"go-back-n", "Everything from the lost packet on. Reordering counts as loss."},
          {"selective", "Only the lost packets."}}),
     .only_with = {under_packet_model()}}};
const Key<Time> retransmission_timeout{{.key = "network.timeout",
                                        .kind = Kind::time,
                                        .help = "The retransmission timeout; for TCP, its minimum.",
                                        .when_absent = by_transport,
                                        .min = "1us",
                                        .max = "10000s",
                                        .only_with = {under_packet_model()}}};
const Key<std::int64_t> retry_limit{
    {.key = "network.retries",
     .kind = Kind::integer,
     .help = "Timeouts in a row that a connection survives. At the next, the job aborts.",
     .when_absent = by_transport,
     .min = "0",
     .max = "1000",
     .only_with = {under_packet_model()}}};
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
     .only_with = {under_packet_model()}}};
const Key<Bytes> ecn_min{{.key = "network.ecn_min",
                          .kind = Kind::size,
                          .help = "The queue above which a switch starts to mark packets.",
                          .when_absent = "the congestion control's",
                          .only_with = {under_packet_model(), with_marks()}}};
const Key<Bytes> ecn_max{{.key = "network.ecn_max",
                          .kind = Kind::size,
                          .help = "The queue from which a switch marks every packet.",
                          .when_absent = "in the congestion control's ratio to network.ecn_min",
                          .only_with = {under_packet_model(), with_marks()}}};
const Key<double> ecn_probability{{.key = "network.ecn_probability",
                                   .kind = Kind::share,
                                   .help = "The chance of a mark just below network.ecn_max.",
                                   .when_absent = "the congestion control's",
                                   .min = "0",
                                   .max = "1",
                                   .only_with = {under_packet_model(), with_marks()}}};

/// A threshold that is given alone takes the other with it.
Marking with_given_thresholds(const Settings& settings, const Marking& usual) {
  const double ratio = usual.max.real() / std::max(usual.min.real(), 1.0);
  const auto scaled = [](Bytes size, double factor) {
    return Bytes{static_cast<std::int64_t>(size.real() * factor)};
  };
  const std::optional<Bytes> min = settings.find(ecn_min);
  const std::optional<Bytes> max = settings.find(ecn_max);
  return {min.value_or(max ? scaled(*max, 1 / std::max(ratio, 1.0)) : usual.min),
          max.value_or(min ? scaled(*min, ratio) : usual.max),
          settings.find(ecn_probability).value_or(usual.probability)};
}

void check_marking(const Settings& settings) {
  const std::optional<Bytes> min = settings.find(ecn_min);
  const std::optional<Bytes> max = settings.find(ecn_max);
  if (min && max && *max < *min) {
    settings.refuse(ecn_max, fmt::format("{} is below network.ecn_min; use at least {}",
                                         to_text(*max), to_text(*min)));
  }
  if (min && *min >= settings[buffer_size]) {
    settings.refuse(ecn_min, fmt::format("no queue grows beyond network.buffer, {}, so nothing "
                                         "would be marked; use less",
                                         to_text(settings[buffer_size])));
  }
}

}  // namespace

Option no_congestion_control() {
  return {"none", "It does not."};
}

Condition under_packet_model() {
  return {"network.model", {"packet"}};
}

TransportSettings::TransportSettings(const Settings& settings, const PathScale& longest)
    : congestion_control(settings[congestion_control_name]),
      go_back_n(settings[recovery] == "go-back-n"),
      retries(settings.count(retry_limit)),
      ack_every(settings.count(packets_per_ack)),
      buffer(settings[buffer_size]),
      full(packet_sizes(settings).full),
      multipath(!has_one_path(routing_of(settings))) {
  const Time through_full_queues = ((buffer + full) * longest.links) / longest.line_rate;
  // In a lossless fabric a queue also stands still while the next switch serves its other inputs.
  constexpr int inputs_ahead = 16;
  const Overflow overflow = overflow_of(settings);
  const bool is_lossless = overflow == Overflow::pause || overflow == Overflow::credits;
  reordering = multipath ? through_full_queues * (is_lossless ? inputs_ahead : 1) : Time{};
  timeout = settings.find(retransmission_timeout)
                .value_or(through_full_queues + (longest.round_trip * 3));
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

Overflow overflow_of(const Settings& settings) {
  if (settings[pfc]) return Overflow::pause;
  const Overflow usual = transport_of(settings).overflow;
  return usual == Overflow::trim && settings.find(trimming) == false ? Overflow::drop : usual;
}

SwitchPolicy switch_policy(const Settings& settings, const Stack& stack) {
  SwitchPolicy policy{settings[buffer_size], overflow_of(settings)};
  if (const std::optional<Marking> usual = stack.marking()) {
    policy.marking = with_given_thresholds(settings, *usual);
  }
  if (settings[pfc]) policy.input_limit = settings.find(pfc_threshold).value_or(Bytes{});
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
  if (settings[recovery] == "go-back-n" && !transport.can_go_back_n)
    refuse(recovery, "go-back-N", "selective");
  if (settings[pfc] && transport.overflow == Overflow::credits) {
    refuse(pfc, "PFC, as credits make it lossless", "false");
  }
  if (settings.find(trimming) == true && transport.overflow != Overflow::trim) {
    refuse(trimming, "use for trimmed packets", "false");
  }
  if (const Bytes full = packet_sizes(settings).full; settings[buffer_size] < full) {
    settings.refuse(buffer_size,
                    fmt::format("{} cannot hold one packet; use at least {}, or lower network.mtu",
                                to_text(settings[buffer_size]), to_text(full)));
  }
  if (const Bytes mtu = settings[keys::mtu]; settings.find(window_size).value_or(mtu) < mtu) {
    settings.refuse(window_size,
                    fmt::format("it cannot hold one packet; use at least {}", to_text(mtu)));
  }
  check_marking(settings);
}

std::vector<std::string> transport_warnings(const Settings& settings) {
  if (settings[recovery] != "go-back-n" || has_one_path(routing_of(settings))) return {};
  return {
      fmt::format("fabric.routing={} reorders packets, which go-back-N takes for loss; NICs that "
                  "allow it have network.recovery=selective",
                  settings[keys::routing])};
}

}  // namespace collsim::packet
