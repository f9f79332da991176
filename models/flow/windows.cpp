// A connection has at most `network.window` bytes on the way.

#include <cmath>

#include "models/flow/flow_network.hpp"

namespace collsim {

bool FlowNetwork::is_long(const CachedRoute& route) {
  return window_ && !route.hops.empty() &&
         router().resources()[route.hops[0].resource].rate.bytes_per_second * 2 *
                 route.latency.seconds() >
             framing_.on_wire(*window_).real();
}

/// A message starts once the window has room for it, or is empty. Each byte takes its share of a
/// round trip to be acknowledged.
void FlowNetwork::wait_for_window(std::uint32_t index, const CachedRoute& route) {
  const Transfer& transfer = transfers_[index].transfer;
  // A tenant's connection has one message.
  if (transfer.tenant || !window_) return;
  Progress& progress = progress_[index];
  const Time round_trip = route.latency + route.latency;
  const double windows = progress.bytes / framing_.on_wire(*window_).real();
  const auto [entry, is_new] = windows_free_at_.insert(connection_of(transfer));
  const Time now = scheduler_->now();
  const Time free_at = is_new ? now : std::max(now, entry->value);
  const Time begin = std::max(now, free_at - (round_trip * std::max(0.0, 1 - windows)));
  entry->value = free_at + (round_trip * windows);
  progress.first_in_line = std::max(progress.first_in_line, begin);
  progress.held_back = begin - now + (round_trip * std::max(0.0, std::ceil(windows) - 1));
}

/// The first window leaves at once, and each of the others a round trip after the one before.
std::optional<Rate> FlowNetwork::window_rate(double bytes, const CachedRoute& route) {
  if (!window_) return std::nullopt;
  const double window = framing_.on_wire(*window_).real();
  const double line_rate = router().resources()[route.hops[0].resource].rate.bytes_per_second;
  const double waits = std::ceil(bytes / window) - 1;
  const double seconds =
      (waits * 2 * route.latency.seconds()) + ((bytes - (waits * window)) / line_rate);
  return waits > 0 && seconds > bytes / line_rate ? std::optional(Rate{bytes / seconds})
                                                  : std::nullopt;
}

}  // namespace collsim
