#pragma once

#include <array>

#include "algorithms/passes.hpp"
#include "algorithms/request.hpp"

namespace collsim {

/// What an algorithm sees: its rank in a group, and the operations that it can start. Pass it by
/// value.
///
/// Messages between two ranks with one tag match in posting order. A send completes when its last
/// byte is delivered, which may need the receive to be posted. An operation on an empty span is
/// skipped, so algorithms need no special case for fewer elements than ranks.
class Comm {
 public:
  Comm(Endpoint& endpoint, const Group& world) : Comm(endpoint, world, endpoint.rank()) {}
  /// For an endpoint that is this rank of the group.
  Comm(Endpoint& endpoint, const Group& group, int rank)
      : endpoint_(&endpoint), group_(&group), rank_(rank) {}

  int rank() const { return rank_; }
  int size() const { return group_->size(); }
  const Group& group() const { return *group_; }
  /// The rank at this distance around the ring.
  [[gnu::always_inline]] int neighbour(int distance) const {
    return wrap(rank_ + distance, size());
  }

  Request send(int to, Span data) const {
    return data.empty() ? Request() : post(&Endpoint::start_send, to, data);
  }
  Request receive(int from, Span target) const {
    return target.empty() ? Request() : post(&Endpoint::start_receive, from, target);
  }
  [[gnu::flatten]] RequestPair exchange(int to, Span data, int from, Span target) const {
    const Request received = receive(from, target);
    return {received, send(to, data)};
  }
  /// A message without data, and its receive.
  Request notify(int to) const { return post(&Endpoint::start_send, to, {}); }
  Request listen(int from) const { return post(&Endpoint::start_receive, from, {}); }

  /// One pass that writes the reduction of the sources, in order, to the target. The target may be
  /// one of them.
  Request reduce(Span target, std::span<const Span> sources) const {
    if (target.empty() || (sources.size() == 1 && sources[0] == target)) return {};
    const Request request(*endpoint_);
    endpoint_->start_reduce(request.id_, target, sources, *protocol_);
    return request;
  }
  Request reduce(Span target, Span a, Span b) const { return reduce(target, std::array{a, b}); }
  Request copy(Span target, Span source) const { return reduce(target, std::array{source}); }

  /// A copy between device and host memory, in either direction. See Protocol::on_cpu.
  Request stage(Span target, Span source) const;
  /// Starts the kernel that Protocol::kernel needs.
  Request launch() const;

  /// A buffer that lasts until the call ends.
  Span scratch(Count count) const;
  /// Runs a task beside this one. Tasks that talk to the same peer need lanes of their own.
  Request spawn(Task task) const;

  /// For a loop whose passes are alike, but for the first and the last two: each starts the same
  /// operations with the same peers, and moves as many bytes over all ranks. The simulator may then
  /// leave out some of them, and work out their time. So a pass must go by its number, and
  /// the ranks that it talks to must give the same arguments. `depth` is the passes that a pipeline
  /// takes to fill.
  Passes passes(Count number, int depth = 0) const { return {*endpoint_, number, depth}; }
  /// Whether lanes that would run in step may go as one; see KernelTransport::lanes.
  bool may_merge_lanes() const { return endpoint_->may_merge_lanes(*group_); }

  /// This rank's position in the order in which the group's ranks arrive, from 0. The ranks must
  /// share a node, and each must take one ticket a call.
  int take_ticket() const;

  struct [[nodiscard]] TicketHolder : Request {
    Endpoint* endpoint;
    const Group* group;
    int position;

    int await_resume() const { return endpoint->ticket_holder(*group, position); }
  };
  /// Awaiting it gives the rank that took the ticket, once one has. Take a ticket first.
  TicketHolder ticket_holder(int position) const;

  /// The listed ranks, this one among them, numbered in that order. Needs no communication.
  Comm subgroup(const std::vector<int>& ranks) const;
  /// The ranks on this rank's node.
  Comm node() const;
  /// The ranks with this rank's local index, one on each node.
  Comm rail() const;
  /// The same group under another tag. Lanes nest.
  Comm lane(int index) const;
  static constexpr int max_lanes = 255;
  /// The same group under another protocol, which must outlive the operations. Both ends of a
  /// message must agree on it.
  Comm with(const Protocol& protocol) const;

 private:
  friend struct Choice;
  friend class DryRank;

  bool hand_over(Collective collective, const Call& call) const {
    return endpoint_->takes_over(*this, collective, call);
  }
  Request post(void (Endpoint::*start)(OperationId, const Posting&), int peer, Span span) const {
    if (peer < 0 || peer >= size()) refuse("peer", peer, size());
    const Request request(*endpoint_);
    (endpoint_->*start)(request.id_, {group_->world_rank(peer), tag_, span, protocol_});
    return request;
  }
  Comm within(const Group& group, int rank) const;
  [[noreturn]] void refuse(const char* what, int value, int limit) const;

  Endpoint* endpoint_;
  const Group* group_;
  const Protocol* protocol_ = &plain_protocol;
  int rank_;
  int tag_ = 0;
};

}  // namespace collsim
