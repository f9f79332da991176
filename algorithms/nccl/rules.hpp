#pragma once

// The figures by which a release of NCCL chooses, on a generation of GPUs. They are those of its
// tuning.cc, search.cc, paths.cc and enqueue.cc. Rates are in GB/s and times in microseconds.

#include <span>

#include "algorithms/nccl/setup.hpp"
#include "algorithms/nccl/wire.hpp"

namespace collsim::nccl {

/// For one node, two, and more.
using ByNodes = std::array<double, 3>;

struct Generation {
  /// All of a GPU's NVLinks, and one of them.
  double nvlink;
  double one_link;
  /// The rates that the topology search tries for a channel.
  std::span<const double> in_node_rates;
  std::span<const double> network_rates;
  /// Limits. That of LL is for all channels, the others are for each.
  double ll_on_one_node;
  double ring_ll128;
  ByNodes tree_ll128;
  ByNodes tree;
  ByNodes nvls_tree;
  double nvls_efficiency;
};

struct Latencies {
  ByWire base;
  ByWire in_node;
  ByWire network;
};

/// The defaults are those of 2.8.
struct Rules {
  Rules(const Setup& setup, GpuGeneration gpu);

  Generation generation;
  Latencies tree{{4.4, 4.4, 0}, {.52, 1.25, 28}, {5, 8.5, 28}};
  Latencies ring{{3.6, 10, 8.4}, {.47, 1.9, 3.4}, {2.7, 4, 9.6}};
  /// Multiplies LL's hop in a node, in a job on several.
  double ll_hop_factor = 1.8;
  enum class PluginLatency : std::uint8_t { ignored, replaces, adds };
  PluginLatency plugin_latency = PluginLatency::ignored;
  /// A ring's step takes at least the time to post a message, and Simple's plateau begins early.
  bool counts_posting = false;
  /// With one GPU a node, a ring has a tree's network latency. Before, its LL128 was slower.
  bool exposes_lone_latency = false;
  double ring_ll_share = 0.25;
  double ampere_limit = 235;
  /// On up to two nodes a tree's parent and children all hang on one GPU.
  bool has_plain_small_trees = true;
  double plain_tree_share = 1;

  enum class Nvls : std::uint8_t { none, one_node, first_tree, five_sixths, by_efficiency };
  Nvls nvls = Nvls::none;
  double nvls_tree_hop = 19;
  bool corrects_nvls_tree = false;
  bool has_pat = false;

  int most_channels = 32;
  /// Many slow channels are not split in two, and a few fast ones are split in four.
  bool doubles_by_rate = false;
  bool swaps_rings = false;
  /// That a channel gets at least, and what an LL byte counts in it.
  double least_traffic = 0;
  double ll_traffic = 1;
  bool shrinks_simple_tree_chunk = true;
  /// A ring's LL chunk has 8 bytes for each thread of at least this many. With 0 it may be shorter.
  int least_threads = 64;

  enum class NetworkPeer : std::uint8_t { one, two, by_nics, by_rate };
  NetworkPeer network_peer_channels = NetworkPeer::one;
};

}  // namespace collsim::nccl
