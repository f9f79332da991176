#pragma once

#include "models/packet/packet.hpp"

namespace collsim::packet {

enum class Timer : std::uint8_t { recovery, pacing, acknowledgement };
inline constexpr int timer_count = 3;

/// What a transport has learnt about a connection, such as its window. It is all that remains of a
/// connection between messages.
class History {
 public:
  History() = default;
  History(const History&) = delete;
  History& operator=(const History&) = delete;
  virtual ~History() = default;

  /// False if a new one would do as well.
  virtual bool worth_keeping() const = 0;
};

/// Runs a transport at both ends of a connection, for as long as that has messages or packets.
class Agent {
 public:
  struct Emission {
    Sequence sequence;
    bool wants_ack = false;
  };

  Agent() = default;
  Agent(const Agent&) = delete;
  Agent& operator=(const Agent&) = delete;
  virtual ~Agent() = default;

  /// Asked again after each new message, each packet sent, each feedback and each timer.
  virtual bool can_send() = 0;
  /// The NIC sends a data packet now. `can_send` has just been true.
  virtual Emission send() = 0;
  /// At the destination: data, or what trimming has left of it.
  virtual void on_data(const Packet& packet) = 0;
  /// At the source.
  virtual void on_feedback(const Packet& packet) = 0;
  virtual void on_timer(Timer timer) = 0;
  /// A packet is to come. It may fetch what it keeps outside itself into the cache.
  virtual void prefetch() const {}
};

}  // namespace collsim::packet
