#pragma once

#include <queue>

#include "models/packet/connection.hpp"

namespace collsim::packet {

/// What a sender with selective acknowledgements knows of each packet that it has sent.
class Scoreboard {
 public:
  struct Tally {
    int packets = 0;
    std::int64_t bytes = 0;
  };
  struct Progress {
    Tally arrived;
    /// The first missing packet is a later one now.
    bool advanced = false;
    /// A packet that was sent only once has been overtaken.
    bool reordered = false;
  };
  struct Verdict {
    Tally lost;
    /// When the next overtaken packet runs out of time.
    Time look_again = Time::never();
  };

  explicit Scoreboard(Connection& connection) : connection_(&connection) {}

  Sequence first_missing() const { return arrived_.first_missing(); }
  Sequence first_unsent() const { return first_missing() + span(); }
  /// From the first missing packet to the last one sent.
  int span() const { return static_cast<int>(records_.size()); }
  const Tally& in_flight() const { return in_flight_; }
  int lost() const { return lost_; }
  int selectively_acknowledged() const { return span() - in_flight_.packets - lost_; }
  /// Whether there is a lost packet, or a new one within `window` of the first missing.
  bool has_work(int window) const {
    return lost_ > 0 || (span() < window && first_unsent() < connection_->end());
  }
  /// When the oldest packet in flight was sent. There must be one.
  Time oldest() const { return by_time_[0].sent; }

  void prefetch() const {
    records_.prefetch_ends();
    by_time_.prefetch_ends();
  }

  /// Takes the lowest lost packet, or else a new one.
  Sequence send();
  Progress acknowledge(const Packet& ack);

  /// RACK (RFC 8985): a packet is lost once a later one has arrived, and that one's round trip and
  /// the allowance for reordering have passed.
  Verdict find_overtaken(Time allowance);
  Tally lose_sent_by(Time time);
  /// Does nothing unless the packet is in flight, and was last sent at the given time, if any.
  Tally lose(Sequence sequence, std::optional<Time> sent = {});
  /// Takes the lost packets to be in flight after all.
  void revoke_losses();

 private:
  enum class State : std::uint8_t { in_flight, lost, arrived };
  struct Record {
    Time sent;
    std::int32_t size;
    State state;
    bool resent;
  };
  struct Transmission {
    Time sent;
    Sequence sequence;
  };

  Record& record(Sequence sequence) { return records_[sequence - first_missing()]; }
  bool is_in_flight(const Transmission& transmission);
  void take_off(Record& record);
  void arrive(Sequence sequence, Progress& progress);
  void forget_landed();

  Connection* connection_;
  PacketSet arrived_;
  /// From the first missing packet on.
  Fifo<Record> records_;
  /// The first is in flight; others may be out of date.
  Fifo<Transmission> by_time_;
  /// May hold packets that have arrived since.
  std::priority_queue<Sequence, std::vector<Sequence>, std::greater<>> to_resend_;
  Tally in_flight_;
  int lost_ = 0;
  /// When the newest packet known to have arrived was sent, and its round trip.
  Time newest_arrived_{-1};
  Time its_round_trip_;
};

}  // namespace collsim::packet
