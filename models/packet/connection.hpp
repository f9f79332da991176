#pragma once

#include <array>
#include <memory>

#include "common/base/flat_map.hpp"
#include "common/base/prefetch.hpp"
#include "models/packet/agent.hpp"
#include "models/packet/packet_set.hpp"
#include "models/packet/paths.hpp"
#include "models/packet/switches.hpp"

namespace collsim::packet {

/// Totals over all traffic, by which the model can be audited.
struct Census {
  /// Packets of every kind.
  std::int64_t sent = 0, received = 0, lost = 0, in_flight = 0;
  /// Payload bytes that destinations took in, without duplicates.
  std::int64_t accepted = 0;
};

/// What all of a network's connections use.
struct Commons {
  Scheduler* scheduler;
  Switches* switches;
  /// Its argument is the connection times `timer_count`, plus the timer.
  Handler* alarm;
  Framing framing;
  PacketSizes sizes;
  /// The job's packets, retransmitted bytes and timeouts.
  PacketCounters counters{};
  Census census{};
  double tenant_bytes = 0;
};

/// The part of a connection that all transports share: its messages, cut into numbered packets, and
/// what has arrived of them. An Agent decides what to send. The object is reused once it is idle.
class alignas(64) Connection {
 public:
  struct QueuedTransfer {
    Sequence end;  ///< one past its last packet
    NetworkClient* client;
    std::uint32_t id;
    std::int32_t last_payload;
  };

  Connection(Commons& commons, ConnectionId id) : commons_(&commons), id_(id) {}

  // For the agent.

  Time now() const { return commons_->scheduler->now(); }
  const PathScale& scale() const { return paths_.scale; }
  const PacketSizes& sizes() const { return commons_->sizes; }
  /// One past the last packet of the messages so far.
  Sequence end() const { return end_; }
  /// On the wire, of a packet that is not yet acknowledged.
  std::int32_t size_of(Sequence sequence) const;
  /// The source knows that all earlier packets have arrived.
  void acknowledged(Sequence cumulative);

  const PacketSet& received() const { return received_; }
  /// The destination keeps the data. False for a duplicate.
  bool accept(const Packet& packet);
  /// Sends feedback, of which the agent has filled in the kind and the contents.
  void reply(const Packet& feedback);

  /// Replaces the timer's earlier deadline. Time::never() stops it.
  void set_timer(Timer timer, Time deadline) {
    Alarm& alarm = alarms_[static_cast<int>(timer)];
    alarm.deadline = deadline;
    if (deadline < alarm.event) schedule(timer);
  }
  /// Counts a timeout. False if that was one too many, and the connection has given up.
  bool may_retry(int timeouts_in_a_row, int limit);

  // For the network.

  void open(const PairKey& key, bool tenant, PathFinder& finder);
  void attach(std::unique_ptr<History> history, std::unique_ptr<Agent> agent);
  std::unique_ptr<History> close();
  bool is_open() const { return agent_ != nullptr; }
  bool is_idle() const { return messages_.empty() && in_flight_ == 0; }
  /// True if the links differ. Then packets on their way must let go of the old ones.
  bool reroute(PathFinder& finder);

  /// These bring what a packet needs into the cache. Each reads what the one before has fetched.
  void prefetch() const { collsim::prefetch(this, 5 * cache_line); }
  void prefetch_agent() const {
    if (agent_) collsim::prefetch(agent_.get(), 5 * cache_line);
  }
  void prefetch_records() const {
    if (agent_) agent_->prefetch();
  }

  void add(const Transfer& transfer);
  bool can_send() { return !failed_ && agent_->can_send(); }
  PacketId send();
  void receive(const Packet& packet);
  void lost(Loss loss);
  /// A timer's event has come due.
  void ring(Timer timer);

  bool has_delivery() const {
    return delivered_ < messages_.size() && messages_[delivered_].end <= received_.first_missing();
  }
  std::pair<QueuedTransfer, Delivery> take_delivery();
  /// Ends the connection, and returns the messages that have not arrived.
  std::vector<QueuedTransfer> fail();
  bool out_of_retries() const { return out_of_retries_; }
  bool failed() const { return failed_; }

  ConnectionId id() const { return id_; }
  const PairKey& key() const { return key_; }
  bool tenant() const { return tenant_; }
  const Paths& paths() const { return paths_; }
  Loss last_loss() const { return last_loss_; }

 private:
  /// Events cannot be cancelled, and most deadlines only move away. So a timer keeps its one event,
  /// which on coming early schedules the next.
  struct Alarm {
    Time deadline = Time::never();
    Time event = Time::never();
  };

  const QueuedTransfer& message_of(Sequence sequence) const;
  void schedule(Timer timer);
  PacketId launch(const Packet& contents, NicId destination, const LinkId* path);

  Commons* commons_;
  std::unique_ptr<Agent> agent_;
  ConnectionId id_;
  PairKey key_;
  std::int32_t in_flight_ = 0;
  bool tenant_ = false;
  bool out_of_retries_ = false;
  bool failed_ = false;
  bool is_flowing_ = false;
  Sequence end_ = 0;
  Sequence first_unsent_ = 0;
  /// Those not yet acknowledged, of which the first `delivered_` have arrived.
  Fifo<QueuedTransfer, 1> messages_;
  std::size_t delivered_ = 0;
  PacketSet received_;
  Time last_progress_;
  Time recovery_;
  Time held_back_;
  std::array<Alarm, timer_count> alarms_;
  Paths paths_;
  Loss last_loss_;
  std::unique_ptr<History> history_;
};

}  // namespace collsim::packet
