#pragma once

#include <boost/graph/adjacency_list.hpp>

#include "topologies/devices/host_graph.hpp"

namespace collsim {

inline constexpr int no_resource = -1;

struct Device {
  enum class Kind : std::uint8_t { gpu, core, nvswitch, pcie_switch, pcie_root, memory, nic };

  Kind kind = Kind::gpu;
  int index = 0;  ///< among those of its kind
  /// What a byte takes on entering it, and again on leaving it.
  int resource = no_resource;
};

struct DeviceLink {
  /// A route keeps to one kind. Peer links are NVLink, or copies through shared memory.
  enum class Kind : std::uint8_t { peer, pcie, memory_bus };

  Kind kind = Kind::peer;
  Rate rate;
  /// Towards the vertex with the higher number, and towards the lower. They are the same where
  /// both directions share the rate.
  int up = no_resource;
  int down = no_resource;
};

struct HostGraph::Graph
    : boost::adjacency_list<boost::vecS, boost::vecS, boost::undirectedS, Device, DeviceLink> {};

}  // namespace collsim
