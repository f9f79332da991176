#pragma once

#include "models/packet/transport.hpp"

namespace collsim::packet {

/// Congestion control that paces a queue pair.
class RateControl : public History {
 public:
  /// At the destination, for a marked packet: whether to notify the source.
  virtual bool should_notify(Time now) = 0;
  virtual void on_notification(Time now) = 0;
  virtual void on_timeout(Time /*now*/) {}
  /// Counts a packet that leaves now. Returns the least time from its start to that of the next.
  virtual Time on_send(Time now, Bytes size) = 0;

 protected:
  /// A rate's step towards its target, in shares of the line rate.
  static double halfway(double rate, double target) {
    const double next = (rate + target) / 2;
    // Halving the distance would never get there.
    return next > 0.9995 ? 1 : next;
  }
};

/// Congestion control that limits a queue pair's packets in flight. It needs selective recovery.
class WindowControl : public History {
 public:
  virtual int window() const = 0;
  virtual void on_ack(Time /*now*/, Time /*round_trip*/, int /*packets*/) {}
  virtual void on_loss(Time /*now*/) {}
};

/// The reliable connection of InfiniBand and RoCE. Its history, if any, is one of those two.
class QueuePairStack : public Stack {
 public:
  QueuePairStack(const Settings& settings, const PathScale& longest)
      : settings_(settings, longest) {}

  std::unique_ptr<Agent> new_agent(Connection& connection, History* history) const override;
  RetrySchedule retry_schedule() const override { return settings_.ramp; }

 protected:
  const TransportSettings& settings() const { return settings_; }

 private:
  TransportSettings settings_;
};

/// For Transport::implies: 4.096 us times 2^20, which is NCCL's and Open MPI's.
inline constexpr const char* verbs_timeout = "4.294967296s";

}  // namespace collsim::packet
