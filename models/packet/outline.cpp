#include "models/packet/outline.hpp"

#include "models/packet/buffers.hpp"
#include "models/packet/transport.hpp"

namespace collsim::packet {

Outline::Outline(const NetworkContext& context) {
  const Settings& settings = *context.settings;
  const PathScale longest = PathFinder(*context.fabric, packet_sizes(settings)).longest();
  const std::unique_ptr<Stack> stack = transport_of(settings).make(settings, longest);
  const SwitchPolicy policy = switch_policy(settings, *stack, context.fabric->nominal(), longest);
  retries = stack->retry_schedule();
  window = settings[keys::mtu] * TransportSettings(settings, longest).window;
  // Senders that heed marks keep a queue swinging about the depth at which those begin.
  queue = stack->standing_queue().value_or(policy.marking ? policy.marking->min : policy.buffer);
  follows_length = policy.follows_length;
}

bool spreads_congestion(const Settings& settings) {
  // Settings that were put together key by key lack what their transport implies.
  if (!settings.find<bool>("network.pfc")) return false;
  const Overflow overflow = overflow_of(settings);
  return (overflow == Overflow::pause || overflow == Overflow::credits) &&
         settings.text_of("network.congestion_control") == "none";
}

}  // namespace collsim::packet
