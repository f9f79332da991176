#include "models/gpu/kernel_queues.hpp"

#include <algorithm>
#include <cmath>

namespace collsim {
namespace {

/// Of each channel.
double pieces_of(double bytes, const KernelTransport& kernel) {
  return std::max(1.0, std::ceil(bytes / kernel.channels / kernel.piece.real()));
}

}  // namespace

KernelQueues::Push KernelQueues::push(const PairKey& ranks_and_lane, Bytes size,
                                      const KernelTransport& kernel, bool to_peer, Time now) {
  const Rate rate = kernel.channel_rate * kernel.channels;
  if (rate == unlimited) return {now, now};
  Time& free_at = free_at_.insert(ranks_and_lane).first->value;
  const Time began = std::max(free_at, now);
  const Time length = size / rate;
  free_at = began + length;
  if (!to_peer) {
    // The CPU's proxy hands a piece to the NIC only when it is complete.
    const double first_piece = 1 / pieces_of(size.real(), kernel) / kernel.channels_at_nic;
    return {now, began, length, began + (length * first_piece), free_at};
  }
  // The tail follows while the receiver is already passing the head on.
  const double tail = std::max(0.0, size.real() - (kernel.cut_through.real() * kernel.channels));
  return {now, began, length, {}, free_at - Time::from_seconds(tail / rate.bytes_per_second)};
}

Time KernelQueues::pass_proxy(int rank, Bytes size, const KernelTransport& kernel, Push& push) {
  const double pieces = pieces_of(size.real(), kernel);
  push.trips = pieces / kernel.pieces_in_flight;
  if (kernel.proxy_step == Time{}) return {};
  if (rank >= std::ssize(proxy_free_at_)) proxy_free_at_.resize(rank + 1);
  // The thread takes the pieces of all its messages in turn, so it holds back only their ends.
  const Time work = kernel.proxy_step * (pieces * kernel.channels);
  Time& free_at = proxy_free_at_[rank];
  free_at = std::max(free_at, push.start) + work;
  push.proxied = free_at - proxy_overlap(kernel);
  return work;
}

Time KernelQueues::arrival(const Push& push, Time now, Delivery& delivery) {
  const Time end = std::max(now, std::max(push.done, push.proxied) + delivery.latency);
  const bool waited_longer_than_it_travelled =
      push.ready - push.start > end - delivery.latency - push.ready;
  delivery.kernel_bound = end > now || waited_longer_than_it_travelled;
  if (end > now && push.proxied > push.done) delivery.overhead = push.proxied - push.start;
  const Time last = std::max(end, push.start + (delivery.latency * push.trips));
  delivery.latency += last - end;
  return last;
}

}  // namespace collsim
