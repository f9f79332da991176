#pragma once

#include "sim/shortcuts/stage.hpp"

namespace collsim {

/// Says that all of a job's hosts do the same in a call, and how their connections pair up.
struct Symmetry {
  /// A connection from a rank of the first host to another host. Every host has one like it.
  struct Connection {
    /// The NICs' places in their hosts.
    int source = 0;
    int destination = 0;
    /// Of its route, over all hosts.
    Time least_latency = Time::never();
    Time most_latency{};
    /// Its place in each host's row of `peers`.
    std::size_t column = 0;
  };

  /// Runs every rank's program without time. Returns nothing if hosts differ.
  static std::optional<Symmetry> of(SharedFabric& fabric, const Seating& seating,
                                    const Script& script, const Group& world);

  int receiver_of(const Connection& connection, int host) const {
    return peers[(host * 2 * connections.size()) + connection.column];
  }

  std::vector<Connection> connections;
  /// For each host, the ranks at the other ends of its connections, in and out.
  std::vector<int> peers;
  /// For the first host's messages to and from others, by sender, receiver and tag: the connection.
  FlatMap<std::uint32_t> connection_of;
  /// Of all ranks.
  std::int64_t messages = 0;
  Bytes bytes_sent;
  /// See HostPrograms.
  Time cost_of_cuts;
};

}  // namespace collsim
