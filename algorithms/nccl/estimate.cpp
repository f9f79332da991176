// The model of NCCL's tuning.cc. Rates are in GB/s and times in microseconds.

#include "algorithms/nccl/estimate.hpp"

#include <cmath>
#include <limits>

namespace collsim::nccl {
namespace {

/// By protocol, for sizes that double from 64 B.
constexpr std::array<std::array<double, 23>, 3> tree_correction{
    {{1, 1, 1, 1, .9, .8, .7, .7, .7, .7, .6, .5, .4, .4, .5, .6, .7, .8, .9, 1, 1, 1, 1},
     {1, 1, 1, 1, 1, .9, .8, .8, .8, .7, .6, .6, .6, .6, .6, .6, .8, .9, .9, .9, .9, 1, 1},
     {.9, .9, .9, .9, .9, .9, .9, .8, .7, .6, .6, .5, .5, .5, .5, .6, .7, .8, .7, .7, .8, .9, .9}}};

class Estimator : Situation {
 public:
  Estimator(const Situation& call, int rails) : Situation(call), rails_(rails) {}

  double microseconds(Pattern pattern, Wire wire) const {
    const double others = std::floor(per_node()) - 1;
    switch (pattern) {
      case Pattern::ring:
        return ring_time(wire);
      case Pattern::tree:
        return tree_time(wire);
      case Pattern::pat:
        return 8 + (node_doublings() * network_hop(14, simple) / 3.5) + (2.8 * ranks) +
               at_rate(0.75 * search.found * search.rate);
      case Pattern::collnet_chain:
        return (2 * others * 2.8) + network_hop(30, simple) +
               at_rate(search.found * tree_rate() / 2);
      case Pattern::collnet_direct: {
        // GPUs without a NIC of their own slow it down.
        const double sharing = (1 + std::max(1.0, per_node() / rails_)) / 2;
        const double share = gpu >= GpuGeneration::hopper ? 0.85 : 1;
        return (2 * ((std::min(1.0, others) * 3.7) + (others * 0.4))) + network_hop(31, simple) +
               at_rate(search.found * tree_rate() * share / sharing / 2);
      }
      default:
        return nvls_time(pattern);
    }
  }

 private:
  int column() const { return std::min(nodes, 3) - 1; }
  double at_rate(double rate) const { return bytes / (1000 * rate); }
  double at_bus_rate(double rate) const {
    const double steps = is_chain() ? ranks : laps() * (ranks - 1);
    return at_rate(rate) * steps / ranks;
  }

  double ll_limit() const {
    if (nodes == 1) return rules.generation.ll_on_one_node;
    return (setup.cpu == Cpu::amd ? ByNodes{0, 22.5, 19} : ByNodes{0, 39, 20.4})[column()];
  }

  double all_channels(double each) const {
    const double rate = search.found * each;
    return gpu == GpuGeneration::ampere ? std::min(rate, rules.ampere_limit) : rate;
  }

  double in_node_hop(const Latencies& latencies, Wire wire) const {
    return latencies.in_node[wire] * (wire == ll && nodes > 1 ? rules.ll_hop_factor : 1);
  }

  double network_hop(double own, Wire wire) const {
    const double plugin = setup.plugin_latency.us();
    if (plugin == 0 || rules.plugin_latency == Rules::PluginLatency::ignored) return own;
    if (rules.plugin_latency == Rules::PluginLatency::replaces) return plugin;
    // Simple also waits for a flush.
    return own + (plugin * (wire == simple ? 2 : 1));
  }

  double correction(Wire wire) const {
    const int row = bytes < 64 ? 0 : std::ilogb(bytes / 64);
    return row < 23 ? tree_correction[wire][row] : 1;
  }

  double ring_rate(Wire wire) const {
    double rate = all_channels(search.rate);
    if (wire == ll) {
      const bool gathers_in_node =
          nodes == 1 && collective != Collective::allreduce && collective != Collective::reduce;
      const double share = std::max(rules.ring_ll_share, gathers_in_node ? 1.0 / 3 : 0);
      rate = std::min(rate * share, ll_limit());
    }
    if (wire == ll128) {
      rate = std::min(rate * (ranks == nodes && !rules.exposes_lone_latency ? 0.7 : 0.92),
                      search.found * rules.generation.ring_ll128);
    }
    return rate;
  }

  double ring_time(Wire wire) const {
    const bool is_lone = ranks == nodes;
    const double rate = ring_rate(wire);
    double latency = rules.ring.base[wire];
    if (is_chain()) {
      // One hop counts if all the rings have the same order.
      const Latencies& table = wire == simple ? rules.tree : rules.ring;
      if (nodes == 1) {
        latency += rules.ring.in_node[wire];
      } else {
        latency += search.rails == 1 ? rules.ring.network[wire] : ranks * table.network[wire];
      }
      return latency + at_bus_rate(rate);
    }
    double inside = in_node_hop(rules.ring, wire);
    if (nodes > 1 && rules.counts_posting) {
      inside = std::max(inside, (setup.cpu == Cpu::amd ? 2.0 : 1.0) * (wire == simple ? 3 : 1));
    }
    const Latencies& table = is_lone && rules.exposes_lone_latency ? rules.tree : rules.ring;
    const double across = network_hop(table.network[wire], wire);
    latency += laps() * (((ranks - nodes) * inside) + ((nodes - 1) * across));
    const double plateau_from = ranks * (rules.counts_posting ? 64.0 * search.running : 4096);
    if (wire == simple && nodes > 1 && laps() == 2 && bytes >= plateau_from) {
      latency *= gpu == GpuGeneration::volta || !rules.counts_posting ? 1.9 : 1.4;
    }
    return latency + at_bus_rate(rate);
  }

  /// The search gives a tree more of NVLink than of the network, if there is room.
  double tree_rate() const {
    const double room = std::min(2 * search.rate, search.link / search.found);
    return std::max(search.rate, rung(rules.generation.network_rates, room));
  }

  double tree_time(Wire wire) const {
    const Generation& limits = rules.generation;
    double rate = std::min(0.92 * all_channels(nodes == 2 ? tree_rate() : search.rate),
                           search.found * limits.tree[column()]);
    if (wire == ll) rate = std::min(rate / 3.8, ll_limit());
    if (wire == ll128) {
      rate = std::min(rate * (nodes == 1 ? 7.0 / 9 : 120.0 / 128),
                      search.found * limits.tree_ll128[column()]);
    }
    if (ranks == nodes) rate *= rules.plain_tree_share;
    return rules.tree.base[wire] +
           (2 * (std::floor(per_node()) - 1) * in_node_hop(rules.tree, wire)) +
           (2 * node_doublings() * network_hop(rules.tree.network[wire], wire)) +
           at_rate(rate * correction(wire) / 2);
  }

  double nvls_time(Pattern pattern) const {
    const Generation& limits = rules.generation;
    const int heads = rails_;
    if (heads < 2) return std::numeric_limits<double>::infinity();
    const bool has_tree = pattern == Pattern::nvls && nodes > 1;
    const double inside =
        rung(nodes > 1 ? limits.network_rates : limits.in_node_rates, search.link / (heads + 1));
    const double outside =
        nodes > 1 ? rung(limits.network_rates, search.nic) : rung(limits.in_node_rates, 2 * inside);
    const bool is_first = rules.nvls == Rules::Nvls::first_tree;
    double latency = setup.version < 20 ? 23 : 25;
    if (has_tree) {
      latency +=
          2 * (is_first ? nodes - 1 : node_doublings()) * network_hop(rules.nvls_tree_hop, simple);
    } else if (nodes > 1) {
      latency += network_hop(18, simple);
    }
    if (rules.nvls != Rules::Nvls::by_efficiency) {
      const double each = std::min(inside, has_tree && nodes > 2 ? outside / 2 : outside);
      const double share = has_tree && is_first ? 0.35 * nodes / (nodes - 1) : 5.0 / 6;
      return latency + at_rate(heads * each * share);
    }
    double each = std::min(2 * inside * limits.nvls_efficiency * (heads - 1) / heads,
                           has_tree && nodes == 2 ? 2 * outside : outside);
    if (has_tree) each = std::min(each, limits.nvls_tree[column()]);
    if (has_tree && rules.corrects_nvls_tree && gpu == GpuGeneration::blackwell &&
        setup.cpu != Cpu::arm) {
      each *= correction(simple);
    }
    return latency + at_bus_rate(heads * each);
  }

  int rails_;
};

}  // namespace

Situation::Situation(const Problem& problem)
    : setup(*problem.machine),
      gpu(problem.machine->host.generation),
      rules(setup, gpu),
      search(problem, setup, rules),
      collective(problem.job.collective),
      bytes(problem.bytes()),
      ranks(problem.ranks()),
      nodes(problem.group->node_count()) {}

double Situation::node_doublings() const {
  return std::floor(std::log2(nodes));
}

double estimate(const Situation& call, Pattern pattern, Wire wire, int rails) {
  return Estimator(call, rails).microseconds(pattern, wire);
}

}  // namespace collsim::nccl
