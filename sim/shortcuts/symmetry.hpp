#pragma once

#include "sim/shortcuts/stage.hpp"

namespace collsim {

/// Says that all of a job's cells do the same in a call, and how their connections pair up. A cell
/// is a host, or a few in a row.
struct Symmetry {
  /// A connection from a rank of the first cell to another host. Every cell has one like it.
  struct Connection {
    /// The NICs' places in their cells.
    int source = 0;
    int destination = 0;
    /// Of its route, over all cells.
    Time mean_latency{};
    Time most_latency{};
    /// Its place in each cell's row of `peers`.
    std::size_t column = 0;
  };

  /// Runs every rank's program without time. Returns nothing if cells differ.
  static std::optional<Symmetry> of(SharedFabric& fabric, const Seating& seating,
                                    const Script& script, const Group& world, int hosts_per_cell);

  /// In a list of hosts that is cut into such cells.
  NicId nic_of(const Fabric& fabric, const std::vector<int>& hosts, int cell, int place) const {
    const int nics = fabric.nics_per_host();
    return fabric.nic(hosts[(cell * hosts_per_cell) + (place / nics)], place % nics);
  }
  int receiving_cell(const Connection& connection, int cell) const {
    return peers[(connections.size() * 2 * cell) + connection.column] / ranks_per_cell;
  }

  int hosts_per_cell = 1;
  int ranks_per_cell = 1;
  std::vector<Connection> connections{};
  /// For each cell, the ranks at the other ends of its connections, in and out.
  std::vector<int> peers{};
  /// For the first cell's messages between hosts, by sender, receiver and tag: the connection.
  mutable FlatMap<std::uint32_t> connection_of{};
  /// Of all ranks.
  std::int64_t messages = 0;
  Bytes bytes_sent{};
  /// See CellPrograms.
  Time cost_of_cuts{};
};

}  // namespace collsim
