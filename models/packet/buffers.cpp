#include "models/packet/buffers.hpp"

#include <fmt/format.h>

#include <set>

#include "common/base/quantity_text.hpp"
#include "models/packet/transport.hpp"

namespace collsim::packet {
namespace {

const std::vector<std::pair<std::string, std::string>> packet_model{{"network.model", "packet"}};
/// A mid-range Ethernet switch's, as in HPCC's simulations.
constexpr Bytes usual_pool{32 << 20};
/// InfiniBand's credits reach 2,048 blocks of 64 bytes ahead.
constexpr Bytes usual_credits{128 << 10};

Condition with_marks() {
  return {"network.congestion_control", [] {
            std::set<std::string> names;
            for (const Transport* transport : Registry<Transport>::all()) {
              names.insert(transport->marked_controls.begin(), transport->marked_controls.end());
            }
            return Condition::Values(names.begin(), names.end());
          }};
}

const Key<Bytes> buffer_size{
    {.key = "network.buffer",
     .kind = Kind::size,
     .help = "Gives each switch output port a buffer of its own. Under credits, each input port.",
     .when_absent = "under credits 128KiB and the link's round trip; under uet the longest path's "
                    "round trip; otherwise network.shared_buffer",
     .max = "1GiB",
     .only_with = {under_packet_model()},
     .implies = packet_model}};
const Key<Bytes> pool_size{{.key = "network.shared_buffer",
                            .kind = Kind::size,
                            .help = "The buffer that all ports of a switch share.",
                            .when_absent = "32MiB, unless ports have their own",
                            .max = "1GiB",
                            .only_with = {under_packet_model()},
                            .implies = packet_model}};
const Key<double> pool_share{
    {.key = "network.buffer_alpha",
     .kind = Kind::number,
     .help = "The dynamic threshold of a shared buffer: a queue may hold this many times what is "
             "free. Under PFC it limits each input, and otherwise each output.",
     .fallback = "0.125",
     .min = "0.001",
     .max = "64",
     .only_with = {under_packet_model()},
     .implies = packet_model}};
const Key<bool> channels_for_hops{
    {.key = "network.virtual_channels",
     .kind = Kind::flag,
     .help =
         "Whether each hop of a lossless path has buffers of its own, which rules out deadlock.",
     .when_absent = "true on a dragonfly, or in a fabric file with global links",
     .only_with = {under_packet_model()}}};
const Key<bool> link_retry{{.key = "network.link_retry",
                            .kind = Kind::flag,
                            .help = "Whether a link sends again what network.loss has struck, so "
                                    "that the transport sees no loss.",
                            .fallback = "false",
                            .only_with = {under_packet_model()}}};
const Key<bool> pfc{
    {.key = "network.pfc",
     .kind = Kind::flag,
     .help = "Whether a full buffer pauses the links that feed it, instead of dropping. Each input "
             "port has headroom, on top of the buffer, for what arrives until the pause holds.",
     .when_absent = "the transport's",
     .only_with = {under_own_models()}}};
const Key<Bytes> pfc_threshold{{.key = "network.pfc_threshold",
                                .kind = Kind::size,
                                .help = "PFC also pauses an input that has more than this queued "
                                        "in the switch, until a fifth of it has gone.",
                                .when_absent = "only the buffer's own limit pauses",
                                .min = "64B",
                                .max = "1GiB",
                                .only_with = {under_packet_model(), {"network.pfc", {"true"}}},
                                .implies = packet_model}};
const Key<bool> trimming{
    {.key = "network.trimming",
     .kind = Kind::flag,
     .help = "Whether a full queue forwards the header of a packet that it has no room for.",
     .when_absent = "true if the transport can use it",
     .only_with = {under_packet_model(), {"network.pfc", {"false"}}}}};
const Key<Bytes> ecn_min{{.key = "network.ecn_min",
                          .kind = Kind::size,
                          .help = "The queue above which a switch starts to mark packets.",
                          .when_absent = "the congestion control's",
                          .only_with = {under_packet_model(), with_marks()},
                          .implies = packet_model}};
const Key<Bytes> ecn_max{{.key = "network.ecn_max",
                          .kind = Kind::size,
                          .help = "The queue from which a switch marks every packet.",
                          .when_absent = "in the congestion control's ratio to network.ecn_min",
                          .only_with = {under_packet_model(), with_marks()},
                          .implies = packet_model}};
const Key<double> ecn_probability{{.key = "network.ecn_probability",
                                   .kind = Kind::share,
                                   .help = "The chance of a mark just below network.ecn_max.",
                                   .when_absent = "the congestion control's",
                                   .min = "0",
                                   .max = "1",
                                   .only_with = {under_packet_model(), with_marks()},
                                   .implies = packet_model}};

/// The most that one queue holds. Under trimming that depends on the fabric.
std::optional<Bytes> queue_limit(const Settings& settings) {
  if (const std::optional<Bytes> own = settings.find(buffer_size)) return own;
  const Overflow usual = transport_of(settings).overflow;
  if (usual == Overflow::credits) return std::max(usual_credits, packet_sizes(settings).full * 4);
  if (usual == Overflow::trim && !settings.find(pool_size)) return std::nullopt;
  const double share = settings[pool_share];
  return Bytes{
      std::llround(settings.find(pool_size).value_or(usual_pool).real() * share / (1 + share))};
}

void check_sizes(const Settings& settings) {
  const std::optional<Bytes> limit = queue_limit(settings);
  const bool is_shared = !settings.find(buffer_size);
  if (const Bytes full = packet_sizes(settings).full; limit && *limit < full) {
    settings.refuse(is_shared ? pool_size : buffer_size,
                    fmt::format("a queue of {} cannot hold one packet; use at least {} for it, or "
                                "lower network.mtu",
                                to_text(*limit), to_text(full)));
  }
  const std::optional<Bytes> min = settings.find(ecn_min);
  const std::optional<Bytes> max = settings.find(ecn_max);
  if (min && max && *max < *min) {
    settings.refuse(ecn_max, fmt::format("{} is below network.ecn_min; use at least {}",
                                         to_text(*max), to_text(*min)));
  }
  if (min && limit && *min >= *limit) {
    settings.refuse(
        ecn_min,
        fmt::format("no queue grows beyond {}, {}, so nothing would be marked; use less",
                    is_shared ? "its part of the buffer" : "network.buffer", to_text(*limit)));
  }
}

}  // namespace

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

Overflow overflow_of(const Settings& settings) {
  if (settings[pfc]) return Overflow::pause;
  const Overflow usual = transport_of(settings).overflow;
  return usual == Overflow::trim && settings.find(trimming) == false ? Overflow::drop : usual;
}

bool has_virtual_channels(const Settings& settings, const Fabric& fabric) {
  const Overflow overflow = overflow_of(settings);
  return (overflow == Overflow::pause || overflow == Overflow::credits) &&
         settings.find(channels_for_hops).value_or(fabric.has_global_links());
}

SwitchPolicy buffers_of(const Settings& settings, const PathScale& longest) {
  const std::optional<Bytes> limit = queue_limit(settings);
  // UET's reference gives a queue one bandwidth-delay product.
  const Bytes pipe = std::max(Bytes{std::llround(std::min(longest.pipe_bytes(), 1e9))},
                              packet_sizes(settings).full * 8);
  SwitchPolicy policy{limit.value_or(pipe), overflow_of(settings)};
  policy.follows_length = !settings.find(buffer_size);
  if (limit && policy.follows_length && policy.overflow != Overflow::credits) {
    policy.pool = settings.find(pool_size).value_or(usual_pool);
    policy.pool_share = settings[pool_share];
  }
  if (settings[pfc]) policy.input_limit = settings.find(pfc_threshold).value_or(Bytes{});
  policy.retries_on_links = settings[link_retry];
  return policy;
}

void check_buffers(const Settings& settings) {
  const Transport& transport = transport_of(settings);
  const auto refuse = [&](const Declaration& key, std::string_view what, std::string_view fix) {
    settings.refuse(key, fmt::format("{} has no {}; {}", transport.name, what, fix));
  };
  const char* unset = "use false, or leave the key out to follow the transport";
  if (transport.overflow == Overflow::credits) {
    if (settings[pfc]) refuse(pfc, "PFC, as credits make it lossless", unset);
    if (settings.find(pool_size)) refuse(pool_size, "shared buffer", "use network.buffer");
  }
  if (settings.find(trimming) == true && transport.overflow != Overflow::trim) {
    refuse(trimming, "use for trimmed packets", unset);
  }
  if (settings.find(pool_size) && settings.find(buffer_size)) {
    settings.refuse(pool_size, "network.buffer gives each port its own; keep one of them");
  }
  check_sizes(settings);
}

}  // namespace collsim::packet
