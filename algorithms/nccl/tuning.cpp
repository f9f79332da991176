// NCCL's choice of algorithm, protocol, channels and chunk, after its enqueue.cc and nvls.cc.

#include "algorithms/nccl/tuning.hpp"

#include <bit>
#include <cmath>
#include <limits>

#include "algorithms/nccl/estimate.hpp"
#include "algorithms/nccl/installation.hpp"

namespace collsim::nccl {
namespace {

class Tuner : Situation {
 public:
  Tuner(const Problem& problem, const Settings& parameters)
      : Situation(problem), problem_(&problem), parameters_(&parameters) {}

  bool considers(Pattern pattern) const {
    const HostCosts& host = problem_->machine->host;
    if (pattern == Pattern::ring) return true;
    if (pattern != Pattern::tree &&
        parameters_->find(protocol_parameter).value_or("simple") != "simple") {
      return false;
    }
    if (collective != Collective::allreduce) {
      return pattern == Pattern::pat && rules.has_pat && ranks == nodes && !is_chain();
    }
    // The NVSwitch reduces no 8-bit type.
    const bool has_nvls =
        host.switch_reduces && problem_->job.element_size.count > 1 &&
        rules.nvls != Rules::Nvls::none &&
        problem_->group->fewest_on_a_node() > (rules.nvls == Rules::Nvls::by_efficiency ? 1 : 2);
    const bool has_collnet = host.network_reduces && setup.collnet && nodes > 1;
    const bool is_small = problem_->per_node() <= 8;
    switch (pattern) {
      case Pattern::tree:
        return true;
      case Pattern::nvls:
        return has_nvls && (nodes == 1 || rules.nvls != Rules::Nvls::one_node);
      case Pattern::collnet_chain:
        return has_collnet && is_small;
      case Pattern::collnet_direct:
        return has_collnet && is_small && setup.nvlink && !host.pairwise_links;
      case Pattern::collnet_nvls:
        return has_collnet && has_nvls;
      default:
        return false;
    }
  }

  Plan plan(Pattern pattern) const {
    const bool has_protocols = pattern == Pattern::ring || pattern == Pattern::tree;
    const std::optional<std::string> forced =
        has_protocols ? parameters_->find(protocol_parameter) : "simple";
    Plan plan;
    plan.pattern = pattern;
    plan.rails = rails(pattern);
    plan.estimate_us = std::numeric_limits<double>::infinity();
    for (const Wire wire : {ll, ll128, simple}) {
      if (forced ? *forced != wire_formats[wire].name : !is_allowed(wire)) continue;
      const double microseconds = estimate(*this, pattern, wire, plan.rails);
      if (microseconds >= plan.estimate_us) continue;
      plan.estimate_us = microseconds;
      plan.wire = wire;
    }
    plan.channels =
        static_cast<int>(parameters_->find(channels_parameter).value_or(channels(plan)));
    plan.chunk = parameters_->find(chunk_parameter).value_or(chunk(plan));
    plan.nvls_efficiency =
        parameters_->find(efficiency_parameter).value_or(rules.generation.nvls_efficiency);
    plan.simple_buffer = setup.buffer;
    plan.is_pairwise = problem_->machine->host.pairwise_links;
    plan.orders = has_protocols ? search.orders : 1;
    plan.has_plain_tree = nodes <= 2 && rules.has_plain_small_trees;
    if (pattern == Pattern::ring) shape_ring(plan);
    return plan;
  }

 private:
  bool is_allowed(Wire wire) const {
    const bool lacks_gpudirect = nodes > 1 && !setup.gpudirect;
    if (wire != simple && lacks_gpudirect && setup.plugin == Plugin::aws) return false;
    if (wire == ll128 && (lacks_gpudirect || (!setup.nvlink && ranks > nodes))) return false;
    return is_enabled(*problem_->machine, wire);
  }

  int rails(Pattern pattern) const {
    const int here =
        has_heads(pattern) ? problem_->group->fewest_on_a_node() : problem_->per_node();
    const int heads = nodes > 1 ? search.nics : here;
    const int natural = has_heads(pattern) ? heads : search.rails;
    return std::min(
        {static_cast<int>(parameters_->find(rails_parameter).value_or(natural)), here, 32});
  }

  void shape_ring(Plan& plan) const {
    plan.is_chain = is_chain();
    plan.exit = search.exit;
    // LL's slots for the network are in host memory.
    if (plan.exit == Exit::relayed && plan.wire == ll) plan.exit = Exit::entry_nic;
    if (plan.wire != ll) return;
    constexpr int all_threads = 512;
    int threads = all_threads;
    while (bytes < 8.0 * threads * ranks * plan.channels && threads > 64) threads /= 2;
    // The other collectives keep enough threads for a block in one pass, but a chain carries the
    // whole vector.
    if (plan.is_chain) {
      const int least = rules.least_threads > 0 ? rules.least_threads : 96;
      plan.thread_share = 1.0 * std::max(threads, least) / all_threads;
    }
    if (collective != Collective::allreduce) return;
    plan.least_chunk = {
        rules.least_threads == 0 ? 16 : Count{8} * std::max(threads, rules.least_threads)};
  }

  int channels(const Plan& plan) const {
    if (plan.pattern == Pattern::collnet_nvls) return std::min(nvls().channels, search.running);
    if (plan.pattern == Pattern::collnet_chain || plan.pattern == Pattern::collnet_direct) {
      const bool is_direct = plan.pattern == Pattern::collnet_direct;
      double least = 640.0 * 512 * (is_direct ? plan.rails : 1);
      int number = search.running;
      for (; number > 1 && bytes < number * least; --number) {
        const bool is_halfway = number % 3 == 0 && std::has_single_bit(unsigned(number / 3));
        if (is_direct && is_halfway) least /= 2;
      }
      return number;
    }
    double least = wire_formats[plan.wire].least_per_channel.real();
    if (plan.pattern == Pattern::ring && plan.wire == ll) least *= ranks;
    if (plan.pattern == Pattern::nvls) least = 1;
    least =
        std::max(least, rules.least_traffic / laps() / (plan.wire == ll ? rules.ll_traffic : 1));
    const int most = plan.pattern == Pattern::nvls ? nvls().channels : search.running;
    return static_cast<int>(std::clamp<double>(bytes / least, 1, most));
  }

  struct NvlsSizes {
    int channels;
    double tree_chunk;
  };

  /// From 2.30, Blackwell's trees follow the NICs' rate and the GPUs of a node.
  NvlsSizes tuned_to_nics(double nic_of_gpu) const {
    const bool is_fast = nic_of_gpu >= 96;
    if (nodes == 2) {
      if (per_node() <= 4) return {32, 262144};
      const bool is_short = per_node() >= 16 || (per_node() <= 8 && !is_fast);
      return {32, is_short ? 65536.0 : 131072.0};
    }
    if (is_fast && per_node() > 8) return {32, per_node() < 32 ? 131072.0 : 65536.0};
    return {24, is_fast ? 262144.0 : 65536.0};
  }

  NvlsSizes nvls() const {
    NvlsSizes sizes{16, nodes >= 4 ? 65536.0 : 131072.0};
    if (gpu == GpuGeneration::blackwell) {
      const double nic_of_gpu = search.nic * search.nics / problem_->per_node();
      sizes.channels = nodes > 1 ? 32 : 24;
      if (setup.version >= 30 && nodes > 1 && nic_of_gpu >= 48) sizes = tuned_to_nics(nic_of_gpu);
    }
    sizes.channels = setup.nvls_channels.value_or(sizes.channels);
    return sizes;
  }

  Bytes chunk(const Plan& plan) const {
    double size =
        plan.wire == simple ? setup.buffer.real() / 8 : wire_formats[plan.wire].chunk.real();
    const double lanes = plan.channels * (has_heads(plan.pattern) ? plan.rails : 1);
    const auto halve = [&](double chunks_wanted, double floor) {
      while (bytes / (lanes * size) < chunks_wanted && size > floor) size /= 2;
    };
    const auto drop = [&](double chunks_wanted, double to) {
      if (bytes / (lanes * size) < chunks_wanted) size = std::min(size, to);
    };
    if (plan.pattern == Pattern::nvls && nodes > 1) {
      size = nvls().tree_chunk;
      drop(16, 131072);
      drop(4, 65536);
      drop(1, 32768);
    } else if (plan.pattern == Pattern::nvls || plan.pattern == Pattern::collnet_nvls) {
      size = std::min(size, 131072.0);
      drop(64, 65536);
      drop(8, 32768);
      drop(2, 16384);
    } else if (plan.pattern == Pattern::collnet_direct) {
      const double depth = ranks == nodes ? 1 : 2;
      halve(64 * depth, 131072);
      halve(8 * depth, 32768);
    } else if (plan.pattern == Pattern::collnet_chain) {
      size = std::min(size, 262144.0);
      halve(64 * per_node(), 131072);
      halve(8 * per_node(), 65536);
      halve(per_node(), 32768);
    } else if (plan.pattern == Pattern::pat) {
      halve(collective == Collective::allgather ? 32 : 16, 65536);
    } else if (plan.pattern == Pattern::ring) {
      if (plan.wire == simple && !is_chain()) size *= 4;
    } else if (plan.wire == ll128) {
      const double steps = 1 + node_doublings() + (0.1 * per_node());
      halve(64 * steps / per_node(), 131072);
      halve(16 * steps / per_node(), 32768);
    } else if (plan.wire == simple && rules.shrinks_simple_tree_chunk) {
      const double depth = per_node() - 1 + node_doublings();
      halve(8 * depth, 131072);
      halve(4 * depth, 65536);
      halve(depth, 32768);
    }
    return {static_cast<std::int64_t>(size)};
  }

  const Problem* problem_;
  const Settings* parameters_;
};

}  // namespace

Plan tune(Pattern pattern, const Problem& problem, const Settings& parameters) {
  return Tuner(problem, parameters).plan(pattern);
}

Plan tune(const Problem& problem, const Settings& parameters) {
  const Tuner tuner(problem, parameters);
  Plan best = tuner.plan(Pattern::ring);
  for (const Pattern pattern : {Pattern::tree, Pattern::collnet_direct, Pattern::collnet_chain,
                                Pattern::collnet_nvls, Pattern::nvls, Pattern::pat}) {
    if (!tuner.considers(pattern)) continue;
    Plan other = tuner.plan(pattern);
    if (other.estimate_us < best.estimate_us) best = std::move(other);
  }
  return best;
}

}  // namespace collsim::nccl
