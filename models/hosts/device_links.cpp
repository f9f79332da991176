#include "models/hosts/device_links.hpp"

#include <algorithm>

namespace collsim {

DeviceLinks::DeviceLinks(Scheduler& scheduler, const HostLayout& layout, int nodes)
    : scheduler_(&scheduler),
      graph_(layout),
      resources_per_node_(static_cast<int>(graph_.resources().size())),
      fluid_(scheduler, *this) {
  for (int index = 0; index < nodes * resources_per_node_; ++index) {
    fluid_.set_capacity(index, graph_.resources()[index % resources_per_node_]);
  }
}

void DeviceLinks::move(const PairKey& order, std::initializer_list<Leg> route, double bytes,
                       const Then& then) {
  const std::uint32_t index = moves_.acquire();
  Move& move = moves_[index];
  move.order = order;
  move.bytes = bytes;
  move.then = then;
  move.hops.clear();
  int last = -1;
  for (const Leg& leg : route) {
    if (leg.share == 0) continue;
    for (const Route::Hop& hop : *leg.path) {
      const int resource = (leg.node * resources_per_node_) + hop.resource;
      const float share = static_cast<float>(leg.share) * hop.share;
      // Two legs may meet in a device that charges for both.
      if (std::exchange(last, resource) == resource) {
        move.hops.back().share += share;
      } else {
        move.hops.push_back({resource, share});
      }
    }
  }
  if (tap_ != nullptr) move.bytes *= tap_->moves(order, move.hops, bytes);
  if (queues_.push(order, index)) begin(index);
}

void DeviceLinks::begin(std::uint32_t index) {
  for (; index != KeyedQueues::none; index = finish(index)) {
    const Move& move = moves_[index];
    if (move.bytes == 0 || move.hops.empty()) continue;
    fluid_.add(move.hops, move.bytes, index, false);
    return;
  }
}

std::uint32_t DeviceLinks::finish(std::uint32_t index) {
  const Move& move = moves_[index];
  scheduler_->after(move.then.delay, *move.then.handler, move.then.argument);
  moves_.release(index);
  return queues_.pop(move.order);
}

bool DeviceLinks::prefetch_drained(std::uint32_t index, int depth) const {
  const Move& move = moves_[index];
  if (depth == 0) {
    prefetch(move);
    return true;
  }
  if (depth == 1) queues_.prefetch(move.order);
  return move.then.handler->prefetch(move.then.argument, depth - 1);
}

void DeviceLinks::drained(std::uint32_t index, const Contention& /*contention*/) {
  begin(finish(index));
}

}  // namespace collsim
