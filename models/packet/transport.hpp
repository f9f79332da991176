#pragma once

#include <memory>

#include "models/packet/connection.hpp"
#include "models/packet/retry_schedule.hpp"

namespace collsim::packet {

/// The keys that all transports share, read once.
struct TransportSettings {
  TransportSettings(const Settings& settings, const PathScale& longest);

  /// A transport's usual ECN thresholds, in bytes, brought within what a queue can show: more than
  /// the odd packet, and less than the buffer.
  Marking fitted_marking(double min, double max, double probability) const;

  std::string congestion_control;
  bool go_back_n;
  int retries;
  int ack_every;
  Bytes buffer;
  Bytes full;  ///< a packet, on the wire
  /// Packets of one connection may overtake each other.
  bool multipath;
  /// By how much, at most, unless links are paused or slow.
  Time reordering;
  Time timeout;
  /// From network.first_timeout up to `timeout`.
  RetrySchedule ramp;
  /// The most packets from the first unacknowledged one to the last one sent.
  int window;
};

/// A transport, set up for one network.
class Stack {
 public:
  Stack() = default;
  Stack(const Stack&) = delete;
  Stack& operator=(const Stack&) = delete;
  virtual ~Stack() = default;

  /// The ECN thresholds that it wants where the user gives none. Nothing if it ignores marks.
  virtual std::optional<Marking> marking() const { return std::nullopt; }
  virtual RetrySchedule retry_schedule() const = 0;
  /// The queue that its congestion control lets stand at a bottleneck.
  /// Nothing if marks or the buffer set that.
  virtual std::optional<Bytes> standing_queue() const { return std::nullopt; }
  /// For a connection that has none. Null if the transport learns nothing.
  virtual std::unique_ptr<History> new_history(const Connection& /*connection*/) const {
    return nullptr;
  }
  /// `history` came from `new_history`. It and the stack outlive the agent.
  virtual std::unique_ptr<Agent> new_agent(Connection& connection, History* history) const = 0;
};

/// Define a `Registered<Transport>` to add one.
struct Transport {
  std::string name;
  std::string help;
  /// Its defaults for network.header, pfc, congestion_control, retries and ack_every,
  /// and for any other key.
  std::vector<std::pair<std::string, std::string>> implies;
  /// What it accepts for network.congestion_control.
  std::vector<Option> congestion_controls;
  /// Those of them that heed ECN marks.
  std::vector<std::string> marked_controls{};
  bool can_go_back_n = false;
  /// Its first retry comes before network.timeout.
  bool adapts_timeout = false;
  /// What its switches do without PFC.
  Overflow overflow = Overflow::drop;
  /// `longest` is the fabric's longest path.
  std::unique_ptr<Stack> (*make)(const Settings& settings, const PathScale& longest);
};

/// For Transport::make.
template <class SomeStack>
std::unique_ptr<Stack> make_stack(const Settings& settings, const PathScale& longest) {
  return std::make_unique<SomeStack>(settings, longest);
}

/// For Transport::congestion_controls.
Option no_congestion_control();
/// For Declaration::only_with.
Condition under_packet_model();
Condition under_own_models();

const Transport& transport_of(const Settings& settings);
PacketSizes packet_sizes(const Settings& settings);
SwitchPolicy switch_policy(const Settings& settings, const Stack& stack, const Fabric& fabric,
                           const PathScale& longest);
/// Throws an InputError for keys that make no sense together.
void check_transport(const Settings& settings);
std::vector<std::string> transport_warnings(const Settings& settings);

}  // namespace collsim::packet
