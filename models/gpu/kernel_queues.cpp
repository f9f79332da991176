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
                                      const KernelTransport& kernel, const Multiplicity& train,
                                      bool to_peer, Time now) {
  const Rate rate = kernel.channel_rate * kernel.channels;
  if (rate == unlimited) return {now};
  Time& free_at = free_at_.insert(ranks_and_lane).first->value;
  const double bytes = size.real() * train.weight;
  const Time begin = std::max(free_at, now);
  const Time length = Time::from_seconds(bytes / rate.bytes_per_second);
  free_at = begin + length;
  if (!to_peer) {
    // The CPU's proxy hands a piece to the NIC only when it is complete. Where pieces go one at a
    // time, each of them waits for that.
    return {now,
            begin + (train.pieces_at_once > 1
                         ? length * (1 / train.pieces)
                         : length * (1 / pieces_of(bytes, kernel) / kernel.channels_at_nic)),
            free_at};
  }
  // The tail of the last piece follows while the receiver is already passing its head on.
  const double tail = (bytes / train.pieces) - (kernel.cut_through.real() * kernel.channels);
  return {now, {}, free_at - Time::from_seconds(std::max(0.0, tail) / rate.bytes_per_second)};
}

void KernelQueues::pass_proxy(int rank, Bytes size, const KernelTransport& kernel,
                              const Multiplicity& train, Push& push) {
  const double pieces = pieces_of(size.real(), kernel);
  push.trips = pieces / kernel.pieces_in_flight;
  if (kernel.proxy_step == Time{}) return;
  if (rank >= std::ssize(proxy_free_at_)) proxy_free_at_.resize(rank + 1);
  // The thread takes the pieces of all its messages in turn, so it holds back only their ends.
  const double in_turn = train.pieces_at_once > 1 ? 1 : train.pieces;
  Time& free_at = proxy_free_at_[rank];
  free_at =
      std::max(free_at, push.start) + (kernel.proxy_step * (pieces * in_turn * kernel.channels));
  push.done = std::max(push.done, free_at - kernel.proxy_step);
}

Time KernelQueues::arrival(const Push& push, const Multiplicity& train, Time now,
                           Delivery& delivery) {
  Time end = std::max(now, push.done + delivery.latency);
  const bool waited_longer_than_it_travelled =
      push.ready - push.start > end - delivery.latency - push.ready;
  delivery.kernel_bound = end > now || waited_longer_than_it_travelled;
  if (const Time last = push.start + (delivery.latency * push.trips); last > end) {
    delivery.latency += last - end;
    end = last;
  }
  if (train.pieces <= 1) return end;
  const Time one_by_one = end - push.start + (delivery.latency * (train.pieces - 1));
  const Time last = std::max(end, push.start + (one_by_one * (1.0 / train.pieces_at_once)));
  delivery.latency += last - end;
  return last;
}

}  // namespace collsim
