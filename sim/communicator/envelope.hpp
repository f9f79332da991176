#pragma once

#include "algorithms/group.hpp"
#include "common/job/job.hpp"
#include "models/hosts/interconnect.hpp"
#include "models/hosts/processors.hpp"
#include "sim/explain/critical_path.hpp"

namespace collsim {

class Timeline;

/// The models that a job's ranks charge their time to.
struct RankContext {
  bool merges_lanes_of(const Group& group) const {
    return group.node_count() == 1 ? merges_in_nodes : merges_across_nodes;
  }

  Scheduler* scheduler;
  const Fabric* fabric;
  Interconnect* interconnect;
  Processors* processors;
  Timeline* timeline = nullptr;
  /// Null unless the job skips calls beside others.
  LinkTap* ledger = nullptr;
  /// For Comm::may_merge_lanes.
  bool merges_in_nodes = true;
  bool merges_across_nodes = true;
};

/// How many of the job's messages a send of so many elements stands for: one in each lane that gets
/// any.
inline Count messages_in(const Protocol& protocol, Count elements) {
  return protocol.kernel ? std::clamp<Count>(elements, 1, protocol.kernel->lanes) : 1;
}

/// A message between two ranks, from its send to its receive, with the causes of its time so far.
struct Envelope {
  /// The communicator of the messages that belong to no collective.
  static constexpr int point_to_point = -1;

  /// The sender posts the message. Unless it then awaits its receive, it can leave at `since`.
  void post(const RankContext& context, const CriticalPath& sender, Bytes rendezvous) {
    path = sender;
    since = context.processors->post(message.from, *message.protocol);
    if (const Time now = context.scheduler->now(); since > now)
      path.add(Cause::overhead, since - now);
    if (message.size <= rendezvous || message.protocol->kernel) return;
    // The request travels now. The answer follows as soon as the receive is there too.
    const Time latency = context.interconnect->latency(message);
    const Time wait = has_receive ? latency + latency : latency;
    since += wait;
    path.add(Cause::latency, wait);
    awaits_receive = !has_receive;
  }

  /// The receive that it awaited is posted.
  void answer(const RankContext& context, const CriticalPath& receiver) {
    if (const Time now = context.scheduler->now(); now > since) {
      since = now;
      path = receiver;
    }
    const Time latency = context.interconnect->latency(message);
    since += latency;
    path.add(Cause::latency, latency);
  }

  /// How many of its connection's messages may be ahead of the receives, itself included.
  int most_ahead() const {
    const std::optional<KernelTransport>& kernel = message.protocol->kernel;
    if (!kernel) return INT32_MAX;
    const double fit = kernel->channel_buffer.real() * kernel->channels / message.size.real();
    return fit < kernel->slots ? static_cast<int>(fit) : kernel->slots;
  }

  /// It has been delivered.
  void charge(const RankContext& context, const Delivery& delivery) {
    Time left = context.scheduler->now() - since;
    const auto spend = [&](Cause cause, Time time, int tier = 0) {
      if (time == Time{} || left == Time{}) return;
      time = std::min(time, left);
      path.add(cause, time, tier);
      left = left - time;
    };
    spend(Cause::latency, delivery.latency);
    spend(Cause::overhead, delivery.overhead);
    spend(Cause::recovery, delivery.recovery);
    if (delivery.kernel_bound) {
      spend(Cause::kernel, left);
    } else if (context.interconnect->are_peers(message.from, message.to, *message.protocol)) {
      spend(Cause::in_host_links, left);
    } else if (delivery.pcie_bound) {
      spend(Cause::pcie, left);
    } else {
      spend(Cause::sending, context.interconnect->serialisation(message));
      if (const auto slow = context.interconnect->slow_cable_of(message, delivery, since)) {
        path.name_slow_cable(slow->link);
        spend(Cause::slow_cable, slow->most_delay);
      }
      if (left == Time{}) return;
      if (!delivery.with_tenants) spend(Cause::transport, delivery.held_back);
      if (delivery.contended != Delivery::no_link) {
        const Link& link = context.fabric->link(delivery.contended);
        if (delivery.with_tenants) spend(Cause::tenants, left, link.tier);
        if (!context.fabric->is_nic(link.from)) spend(Cause::own_traffic, left, link.tier);
      }
      spend(Cause::sending, left);
    }
  }

  Message message;
  Time since;  ///< how far `path` reaches
  CriticalPath path;
  int communicator = point_to_point;
  /// What its two ends know it by: an algorithm's operations, or nodes of the job graph.
  std::uint32_t send = 0;
  std::uint32_t receive = 0;
  /// While it waits for a slot: the receives that its connection must have seen.
  std::uint32_t needed_receives = 0;
  bool has_receive = false;
  bool awaits_receive = false;
  /// It was sent before its receive, and so takes one of its connection's slots.
  bool takes_slot = false;
  bool has_arrived = false;
  /// No receive will come for it.
  bool is_put = false;
};

}  // namespace collsim
