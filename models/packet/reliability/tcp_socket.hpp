#pragma once

#include <climits>

#include "models/packet/transport.hpp"

namespace collsim::packet {

/// What a TCP socket keeps between messages. As it stands it is Reno; other congestion controls
/// override its functions. Windows are in packets.
struct TcpState : History {
  static constexpr int initial_window = 10;
  static constexpr int initial_quick_acks = 16;

  struct Ack {
    Time now;
    Time round_trip;
    int packets;  ///< newly known to have arrived
    bool marked;
    /// All that was in flight at the last such acknowledgement has arrived.
    bool ends_round;
  };
  enum class Signal : std::uint8_t { mark, loss, timeout };

  /// The handshake, which takes no time here, has measured the round trip.
  explicit TcpState(const Connection& connection)
      : smoothed(connection.scale().round_trip), deviation{smoothed.ps / 2}, least(smoothed) {}

  bool worth_keeping() const final { return true; }

  virtual void observe(const Ack& /*ack*/) {}
  /// Past slow start: the acknowledged packets that widen the window by one.
  virtual double packets_per_increase(const Ack& /*ack*/) { return window; }
  /// The new slow-start threshold.
  virtual int back_off(Signal /*signal*/) { return window / 2; }
  /// Sending starts again after nothing was in flight.
  virtual void resume(Time /*now*/) {}

  int window = initial_window;
  int threshold = INT_MAX;
  /// Packets acknowledged towards the next increase.
  double credit = 0;
  /// Of round trips.
  Time smoothed, deviation, least;
  Time last_sent = Time::never();
  /// The most packets outstanding in the last round, and whether they filled the window.
  int used = 0;
  bool was_full = false;
  bool has_seen_reordering = false;
  /// RACK's allowance in quarters of the least round trip, and the recoveries that it lasts for.
  std::uint8_t reordering_steps = 1, reordering_life = 0;

  // The receiver's.
  std::uint8_t quick_acks = initial_quick_acks;
  Time last_received{};
};

/// TCP's loss recovery and acknowledgements, as Linux has them. Its history is a TcpState.
class TcpStack : public Stack {
 public:
  TcpStack(const Settings& settings, const PathScale& longest) : settings_(settings, longest) {}

  std::unique_ptr<Agent> new_agent(Connection& connection, History* history) const final;
  RetrySchedule retry_schedule() const final {
    return {settings_.timeout, std::max(settings_.timeout, Time::from_us(120'000'000)),
            settings_.retries};
  }

 protected:
  const TransportSettings& settings() const { return settings_; }

 private:
  TransportSettings settings_;
};

/// For Transport::implies: Linux's defaults.
std::vector<std::pair<std::string, std::string>> tcp_defaults(const char* congestion_control);

}  // namespace collsim::packet
