#pragma once

#include "models/packet/transport.hpp"

namespace collsim::packet {

/// The packet model. It keeps the connections, and shares each NIC's link among them in turn.
class PacketNetwork final : public Network, private Edge {
 public:
  explicit PacketNetwork(const NetworkContext& context);

  void start(const Transfer& transfer) override;
  double tenant_bytes() const override { return commons_.tenant_bytes; }
  Time settling_time() const override;
  std::optional<PacketCounters> counters() const override;
  Bytes queued(LinkId link) const override { return switches_.queued(link); }
  Time sending_time(LinkId link) const override { return switches_.sending_time(link); }
  void watch(const DropListener& listener) override { switches_.watch(listener); }
  void link_changed(LinkId link) override { switches_.link_changed(link); }
  void routes_changed() override;

  Census census() const;

 private:
  static constexpr ConnectionId no_connection = UINT32_MAX;

  struct Slot {
    std::unique_ptr<Connection> connection;
    ConnectionId next_in_line = no_connection;
    bool in_line = false;
  };
  /// The connections that wait for their turn at a NIC.
  struct Line {
    ConnectionId head = no_connection;
    ConnectionId tail = no_connection;
    int length = 0;
    int tenants = 0;
  };

  Turn pull(NicId nic) override;
  void receive(const Packet& packet) override;
  void lost(const Packet& packet, Loss loss) override;
  void expect_pull(NicId nic) override;
  void expect_packet(ConnectionId connection) override;
  void link_blocked() override;

  void ring(std::uint64_t argument);
  void look_for_deadlock(std::uint64_t /*unused*/);
  void abort_if_cut(std::uint64_t id);

  Connection& open(const Transfer& transfer);
  void close_if_idle(Connection& connection);
  void join_line(Connection& connection);
  Connection& leave_line(Line& line);
  void offer(Connection& connection);
  void abort_deadlocked(Time idle_since);
  void give_up(Connection& connection);
  void abort(Connection& connection, const std::string& reason);

  LiveFabric* fabric_;
  PathFinder finder_;
  PathScale longest_;
  TransportSettings settings_;
  std::unique_ptr<Stack> stack_;
  Switches switches_;
  MemberHandler<PacketNetwork, &PacketNetwork::ring> on_alarm_{*this};
  MemberHandler<PacketNetwork, &PacketNetwork::look_for_deadlock> on_watch_{*this};
  MemberHandler<PacketNetwork, &PacketNetwork::abort_if_cut> on_cut_{*this};
  Commons commons_;

  Pool<Slot> slots_;
  std::vector<Line> lines_;
  FlatMap<ConnectionId> open_;
  /// Indices into `histories_`.
  FlatMap<std::uint32_t> resting_;
  Pool<std::unique_ptr<History>> histories_;
  /// Those that were expected last, the latest first.
  std::array<const Connection*, 2> expected_{};
  std::int64_t unfinished_ = 0;
  bool watching_ = false;
  bool has_tenants_ = false;
};

}  // namespace collsim::packet
