#include "algorithms/nccl/rules.hpp"

#include <limits>

namespace collsim::nccl {
namespace rule_tables {
namespace {

// clang-format off
constexpr auto old_in_node = std::to_array<double>({40, 30, 20, 18, 15, 12, 10, 9, 7, 6, 5, 4, 3});
constexpr auto old_network = std::to_array<double>({48, 30, 28, 24, 20, 18, 15, 12, 10, 9, 7, 6, 5, 4, 3});
constexpr auto hopper_in_node = std::to_array<double>({60, 50, 40, 30, 24, 20, 15, 12, 11, 6, 3});
constexpr auto hopper_network = std::to_array<double>({48, 45, 42, 40, 30, 24, 22, 20, 17.5, 15, 12, 6, 3});
constexpr auto blackwell_in_node = std::to_array<double>({90, 80, 70, 60, 50, 45, 40, 30, 24, 20, 19, 18});
constexpr auto blackwell_network = std::to_array<double>({96, 86, 80, 48, 45.1, 42, 40, 30, 24, 22, 20, 17.5, 15, 12, 6, 3});

constexpr Generation volta{120, 20, old_in_node, old_network, 39, 20, {20, 20, 20}, {26.5, 18.5, 10}, {26.5, 18.5, 10}, 0.85};
constexpr Generation ampere{240, 20, old_in_node, old_network, 87.7, 20, {20, 20, 20}, {24, 23.6, 17.8}, {24, 23.6, 17.8}, 0.85};
constexpr Generation hopper{370.8, 20.6, hopper_in_node, hopper_network, 141, 36.7, {36.7, 36.7, 29}, {38.7, 41.4, 36}, {0, 57.7, 45.5}, 0.85};
constexpr Generation blackwell{721.8, 40.1, blackwell_in_node, blackwell_network, 282, 40, {55.6, 31.67, 20}, {70, 42.8, 24}, {0, 96, 80}, 0.74};
// clang-format on

/// Early releases give a new GPU limits that they take from the one before.
Generation generation_in(int version, GpuGeneration gpu) {
  // In the order of GpuGeneration.
  Generation limits = std::array{hopper, volta, ampere, hopper, blackwell}[static_cast<int>(gpu)];
  if (version < 10) {
    limits.ring_ll128 = 16.9;
    limits.tree_ll128.fill(16.9);
    if (gpu == GpuGeneration::ampere) limits.tree = {24, 22.5, 16};
  }
  if (gpu == GpuGeneration::hopper) {
    if (version < 21) limits.ll_on_one_node = ampere.ll_on_one_node;
    if (version < 17) {
      limits.ring_ll128 = ampere.ring_ll128;
      limits.tree_ll128 = ampere.tree_ll128;
      limits.tree = ampere.tree;
    }
  }
  if (gpu == GpuGeneration::blackwell && version < 28) {
    limits.ring_ll128 = 2 * hopper.ring_ll128;
    for (std::size_t column = 0; column < limits.tree.size(); ++column) {
      limits.tree_ll128[column] = 2 * hopper.tree_ll128[column];
      limits.tree[column] = 2 * hopper.tree[column];
    }
  }
  return limits;
}

struct Change {
  int version;
  void (*apply)(Rules& rules);
};

constexpr std::array changes{Change{12,
                                    [](Rules& rules) {
                                      rules.plugin_latency = Rules::PluginLatency::replaces;
                                      rules.ring.network[simple] = 28;
                                      rules.network_peer_channels = Rules::NetworkPeer::two;
                                    }},
                             Change{13, [](Rules& rules) { rules.least_threads = 96; }},
                             Change{15, [](Rules& rules) { rules.ring.network[simple] = 9.6; }},
                             Change{17, [](Rules& rules) { rules.nvls = Rules::Nvls::one_node; }},
                             Change{18,
                                    [](Rules& rules) {
                                      rules.tree = {{6.8, 14, 0}, {.6, 1.25, 4}, {5, 8.5, 14}};
                                      rules.ring = {{6.6, 14, 8.4}, ring_in_node, ring_network};
                                      rules.ll_hop_factor = 1;
                                      rules.plugin_latency = Rules::PluginLatency::adds;
                                      rules.counts_posting = true;
                                      rules.ampere_limit = std::numeric_limits<double>::infinity();
                                      rules.has_plain_small_trees = false;
                                      rules.plain_tree_share = 0.85;
                                      rules.nvls = Rules::Nvls::first_tree;
                                      rules.doubles_by_rate = true;
                                    }},
                             Change{19,
                                    [](Rules& rules) {
                                      rules.tree.in_node[simple] = rules.tree.network[simple] = 28;
                                      rules.nvls = Rules::Nvls::five_sixths;
                                      rules.nvls_tree_hop = 14;
                                    }},
                             Change{20,
                                    [](Rules& rules) {
                                      rules.swaps_rings = true;
                                      rules.shrinks_simple_tree_chunk = false;
                                      rules.network_peer_channels = Rules::NetworkPeer::by_nics;
                                    }},
                             Change{21, [](Rules& rules) { rules.ring_ll_share = 0.5; }},
                             Change{22,
                                    [](Rules& rules) {
                                      rules.least_threads = 0;
                                      rules.least_traffic = 512;
                                    }},
                             Change{23,
                                    [](Rules& rules) {
                                      rules.tree = {{6.8, 14, 8.4}, {.6, 1.25, 4}, {5, 8.5, 14}};
                                      rules.exposes_lone_latency = true;
                                      rules.has_pat = true;
                                      rules.least_traffic = 16 << 10;
                                    }},
                             Change{25, [](Rules& rules) { rules.most_channels = 64; }},
                             Change{26, [](Rules& rules) { rules.ll_traffic = 4; }},
                             Change{28,
                                    [](Rules& rules) {
                                      rules.nvls = Rules::Nvls::by_efficiency;
                                      rules.nvls_tree_hop = 20.9;
                                    }},
                             Change{29, [](Rules& rules) {
                                      rules.corrects_nvls_tree = true;
                                      rules.least_traffic = 32 << 10;
                                      rules.network_peer_channels = Rules::NetworkPeer::by_rate;
                                    }}};

}  // namespace
}  // namespace rule_tables

Rules::Rules(const Setup& setup, GpuGeneration gpu)
    : generation(rule_tables::generation_in(setup.version, gpu)) {
  for (const rule_tables::Change& change : rule_tables::changes) {
    if (change.version <= setup.version) change.apply(*this);
  }
  if (setup.nvlink) return;
  ring.in_node = {1, 2.5, 5.7};
  tree.in_node = {1, 1.9, tree.in_node[simple]};
}

}  // namespace collsim::nccl
