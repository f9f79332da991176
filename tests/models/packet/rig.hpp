#pragma once

#include <fmt/format.h>

#include <algorithm>

#include "common/scenario.hpp"
#include "models/links/faults.hpp"
#include "models/packet/buffers.hpp"
#include "models/packet/packet_network.hpp"
#include "models/packet/transport.hpp"
#include "tests/support/simulate.hpp"
#include "topologies/topology.hpp"

namespace collsim::packet {

/// The packet model without a job, so that a test can time single messages.
class Rig final : private NetworkClient {
 public:
  struct Message {
    Transfer transfer;
    Time started;
    Time ended = Time::never();
    int deliveries = 0;
    int aborts = 0;
    std::string reason{};

    double us() const { return (ended - started).us(); }
  };

  /// Without a fabric, it builds the scenario's.
  explicit Rig(const Overrides& overrides, std::optional<Fabric> fabric = {})
      : settings_(make_scenario(Overrides{"network.model=packet"} + overrides).point(0)),
        fabric_(fabric ? std::move(*fabric) : plan_fabric(settings_).build()),
        live_(fabric_, routing_of(settings_), seed_of(settings_, 0)),
        faults_(settings_, fabric_),
        network_({&settings_, &scheduler_, &live_, seed_of(settings_, 0)}) {
    check_transport(settings_);
    live_.observe(&network_);
    faults_.apply_standing(live_);
    faults_.start(scheduler_, live_);
  }

  /// Returns its index in `messages`.
  std::uint32_t send(NicId from, NicId to, std::int64_t bytes, std::uint32_t connection = 0) {
    const auto id = static_cast<std::uint32_t>(messages_.size());
    messages_.push_back({{from, to, connection, Bytes{bytes}, this, id}, scheduler_.now()});
    network_.start(messages_.back().transfer);
    return id;
  }
  /// A long flow, whose progress `gbps` can follow.
  void stream(NicId from, NicId to, int pieces) {
    for (int i = 0; i < pieces; ++i) send(from, to, piece_bytes);
  }
  void run_for(double us) { scheduler_.run_until(scheduler_.now() + Time::from_seconds(us / 1e6)); }
  /// False if events remain after a simulated day.
  bool run_to_end() {
    run_for(86'400e6);
    return scheduler_.next_time() == Time::never();
  }
  /// Of one message, with time for its acknowledgements afterwards.
  double time_us(NicId from, NicId to, std::int64_t bytes, double pause_us) {
    const std::uint32_t id = send(from, to, bytes);
    while (messages_[id].ended == Time::never()) scheduler_.run_until(scheduler_.next_time());
    run_for(pause_us);
    return messages_[id].us();
  }

  /// The payload delivered from one NIC between two times.
  double gbps(NicId from, double begin_us, double end_us) const {
    double bytes = 0;
    for (const Message& message : messages_) {
      if (message.transfer.source == from && message.ended.us() > begin_us &&
          message.ended.us() <= end_us) {
        bytes += message.transfer.size.real();
      }
    }
    return bytes * 8e-3 / (end_us - begin_us);
  }
  /// Every message's duration, shortest first.
  std::vector<double> sorted_us() const {
    std::vector<double> times;
    times.reserve(messages_.size());
    for (const Message& message : messages_) times.push_back(message.us());
    std::ranges::sort(times);
    return times;
  }

  const std::vector<Message>& messages() const { return messages_; }
  const PacketNetwork& network() const { return network_; }
  PacketCounters counters() const { return network_.counters().value_or(PacketCounters{}); }

  static constexpr std::int64_t piece_bytes = 65'536;

 private:
  void delivered(std::uint32_t id, const Delivery& /*delivery*/) override {
    ++messages_[id].deliveries;
    messages_[id].ended = scheduler_.now();
  }
  void aborted(std::uint32_t id, const std::string& reason) override {
    ++messages_[id].aborts;
    messages_[id].ended = scheduler_.now();
    messages_[id].reason = reason;
  }

  Settings settings_;
  Scheduler scheduler_;
  Fabric fabric_;
  LiveFabric live_;
  Faults faults_;
  PacketNetwork network_;
  std::vector<Message> messages_;
};

/// Its links are the default ones: 100 Gb/s and 1 us.
inline Overrides star(int hosts, const Overrides& more) {
  return Overrides{"fabric.topology=star", fmt::format("fabric.hosts={}", hosts)} + more;
}

/// A cable that is down for a while. Routing does not learn of it within 10 ms.
inline Overrides outage(int index, const std::string& cable, double from_us, double to_us) {
  return {fmt::format("faults.{}.link={}", index, cable),
          fmt::format("faults.{}.at={:.3f}us", index, from_us),
          fmt::format("faults.{}.duration={:.3f}us", index, to_us - from_us)};
}

/// With each way of recovering from loss, and each congestion control.
inline std::vector<Overrides> every_transport() {
  std::vector<Overrides> all{
      {"network.transport=roce", "network.recovery=selective", "network.pfc=false"}};
  for (const Transport* transport : Registry<Transport>::all()) {
    for (const Option& control : transport->congestion_controls) {
      all.push_back(
          {"network.transport=" + transport->name, "network.congestion_control=" + control.name});
    }
  }
  return all;
}

}  // namespace collsim::packet
